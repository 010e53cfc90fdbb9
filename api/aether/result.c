#include "api/aether/result.h"

#include <math.h>

#include "api/aether/labels.h"
#include "api/aether/shapes.h"
#include "api/spec/build.h"
#include "api/spec/json.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

static const double NORMAL_QUANTILE_975 = 1.959963984540054;

// Each list is in the order of its enum.
static const char *const VERDICTS[] = {"ok", "uncertain", "poor_fit", "no_better_than_baseline"};
static const char *const SPLITS[] = {"scene", "time", "stretches", "none", NULL};
static const char *const BASELINE_KEYS[BASELINE_COUNT] = {"constant_velocity", "still", "linear"};
static const char *const PART_KEYS[PART_COUNT] = {"train", "validation", "test"};

static const Option SCORE[] = {
    {"mse", OPTION_LIST, "At each step alone, over positions and velocities; positions alone with target \"position\".",
     .required = true, .item = &NUMBER_OR_NULL},
    {"position_mse", OPTION_NUMBER, "Over all steps.", .required = true, .nullable = true},
    {"median_se", OPTION_NUMBER, "The median of the errors that mse averages, over all steps.", .required = true,
     .nullable = true},
    {"ade", OPTION_NUMBER, "The mean distance from the true position, over all steps.", .required = true,
     .nullable = true},
    {"fde", OPTION_NUMBER, "The same at the last step.", .required = true, .nullable = true},
    {"position_mse_by_step", OPTION_LIST, "At each step alone.", .required = true, .item = &NUMBER_OR_NULL},
    {"median_se_by_step", OPTION_LIST, "At each step alone.", .required = true, .item = &NUMBER_OR_NULL},
    {"distance_by_step", OPTION_LIST, "The mean distance at each step alone.", .required = true,
     .item = &NUMBER_OR_NULL},
    {0},
};

static const Option BASELINES[] = {
    {"constant_velocity", OPTION_OBJECT, "Each object keeps its last velocity.", .required = true, .members = SCORE},
    {"still", OPTION_OBJECT, "Each object stays where it was.", .required = true, .members = SCORE},
    {"linear", OPTION_OBJECT, "A least-squares fit to each object's past velocities.", .required = true,
     .members = SCORE},
    {0},
};

static const Option PART[] = {
    {"scenes", OPTION_INTEGER, "Scenes with frames in this part.", .required = true},
    {"frames", OPTION_INTEGER, "Frames that hold something.", .required = true},
    {"objects", OPTION_INTEGER, "Distinct objects, counted in each scene.", .required = true},
    {"windows", OPTION_INTEGER, "Forecasts of the scored horizon that fit.", .required = true},
    {0},
};

static const Option DATA[] = {
    {"rows_used", OPTION_INTEGER, "Positions kept.", .required = true},
    {"rows_skipped", OPTION_INTEGER, "Rows of a table that lack a value.", .required = true},
    {"rows_thinned", OPTION_INTEGER, "Positions left out by frames and every.", .required = true},
    {"rows_unused", OPTION_INTEGER, "Positions kept that the split gave to no part."},
    {"rows_reclassed", OPTION_INTEGER,
     "Positions used with the most similar class, since the training part lacks theirs."},
    {"rows_jumped", OPTION_INTEGER,
     "Positions too far from their prediction to believe, such as outliers and swapped identities."},
    {"box", OPTION_LIST, "The period along each axis, where there is any.", .item = &NUMBER_OR_NULL},
    {"response_scale", OPTION_NUMBER, "What the response column was divided by, for a mean size of 1."},
    {"strength_scale", OPTION_NUMBER, "The same for the strength column."},
    UNIT_OPTIONS,
    {"dims", OPTION_INTEGER, "1, 2 or 3.", .required = true},
    {"dt", OPTION_NUMBER, "Seconds between kept frames.", .required = true},
    {"split_by", OPTION_STRING, "How the parts were cut.", .required = true, .choices = SPLITS},
    {"classes", OPTION_LIST, "Those that the model tells apart.", .required = true, .item = &LABEL},
    {"train", OPTION_OBJECT, "The part that was learned from.", .required = true, .members = PART},
    {"validation", OPTION_OBJECT, "The part that chose the best checkpoint.", .required = true, .members = PART},
    {"test", OPTION_OBJECT, "The part that was scored.", .required = true, .members = PART},
    {0},
};

static const Option UNCERTAINTY[] = {
    {"field", OPTION_NUMBER,
     "The field's estimated RMS error over the data, as a share of its RMS; null when none was found.",
     .required = true, .nullable = true},
    {"interaction", OPTION_NUMBER, "The same for the pair law.", .required = true, .nullable = true},
    {0},
};

