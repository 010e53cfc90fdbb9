#include "api/pinn/result.h"

#include <math.h>

#include "api/spec/json.h"

static const Option ESTIMATE_MEMBERS[] = {
    {"value", OPTION_NUMBER, "The best fit.", .required = true, .nullable = true},
    {"stderr", OPTION_NUMBER, "Its standard error; null when the data cannot give one.", .required = true,
     .nullable = true},
    {"at_bound", OPTION_BOOLEAN, "Present when its min or max holds it back."},
    {0},
};

static const Option ROWS_MEMBERS[] = {
    {"rows_used", OPTION_INTEGER, "Rows with a time in the domain and at least one value.", .required = true},
    {"rows_skipped", OPTION_INTEGER, "All the other rows.", .required = true},
    {"rows_outside_domain", OPTION_INTEGER, "Those of them that were skipped for their time.", .required = true},
    {0},
};

static const Option RESULT_MEMBERS[] = {
    RESULT_COMMON_OPTIONS,
    {"unknowns", OPTION_OBJECT, "Each unknown's estimate.", .required = true,
     .item = &(const Option){.type = OPTION_OBJECT, .members = ESTIMATE_MEMBERS}},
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

static json_t *estimates(const PinnProblem *problem, const PinnSolution *solution) {
    json_t *all = json_object();
    for (int i = 0; i < problem->unknown_count; i++) {
        json_t *estimate = json_pack("{so so so*}", "value", json_finite(solution->unknowns[i]), "stderr",
                                     json_finite(solution->uncertainty->stderrs[i]), "at_bound",
                                     solution->uncertainty->at_bound[i] ? json_true() : NULL);
        if (json_object_set_new(all, problem->unknowns[i].name, estimate) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}

json_t *pinn_result(const PinnProblem *problem, const PinnSolution *solution, const PinnJudgement *judgement,
                    PinnRows rows, Error *error) {
    // json_real is NULL for a number that is not finite, and "o*" then leaves the member out.
    // clang-format off
    json_t *result = json_pack("{ss ss so so so so* so* s{sI sI sI}}",
        "verdict", pinn_verdict_name(judgement->verdict),
        "summary", judgement->summary,
        "unknowns", estimates(problem, solution),
        "data_rms", json_finite(judgement->data_rms),
        "residual_rms", json_finite(judgement->residual_rms),
        "relative_l2", json_real(judgement->relative_l2),
        "trust_until", json_real(judgement->trust_until),
        "data", "rows_used", (json_int_t)rows.used,
                "rows_skipped", (json_int_t)(rows.total - rows.used),
                "rows_outside_domain", (json_int_t)rows.outside_domain);
    // clang-format on
    if (!result)
        (void)FAIL_NO_MEMORY(error);
    return result;
}
