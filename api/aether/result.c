// Scores the finished model on the test part, and says what came of it.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/aether/job.h"
#include "api/aether/labels.h"
#include "api/aether/shapes.h"
#include "api/spec/json.h"
#include "core/aether/score/score.h"
#include "core/base/numbers.h"

enum { RESULT_FIELD_POINTS = 50000 };
static const double CLEARLY_LESS = 0.25; // as a share of an error

static const char *const BASELINE_KEYS[BASELINE_COUNT] = {"constant_velocity", "still", "linear"};
static const char *const BASELINE_WORDS[BASELINE_COUNT] = {"constant velocity", "standing still", "a linear fit"};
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
    {"dims", OPTION_INTEGER, "2 or 3.", .required = true},
    {"dt", OPTION_NUMBER, "Seconds between kept frames.", .required = true},
    {"split_by", OPTION_STRING, "How the parts were cut.", .required = true,
     .choices = (const char *const[]){"scene", "time", NULL}},
    {"classes", OPTION_LIST, "Those in the training part, or 0 and 1 where two were inferred.", .required = true,
     .item = &LABEL},
    {"train", OPTION_OBJECT, "The part that was learned from.", .required = true, .members = PART},
    {"validation", OPTION_OBJECT, "The part that chose the best checkpoint.", .required = true, .members = PART},
    {"test", OPTION_OBJECT, "The part that was scored.", .required = true, .members = PART},
    {0},
};

static const Option MEMBERS[] = {
    RESULT_COMMON_OPTIONS,
    {"test", OPTION_OBJECT, "The model's errors, in the data's units.", .required = true, .members = SCORE},
    {"baselines", OPTION_OBJECT, "The same for simple forecasts.", .required = true, .members = BASELINES},
    {"best_baseline", OPTION_STRING, "The baseline with the lowest ADE.", .required = true},
    {"margin", OPTION_NUMBER, "The lead in ADE that ok takes; null with too few test tracks to tell.", .required = true,
     .nullable = true},
    {"field_error", OPTION_NUMBER, "The median of |found - true| / |true|, where the truth is known.",
     .nullable = true},
    {"velocity_dependence", OPTION_NUMBER, "How much the field changes with velocity, from 0 to 1.", .nullable = true},
    {"data", OPTION_OBJECT, "What the tracks held.", .required = true, .members = DATA},
    {0},
};

const Option AETHER_RESULT = {.type = OPTION_OBJECT, .help = "How well the model forecasts.", .members = MEMBERS};

typedef struct {
    Scores scores;
    double field_error, velocity_dependence; // NaN where they do not apply
    bool pairs_outreach;
} Findings;