static const Option NOISE[] = {
    {"tracker", OPTION_OBJECT, "The standard deviation of a recorded coordinate.", .required = true,
     .members = ESTIMATE_MEMBERS},
    {"diffusion", OPTION_OBJECT, "The coefficient: of position when overdamped, and otherwise of velocity.",
     .required = true, .members = ESTIMATE_MEMBERS},
    {"shutter_open", OPTION_BOOLEAN, "Whether frames are averages over their time, which hides the tracker's noise.",
     .required = true},
    {0},
};

static const Option UNKNOWN[] = {
    {"value", OPTION_NUMBER, "The best fit.", .required = true, .nullable = true},
    {"stderr", OPTION_NUMBER, "Its standard error; null when the data cannot give one.", .required = true,
     .nullable = true},
    {"interval", OPTION_LIST, "The 95% interval, with null for an open end.", .required = true,
     .item = &NUMBER_OR_NULL},
    {"at_bound", OPTION_BOOLEAN, "Present when its min or max holds it back."},
    {0},
};

static const Option MEMBERS[] = {
    RESULT_COMMON_OPTIONS,
    {"dynamics", OPTION_STRING, "Those of the model.", .choices = DYNAMICS_NAMES + DYNAMICS_INERTIAL},
    {"uncertainty", OPTION_OBJECT, "How well the data fix the forces.", .members = UNCERTAINTY},
    {"noise", OPTION_OBJECT, "What the forces leave to chance.", .members = NOISE},
    {"terms", OPTION_STRING, "The terms that the data support, in words."},
    {"factors", OPTION_LIST, "Those that differ between objects, given or inferred: response and strength.",
     .item = &TEXT},
    {"unknowns", OPTION_OBJECT, "Each unknown of the formulas.",
     .item = &(const Option){.type = OPTION_OBJECT, .members = UNKNOWN}},
    {"correlation", OPTION_OBJECT, "Between each two unknowns.",
     .item = &(const Option){.type = OPTION_OBJECT, .item = &NUMBER_OR_NULL}},
    {"forecasts_beat_baselines", OPTION_BOOLEAN,
     "Whether they do so by more than the margin; null when no test track is long enough to forecast.",
     .nullable = true},
    {"test", OPTION_OBJECT, "The errors of the model's forecasts, in the data's units.", .members = SCORE},
    {"baselines", OPTION_OBJECT, "The same for simple forecasts.", .members = BASELINES},
    {"best_baseline", OPTION_STRING, "The baseline with the lowest ADE."},
    {"margin", OPTION_NUMBER, "The lead in ADE that chance could give; null with too few test tracks to tell.",
     .nullable = true},
    {"field_error", OPTION_NUMBER, "The median of |found - true| / |true|, where the truth is known.",
     .nullable = true},
    {"velocity_dependence", OPTION_NUMBER, "How much the field changes with velocity, from 0 to 1.", .nullable = true},
    {"data", OPTION_OBJECT, "What the tracks held.", .required = true, .members = DATA},
    {0},
};

const Option AETHER_RESULT = {
    .type = OPTION_OBJECT, .help = "What was found, and how well it forecasts.", .members = MEMBERS};

static json_t *score_json(const Score *score, size_t steps) {
    return json_pack("{so so so so so so so so}", "mse", json_finite_list(score->mse_by_step, steps), "position_mse",
                     json_finite(score->position_mse), "median_se", json_finite(score->median_se), "ade",
                     json_finite(score->ade), "fde", json_finite(score->fde), "position_mse_by_step",
                     json_finite_list(score->position_mse_by_step, steps), "median_se_by_step",
                     json_finite_list(score->median_se_by_step, steps), "distance_by_step",
                     json_finite_list(score->distance_by_step, steps));
}

static json_t *part_json(const AetherJob *job, Part part) {
    PartCensus census;
    if (!split_census(&census, &job->source.tracks, part, job->settings.horizon))
        return NULL;
    return json_pack("{sI sI sI sI}", "scenes", (json_int_t)census.scenes, "frames", (json_int_t)census.frames,
                     "objects", (json_int_t)census.objects, "windows", (json_int_t)census.windows);
}

