#include "api/aether/job.h"

#include <math.h>
#include <stdlib.h>

#include "api/aether/horizon.h"
#include "api/aether/model_file.h"
#include "api/aether/result.h"
#include "api/spec/json.h"

#define STATE_LAYOUT "fieldwork-aether-state-1"

enum { METRIC_FIELD_POINTS = 2000 };
static const Horizon SHORTEST_HORIZON = {.observe = 2, .predict = 1};

static void drop_loaded(AetherJob *job) {
    if (job->loaded)
        model_destroy(job->loaded);
    job->loaded = NULL;
}

static bool refuse_init(Error *error) {
    Error cause = *error;
    return FAIL_FIELD(error, "/init/job", "this job cannot start from that one: %s", cause.message);
}

// Forces can be found in tracks that are too short to forecast, unless the spec asks for a horizon.
static bool choose_horizon(AetherJob *job, bool *fits, Error *error) {
    Horizon *horizon = &job->settings.horizon;
    bool optional = job->settings.model.architecture == ARCHITECTURE_PHYSICAL && horizon->observe == AUTO &&
                    horizon->predict == AUTO;
    Error refusal = {0};
    *fits = horizon_fit(&job->source.tracks, horizon, optional ? &refusal : error);
    if (!*fits)
        *horizon = SHORTEST_HORIZON;
    return *fits || optional;
}

// An acceleration takes three positions in a row, or velocities.
static bool could_show_inertia(const Tracks *tracks) {
    for (size_t row = 0; row < tracks->row_count; row++)
        if (tracks->next[row] != NO_ROW && tracks_velocity_known(tracks, row))
            return true;
    return false;
}

// With `start`, the model keeps the units it was trained in; the training defaults still follow from these tracks.
static bool choose_settings(AetherJob *job, const ModelFile *start, Error *error) {
    const Tracks *tracks = &job->source.tracks;
    job->settings = spec_settings(job->spec, &job->formulas);
    if (start && start->is_legacy)
        job->settings.model.architecture = ARCHITECTURE_LEGACY;
    ModelSettings *model = &job->settings.model;
    if (model->architecture == ARCHITECTURE_PHYSICAL && model->dynamics == DYNAMICS_AUTO && !could_show_inertia(tracks))
        model->dynamics = DYNAMICS_OVERDAMPED;
    bool scored;
    if (!choose_horizon(job, &scored, error))
        return false;
    Scales measured;
    if (!scales_measure(&measured, tracks, error))
        return FAIL_AT(error, "/data");
    job->scales = measured;
    if (start && !model_file_adopt_scales(start, &job->scales, error))
        return refuse_init(error);
    settings_fill(&job->settings, &measured, tracks);
    AetherSettings shown = job->settings;
    if (!scored)
        shown.horizon = (Horizon){.observe = AUTO, .predict = AUTO};
    return (spec_store_settings(job->spec, &shown) && spec_fill_snapshots(job->spec, shown.train.steps)) ||
           FAIL_NO_MEMORY(error);
}

static bool create_model(AetherJob *job, const ModelFile *start, int max_threads, Error *error) {
    job->loaded = start ? model_file_load(start, &job->settings.model, &job->scales, error) : NULL;
    if (start && !job->loaded)
        return refuse_init(error);
    if (spec_only_scores(job->spec))
        return true;
    job->trainer = trainer_create(&job->settings, &job->scales, &job->source.tracks, job->loaded, max_threads, error);
    drop_loaded(job);
    return job->trainer;
}

static bool create_query_data(AetherJob *job, Error *error) {
    const Tracks *tracks = &job->source.tracks;
    job->truth_known = spec_simulation(job->spec, &job->simulation) && job->settings.model.field != FIELD_NONE &&
                       SYSTEM_TRAITS[job->simulation.system].field_known;
    if (job->truth_known)
        field_probe_create(&job->probe, tracks, &job->simulation, PART_VALIDATION, job->settings.horizon,
                           METRIC_FIELD_POINTS, &job->arena);
    job->conventions = source_conventions(&job->source);
    if (!job->conventions || !scored_windows_find(&job->scored, tracks, job->settings.horizon, &job->arena))
        return FAIL_NO_MEMORY(error);
    job->kept = job->scored;
    job->kept.origins = arena_copy(&job->arena, job->scored.origins, job->scored.count, sizeof *job->scored.origins);
    return (!job->arena.failed || FAIL_NO_MEMORY(error)) &&
           query_data_build(&job->query_data, &job->source, job->spec, &job->settings, &job->scales, &job->kept, error);
}

bool aether_inspect(const JobInput *input, Error *error) {
    AetherJob job = {.spec = input->spec};
    bool usable = source_load(&job.source, input, NULL, NULL, error) && choose_settings(&job, NULL, error);
    source_free(&job.source);
    return usable;
}

static bool set_up(AetherJob *job, const JobInput *input, ModelFile *file, Team *team, Error *error) {
    bool has_init = input->init_model.size > 0;
    if (has_init && !model_file_open(file, input->init_model, error))
        return FAIL_AT(error, "/init/job");
    job->began_afresh = file->is_legacy && !spec_only_scores(job->spec);
    const ModelFile *start = has_init && !job->began_afresh ? file : NULL;
    if (start && !model_file_adopt_options(start, job->spec, error))
        return refuse_init(error);
    return source_load(&job->source, input, start ? start->conventions : NULL, team, error) &&
           choose_settings(job, start, error) && create_model(job, start, input->max_threads, error) &&
           create_query_data(job, error);
}

