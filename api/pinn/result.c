#include "api/pinn/result.h"

#include <math.h>

#include "api/shapes.h"
#include "api/spec/build.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

#define OBJECT_OF(...) (&(const Option){.type = OPTION_OBJECT, __VA_ARGS__})
#define LIST_OF(each) (&(const Option){.type = OPTION_LIST, .item = (each)})

// clang-format off
#define ESTIMATE_OPTIONS \
    {"value", OPTION_NUMBER, "The best fit.", .required = true, .nullable = true}, \
    {"stderr", OPTION_NUMBER, "Its standard error; null when the data cannot give one.", .required = true, \
     .nullable = true}, \
    {"interval", OPTION_LIST, "The 95% interval, with null for an open end.", .min = 2, .max = 2, \
     .item = &NUMBER_OR_NULL}, \
    {"at_bound", OPTION_BOOLEAN, "Present when its min or max holds it back."}
// clang-format on

static const Option ESTIMATE = {.type = OPTION_OBJECT, .members = (const Option[]){ESTIMATE_OPTIONS, {0}}};

static const Option TERM_MEMBERS[] = {
    {"term", OPTION_STRING, "The formula that the value multiplies.", .required = true},
    ESTIMATE_OPTIONS,
    {0},
};

static const Option NOISE_MEMBERS[] = {
    {"model", OPTION_STRING, "The part that matters most; the sizes tell of any others.", .required = true,
     .choices = (const char *const[]){"white", "growing", "correlated", "random_force", "heavy_tails", NULL}},
    {"sigma", OPTION_NUMBER, "The white part's standard deviation; at the largest signal, if it grows."},
    {"exponent", OPTION_NUMBER, "It grows as the signal to this power: 0.5 for counts, 1 for relative errors."},
    {"least_sigma", OPTION_NUMBER, "What is left of it where the signal is zero."},
    {"correlated_sigma", OPTION_NUMBER, "The standard deviation of the part that is correlated in time."},
    {"correlation_time", OPTION_NUMBER, "The time in which that part forgets its value."},
    {"force", OPTION_OBJECT, "By state: in a time T, the random force changes x' in x'' = … by this times sqrt(T).",
     .item = &NUMBER},
    {"rows_set_aside", OPTION_LIST, "Glitches that the fit left out, by their rows in the data, from 0.",
     .item = &WHOLE_NUMBER},
    {0},
};

static const Option NOISE = {.type = OPTION_OBJECT, .members = NOISE_MEMBERS};

static const Option SUGGESTION_MEMBERS[] = {
    {"summary", OPTION_STRING, "What to change, and why.", .required = true},
    {"patch", OPTION_ANY, "Merged into the job's spec (RFC 7386), it makes the better job.", .required = true},
    {0},
};

static const Option ALTERNATIVE_MEMBERS[] = {
    {"unknowns", OPTION_OBJECT, "The values of the shared unknowns.", .item = &NUMBER_OR_NULL},
    {"chi2", OPTION_NUMBER, "Its misfit, as in the result."},
    {"patch", OPTION_ANY, "Merged into the job's spec, it makes the job that finds this one."},
    {"curve", OPTION_OBJECT, "Where only the curve differs: t, and each state.", .item = LIST_OF(&NUMBER_OR_NULL)},
    {"terms", OPTION_LIST, "Where the law differs: for each equation, what its ? could be as well.",
     .item = LIST_OF(&TEXT)},
    {0},
};

static const Option RUN_MEMBERS[] = {
    {"name", OPTION_STRING, "Its name, or its number from 0.", .required = true},
    {"unknowns", OPTION_OBJECT, "Its own unknowns.", .required = true, .item = &ESTIMATE},
    {"derived", OPTION_OBJECT, "The derived values that differ between runs.", .required = true, .item = &ESTIMATE},
    {"noise", OPTION_OBJECT, "The noise of each of its series.", .required = true, .item = &NOISE},
    {"data_rms", OPTION_NUMBER, "Its misfit, in the data's units.", .required = true, .nullable = true},
    {0},
};

static const Option ROWS_MEMBERS[] = {
    {"rows_used", OPTION_INTEGER, "Rows with a time in the domain and at least one value.", .required = true},
    {"rows_skipped", OPTION_INTEGER, "All the other rows.", .required = true},
    {"rows_outside_domain", OPTION_INTEGER, "Those of them that were skipped for their time.", .required = true},
    {"rows_without_time", OPTION_INTEGER, "Those that have a value but no time."},
    {"rows_without_value", OPTION_INTEGER, "Those that have no value of any series."},
    {"rows_in_no_run", OPTION_INTEGER, "Those whose label is missing, or is none of the spec's runs."},
    {0},
};