// As json_with, for all the members of `more`.
static json_t *with_members(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *data_json(const AetherJob *job, const Findings *findings) {
    static const char *const LABELS[] = {"length_unit", "time_unit", "response_scale", "strength_scale"};
    const Source *source = &job->source;
    const Tracks *tracks = &source->tracks;
    // clang-format off
    json_t *data = json_pack("{sI sI sI sI sI si sf ss so}",
        "rows_used", (json_int_t)tracks->row_count,
        "rows_skipped", (json_int_t)source->rows_skipped,
        "rows_thinned", (json_int_t)(source->rows_read - tracks->row_count),
        "rows_unused", (json_int_t)findings->rows_unused,
        "rows_reclassed", (json_int_t)source->rows_reclassed,
        "dims", tracks->dims,
        "dt", tracks->dt,
        "split_by", SPLITS[source->split],
        "classes", labels_of_classes(source->labels, &job->scales, job->loaded));
    // clang-format on
    if (findings->has_forces)
        data = json_with(data, "rows_jumped", json_integer((json_int_t)findings->judgement.rows_jumped));
    if (box_is_periodic(tracks->box, tracks->dims))
        data = json_with(data, "box", box_json(tracks->box, tracks->dims));
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        if (json_object_get(source->labels, LABELS[i]))
            data = json_with(data, LABELS[i], json_incref(json_object_get(source->labels, LABELS[i])));
    for (Part part = 0; part < PART_COUNT; part++)
        data = json_with(data, PART_KEYS[part], part_json(job, part));
    return data;
}

static json_t *forecasts_json(const Scores *scores, size_t steps) {
    json_t *baselines = json_object();
    for (int kind = 0; kind < BASELINE_COUNT; kind++)
        baselines = json_with(baselines, BASELINE_KEYS[kind], score_json(&scores->baselines[kind], steps));
    return json_pack("{sb so so ss so}", "forecasts_beat_baselines", scores_model_wins(scores), "test",
                     score_json(&scores->model, steps), "baselines", baselines, "best_baseline",
                     BASELINE_KEYS[scores->best], "margin", json_finite(scores->margin));
}

static json_t *estimate_json(Estimate estimate) {
    return json_pack("{so so}", "value", json_finite(estimate.value), "stderr", json_finite(estimate.error));
}

static json_t *unknown_json(Estimate estimate, const FormulaSymbol *symbol) {
    double reach = isnan(estimate.error) ? INFINITY : NORMAL_QUANTILE_975 * estimate.error;
    const double interval[] = {fmax(estimate.value - reach, symbol->min), fmin(estimate.value + reach, symbol->max)};
    json_t *unknown = json_with(estimate_json(estimate), "interval", json_finite_list(interval, COUNT_OF(interval)));
    return estimate.value <= symbol->min || estimate.value >= symbol->max ? json_with(unknown, "at_bound", json_true())
                                                                          : unknown;
}

static json_t *unknowns_json(const ForcesSummary *forces, const FormulaSource *formulas) {
    json_t *unknowns = json_object(), *correlation = json_object();
    for (size_t i = 0; i < forces->unknown_count; i++) {
        json_t *row = json_object();
        for (size_t j = 0; j < forces->unknown_count; j++)
            row = json_with(row, formulas->unknowns[j].name, json_finite(forces->correlation[i][j]));
        correlation = json_with(correlation, formulas->unknowns[i].name, row);
        unknowns =
            json_with(unknowns, formulas->unknowns[i].name, unknown_json(forces->unknowns[i], &formulas->unknowns[i]));
    }
    return json_pack("{so so}", "unknowns", unknowns, "correlation", correlation);
}

static json_t *forces_json(const ForcesSummary *forces, const Tracks *tracks) {
    // clang-format off
    return json_pack("{ss s{so so} s{so so sb} ss s[s* s*]}",
        "dynamics", DYNAMICS_NAMES[forces->dynamics],
        "uncertainty", "field", json_finite(forces->field_uncertainty),
                       "interaction", json_finite(forces->pair_uncertainty),
        "noise", "tracker", estimate_json(forces->tracker),
                 "diffusion", estimate_json(forces->diffusion),
                 "shutter_open", forces->shutter_open,
        "terms", forces->terms,
        "factors", forces->infers_response || tracks->responses ? "response" : NULL,
                   forces->infers_strength || tracks->strengths ? "strength" : NULL);
    // clang-format on
}

static ForceVerdict verdict_of(const Findings *findings) {
    if (findings->has_forces)
        return findings->judgement.verdict;
    return scores_model_wins(&findings->scores) ? FORCES_OK : FORCES_NO_BETTER_THAN_BASELINE;
}

json_t *result_json(const AetherJob *job, const Findings *findings) {
    json_t *result =
        json_pack("{ss so}", "verdict", VERDICTS[verdict_of(findings)], "summary", summary_json(job, findings));
    if (findings->has_forces)
        result = with_members(result, forces_json(&findings->forces, &job->source.tracks));
    if (findings->has_forces && job->settings.model.formulas)
        result = with_members(result, unknowns_json(&findings->forces, job->settings.model.formulas));
    if (findings->has_scores)
        result = with_members(result, forecasts_json(&findings->scores, (size_t)job->settings.horizon.predict));
    else
        result = json_with(result, "forecasts_beat_baselines", json_null());
    if (job->truth_known)
        result = json_with(result, "field_error", json_finite(findings->field_error));
    if (job->settings.model.field != FIELD_NONE)
        result = json_with(result, "velocity_dependence", json_finite(findings->velocity_dependence));
    return json_with(result, "data", data_json(job, findings));
}