void *aether_create(const JobInput *input, Team *team, int64_t *steps, Error *error) {
    AetherJob *job = calloc(1, sizeof *job);
    if (!job) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    job->spec = json_incref(input->spec);
    ModelFile file = {0};
    bool ok = set_up(job, input, &file, team, error);
    model_file_close(&file);
    if (!ok) {
        aether_destroy(job);
        return NULL;
    }
    *steps = job->settings.train.steps;
    return job;
}

void aether_destroy(void *untyped) {
    AetherJob *job = untyped;
    trainer_destroy(job->trainer);
    drop_loaded(job);
    query_data_free(&job->query_data);
    source_free(&job->source);
    json_decref(job->conventions);
    json_decref(job->spec);
    arena_free(&job->arena);
    free(job);
}

static void report_field_error(const AetherJob *job, StepReport *report) {
    Workspace *workspace = job->probe.windows.count > 0 ? workspace_create(trainer_model(job->trainer)) : NULL;
    if (workspace)
        step_report_metric(report, "field_error", field_probe_error(&job->probe, workspace));
    workspace_destroy(workspace);
}

bool aether_step(void *untyped, Team *team, StepReport *report, Error *error) {
    AetherJob *job = untyped;
    TrainerStep step = {.step = report->step, .time_share = report->time_share};
    if (!trainer_step(job->trainer, team, &step, error))
        return false;
    report->done = step.done;
    report->scored = !isnan(step.validation_loss);
    report->score = step.validation_loss;
    if (!isnan(step.force_loss)) {
        step_report_metric(report, "loss", step.force_loss);
    } else if ((report->logging || step.done) && !isnan(step.loss)) {
        step_report_metric(report, "loss", step.loss);
        step_report_metric(report, "learning_rate", step.learning_rate);
    }
    if (report->scored)
        step_report_metric(report, "validation_loss", step.validation_loss);
    if (!isnan(step.force_loss) || (report->scored && job->settings.model.architecture == ARCHITECTURE_PAPER))
        report_field_error(job, report);
    return true;
}

void aether_save_model(const void *untyped, Buffer *out) {
    const AetherJob *job = untyped;
    model_file_write(out, job->loaded ? job->loaded : trainer_model(job->trainer), &job->scales, job->spec,
                     job->conventions);
}

void aether_save_state(const void *untyped, Buffer *out) {
    const AetherJob *job = untyped;
    TensorWriter writer = {0};
    safetensors_add_text(&writer, "layout", STATE_LAYOUT);
    NamedArrays arrays = job->trainer ? trainer_state(job->trainer) : (NamedArrays){0};
    arrays_save(&writer, &arrays);
    safetensors_finish(&writer, out);
}

void aether_save_context(const void *untyped, Buffer *out) {
    query_data_write(out, &((const AetherJob *)untyped)->query_data);
}

bool aether_load_model(void *untyped, Bytes model, Error *error) {
    AetherJob *job = untyped;
    drop_loaded(job);
    ModelFile file;
    if (model_file_open(&file, model, error) &&
        (!file.is_legacy || !job->trainer ||
         FAIL(error, ERROR_CONFLICT, "a model of release 0.1.0 cannot be trained further")))
        job->loaded = model_file_load(&file, &job->settings.model, &job->scales, error);
    model_file_close(&file);
    return job->loaded;
}

bool aether_load_state(void *untyped, Bytes state, Error *error) {
    AetherJob *job = untyped;
    if (!job->trainer)
        return true;
    if (!trainer_restore(job->trainer, job->loaded, error))
        return false;
    drop_loaded(job);
    NamedArrays arrays = trainer_state(job->trainer);
    TensorFile file;
    bool ok = safetensors_open(state, &file, error) && arrays_overwrite(&file, &arrays, error);
    safetensors_close(&file);
    return ok;
}

// Scoring takes the trainer's place in memory, and judges the model exactly as it is stored.
static bool leave_trainer(AetherJob *job, Error *error) {
    Buffer stored = {0};
    if (!job->loaded)
        aether_save_model(job, &stored);
    trainer_destroy(job->trainer);
    job->trainer = NULL;
    bool ok =
        job->loaded || (stored.failed ? FAIL_NO_MEMORY(error) : aether_load_model(job, buffer_bytes(&stored), error));
    buffer_free(&stored);
    return ok;
}

json_t *aether_finish(void *untyped, Team *team, Error *error) {
    AetherJob *job = untyped;
    Findings findings;
    if (!leave_trainer(job, error) || !findings_gather(&findings, job, team, error))
        return NULL;
    bool shown = !findings.has_forces ||
                 json_set_at(job->spec, "model.dynamics", json_string(DYNAMICS_NAMES[findings.forces.dynamics]));
    json_t *result = shown ? result_json(job, &findings) : NULL;
    if (!result)
        (void)FAIL_NO_MEMORY(error);
    return result;
}