static const Option RESULT_MEMBERS[] = {
    RESULT_COMMON_OPTIONS,
    {"unknowns", OPTION_OBJECT, "Each shared unknown's estimate.", .required = true, .item = &ESTIMATE},
    {"derived", OPTION_OBJECT, "The same for each definition that depends on unknowns and constants alone.",
     .item = &ESTIMATE},
    {"correlation", OPTION_OBJECT, "Between the errors of the shared unknowns, by one name and then the other.",
     .item = OBJECT_OF(.item = &NUMBER_OR_NULL)},
    {"chi2", OPTION_NUMBER, "The sum of the squared weighted misfits; null without data.", .nullable = true},
    {"degrees_of_freedom", OPTION_NUMBER, "The measurements, less what they had to fix.", .nullable = true},
    {"noise", OPTION_OBJECT, "For each series, the model of its noise and its sizes.", .item = &NOISE},
    {"suggestions", OPTION_LIST, "Changes that the data call for, best first.",
     .item = OBJECT_OF(.members = SUGGESTION_MEMBERS)},
    {"alternatives", OPTION_LIST, "Other solutions that fit as well.",
     .item = OBJECT_OF(.members = ALTERNATIVE_MEMBERS)},
    {"terms", OPTION_LIST, "With a ?: for each equation, what it became.",
     .item = LIST_OF(OBJECT_OF(.members = TERM_MEMBERS))},
    {"law", OPTION_LIST, "With a ?: the equations with those terms and their values written out.", .item = &TEXT},
    {"runs", OPTION_LIST, "With runs: what belongs to each.", .item = OBJECT_OF(.members = RUN_MEMBERS)},
    {"data", OPTION_OBJECT, "What became of the data's rows.", .required = true, .members = ROWS_MEMBERS},
    {"data_rms", OPTION_NUMBER, "The misfit to the data, in their units; null without data.", .required = true,
     .nullable = true},
    {"residual_rms", OPTION_NUMBER, "The equations' residual at times not trained on.", .required = true,
     .nullable = true},
    {"relative_l2", OPTION_NUMBER, "The error against the spec's reference, when it has one."},
    {"trust_until", OPTION_NUMBER, "Present when the curve can be believed only up to this time."},
    {0},
};

const Option PINN_RESULT = {.type = OPTION_OBJECT, .members = RESULT_MEMBERS};

typedef struct {
    const char *key, *reason;
    size_t count;
} Omission;

// The counts, and in `summary` a sentence on the rows that were left out.
static json_t *describe_rows(PinnRowCounts rows, Buffer *summary) {
    const Omission omissions[] = {
        {.key = "rows_outside_domain", .reason = "outside the domain", .count = rows.outside_domain},
        {.key = "rows_without_time", .reason = "without a time", .count = rows.without_time},
        {.key = "rows_without_value", .reason = "without a value", .count = rows.without_value},
        {.key = "rows_in_no_run", .reason = "in none of the runs", .count = rows.in_no_run},
    };
    size_t skipped = rows.outside_domain + rows.without_time + rows.without_value + rows.in_no_run, told = 0;
    json_t *counts = json_pack("{sI sI}", "rows_used", (json_int_t)rows.used, "rows_skipped", (json_int_t)skipped);
    if (skipped > 0)
        buffer_printf(summary, " Of the %zu rows, %zu %s left out: ", rows.used + skipped, skipped,
                      skipped == 1 ? "was" : "were");
    for (size_t i = 0; i < COUNT_OF(omissions); i++) {
        if (i == 0 || omissions[i].count > 0)
            counts = json_with(counts, omissions[i].key, json_integer((json_int_t)omissions[i].count));
        told += omissions[i].count;
        if (omissions[i].count > 0)
            buffer_printf(summary, "%zu %s%s", omissions[i].count, omissions[i].reason, told < skipped ? ", " : ".");
    }
    return counts;
}

static json_t *describe_runs(const PinnFit *fit, const json_t *noise) {
    json_t *runs = json_array();
    for (int run = 0; run < fit->problem->run_count; run++)
        runs = json_appended(runs, json_pack("{ss so so sO so}", "name", fit->problem->runs[run].name, "unknowns",
                                             pinn_result_unknowns(fit, run), "derived", pinn_result_derived(fit, run),
                                             "noise", json_array_get(noise, run), "data_rms",
                                             json_finite(pinn_data_rms(fit, run))));
    return runs;
}

json_t *pinn_result(const json_t *spec, const PinnData *data, const PinnOutcome *outcome, Error *error) {
    const PinnFit *fit = outcome->fit;
    const PinnJudgement *judgement = &outcome->judgement;
    bool has_data = fit->problem->observable_count > 0;
    Buffer summary = {0};
    buffer_puts(&summary, judgement->summary);
    json_t *rows = describe_rows(data->rows, &summary), *noise = pinn_result_noise(outcome);
    // json_real is NULL for a number that is not finite, and "o*" then leaves the member out.
    // clang-format off
    json_t *result = json_pack("{ss ss so so so so so sO so so so so so* so* so}",
        "verdict", pinn_verdict_name(judgement->verdict),
        "summary", summary.failed ? NULL : summary.data,
        "unknowns", pinn_result_unknowns(fit, PINN_NONE),
        "derived", pinn_result_derived(fit, PINN_NONE),
        "correlation", pinn_result_correlation(fit),
        "chi2", json_finite(has_data ? fit->chi2 : NAN),
        "degrees_of_freedom", json_finite(has_data ? fit->degrees_of_freedom : NAN),
        "noise", json_array_get(noise, fit->problem->run_count),
        "suggestions", pinn_result_suggestions(spec, outcome),
        "alternatives", pinn_result_alternatives(spec, outcome),
        "data_rms", json_finite(judgement->data_rms),
        "residual_rms", json_finite(judgement->residual_rms),
        "relative_l2", json_real(judgement->relative_l2),
        "trust_until", json_real(judgement->trust_until),
        "data", rows);
    // clang-format on
    if (pinn_problem_has_blank(fit->problem))
        result = json_with(json_with(result, "terms", pinn_result_terms(fit)), "law", pinn_result_law(fit));
    if (fit->problem->source.run_count > 0)
        result = json_with(result, "runs", describe_runs(fit, noise));
    buffer_free(&summary);
    json_decref(noise);
    if (!result)
        (void)FAIL_NO_MEMORY(error);
    return result;
}