static int compare_origins(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// Forecasts for the scorer, and keeps those of the context's windows on the way.
static void forecast_and_keep(void *untyped, int member, size_t origin, double *positions, double *velocities) {
    AetherJob *job = untyped;
    model_forecast(job->model, job->workspaces[member], &job->source.tracks, origin, job->settings.horizon, positions,
                   velocities);
    const int32_t *kept =
        bsearch(&(int32_t){(int32_t)origin}, job->kept.origins, job->kept.count, sizeof *kept, compare_origins);
    if (kept) {
        const size_t *offsets = job->context.first_forecast + (kept - job->kept.origins);
        memcpy(job->context.forecasts + offsets[0], positions, (offsets[1] - offsets[0]) * sizeof *positions);
    }
}

static bool score_forecasts(AetherJob *job, Team *team, Scores *scores, Error *error) {
    const Tracks *tracks = &job->source.tracks;
    for (int member = 1; member < team_size(team); member++)
        job->workspaces[member] = model_workspace(job->model, tracks_largest_frame(tracks), &job->arena);
    job->context.forecasts = ARENA_NEW(&job->arena, double, job->context.first_forecast[job->kept.count]);
    Windows windows;
    if (!windows_find(&windows, tracks, PART_TEST, job->settings.horizon, &job->arena) || job->arena.failed)
        return FAIL_NO_MEMORY(error);
    Forecaster forecaster = {forecast_and_keep, job, job->settings.model.target == TARGET_POSITION};
    return scores_measure(scores, tracks, &windows, &forecaster, team, &job->arena, error);
}

static bool examine_field(AetherJob *job, Findings *findings, Error *error) {
    Workspace *workspace = job->workspaces[0];
    findings->field_error = findings->velocity_dependence = NAN;
    findings->pairs_outreach = false;
    if (job->truth_known) {
        FieldProbe probe;
        if (!field_probe_create(&probe, &job->source.tracks, &job->simulation, PART_TEST, job->settings.horizon,
                                RESULT_FIELD_POINTS, &job->arena))
            return FAIL_NO_MEMORY(error);
        findings->field_error = field_probe_error(&probe, job->model, workspace);
    }
    if (job->settings.model.field != FIELD_NONE) {
        model_observe(job->model, workspace, &job->source.tracks, (size_t)job->kept.origins[0],
                      job->settings.horizon.observe);
        findings->velocity_dependence = field_velocity_dependence(job->model, workspace, &job->context.survey);
        findings->pairs_outreach =
            pair_law_outreaches(job->model, workspace, &job->scales, job->settings.model.neighbours);
    }
    return true;
}

// Without noise, a linear law is forecast exactly by the linear baseline, so even the true field cannot win.
static bool only_linear_does_better(const Scores *scores) {
    const Score *baselines = scores->baselines;
    double naive = fmin(baselines[BASELINE_CONSTANT_VELOCITY].ade, baselines[BASELINE_STILL].ade);
    return scores->model.ade >= baselines[BASELINE_LINEAR].ade && scores->model.ade < CLEARLY_LESS * naive;
}

static void describe_forecasts(Buffer *out, const AetherJob *job, const Scores *scores) {
    double ade = scores->model.ade, rival = scores->baselines[scores->best].ade;
    const char *name = BASELINE_WORDS[scores->best];
    int predict = job->settings.horizon.predict;
    if (!isfinite(ade)) {
        buffer_puts(out, "Some test forecasts ran away to infinity, so do not trust this model. Lower "
                         "train.learning_rate, or raise model.substeps.");
        return;
    }
    buffer_printf(out, "Forecasts of %d frame%s miss by %.3g on average", predict, predict == 1 ? "" : "s", ade);
    if (scores_model_wins(scores))
        buffer_printf(out, ", %.3g%% less than the best baseline (%s, %.3g).", 100 * (1 - ade / rival), name, rival);
    else if (only_linear_does_better(scores))
        buffer_printf(out,
                      ", %.3g%% less than constant velocity, but no better than a linear fit (%.3g). Each track's own "
                      "past predicts it, as in a harmonic trap or under drag, so forecasts cannot confirm the field.",
                      100 * (1 - ade / scores->baselines[BASELINE_CONSTANT_VELOCITY].ade), rival);
    else if (ade >= rival)
        buffer_printf(out,
                      ", no better than %s (%.3g), so do not trust the field. The tracks may hold no force to "
                      "learn; if they should, try more data, more steps, or data.every to lift motion above noise.",
                      name, rival);
    else
        buffer_printf(out,
                      ", against %.3g for %s. %s, so do not trust the field yet: try more tracks or a larger "
                      "test part.",
                      rival, name,
                      isfinite(scores->margin) ? "That lead could be chance"
                                               : "The test tracks are too few to rule out chance");
}

static json_t *summary_json(const AetherJob *job, const Findings *findings) {
    Buffer text = {0};
    describe_forecasts(&text, job, &findings->scores);
    const ModelSettings *model = &job->settings.model;
    bool latent = model->architecture == ARCHITECTURE_PAPER, physical = !latent && model->field != FIELD_NONE;
    if (latent && model->field != FIELD_NONE)
        buffer_puts(&text, " The paper architecture's field is latent, not a force.");
    if (physical && isfinite(findings->field_error))
        buffer_printf(&text, " The field's median error is %.3g%%.", 100 * findings->field_error);
    if (physical && scores_model_wins(&findings->scores) && findings->velocity_dependence > HIGH_VELOCITY_DEPENDENCE)
        buffer_puts(&text, " It depends on velocity, so read its map at the dominant velocities, not only at rest.");
    if (findings->pairs_outreach)
        buffer_printf(&text,
                      " The pair law reaches past the %d nearest objects, so the field includes the pull of the rest: "
                      "raise model.neighbours to tell them apart.",
                      model->neighbours);
    if (job->source.rows_reclassed > 0)
        buffer_printf(&text, " %zu row(s) of a class that the training part lacks were given the most similar class.",
                      job->source.rows_reclassed);
    json_t *summary = text.failed ? NULL : json_string(text.data);
    buffer_free(&text);
    return summary;
}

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

// Returns `object`, or frees it and returns NULL when there is no memory.
static json_t *with_member(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *data_json(const AetherJob *job) {
    const Source *source = &job->source;
    const Tracks *tracks = &source->tracks;
    json_t *data =
        json_pack("{sI sI sI si sf ss so}", "rows_used", (json_int_t)tracks->row_count, "rows_skipped",
                  (json_int_t)source->rows_skipped, "rows_thinned", (json_int_t)(source->rows_read - tracks->row_count),
                  "dims", tracks->dims, "dt", tracks->dt, "split_by", source->split_by_scene ? "scene" : "time",
                  "classes", labels_of_classes(source->labels, &job->scales, job->model));
    for (Part part = 0; part < PART_COUNT; part++)
        data = with_member(data, PART_KEYS[part], part_json(job, part));
    return data;
}

static json_t *result_json(const AetherJob *job, const Findings *findings) {
    const Scores *scores = &findings->scores;
    size_t steps = (size_t)job->settings.horizon.predict;
    json_t *baselines = json_object();
    for (int kind = 0; kind < BASELINE_COUNT; kind++)
        baselines = with_member(baselines, BASELINE_KEYS[kind], score_json(&scores->baselines[kind], steps));
    json_t *result = json_pack(
        "{ss so so so ss so so}", "verdict", scores_model_wins(scores) ? "ok" : "no_better_than_baseline", "summary",
        summary_json(job, findings), "test", score_json(&scores->model, steps), "baselines", baselines, "best_baseline",
        BASELINE_KEYS[scores->best], "margin", json_finite(scores->margin), "data", data_json(job));
    if (job->truth_known)
        result = with_member(result, "field_error", json_finite(findings->field_error));
    if (job->settings.model.field != FIELD_NONE)
        result = with_member(result, "velocity_dependence", json_finite(findings->velocity_dependence));
    return result;
}

json_t *aether_finish(void *untyped, Team *team, Error *error) {
    AetherJob *job = untyped;
    // Scoring takes the trainer's place in memory.
    trainer_destroy(job->trainer);
    job->trainer = NULL;
    Findings findings;
    if (!score_forecasts(job, team, &findings.scores, error) || !examine_field(job, &findings, error))
        return NULL;
    json_t *result = result_json(job, &findings);
    if (!result)
        (void)FAIL_NO_MEMORY(error);
    return result;
}
