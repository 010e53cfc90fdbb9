#include "api/aether/job.h"

#include <math.h>
#include <stdlib.h>

#include "api/aether/model_file.h"

#define STATE_LAYOUT "fieldwork-aether-state-1"

enum { METRIC_FIELD_POINTS = 2000 };

// With `init`, the model keeps the units it was trained in; the training defaults still follow from these tracks.
static bool choose_settings(AetherJob *job, const ModelFile *init, Error *error) {
    const Tracks *tracks = &job->source.tracks;
    Horizon horizon = spec_settings(job->spec).horizon;
    if (!source_fit_horizon(tracks, &horizon, error))
        return false;
    Scales measured;
    if (!scales_measure(&measured, tracks, error))
        return FAIL_AT(error, "/data");
    job->scales = measured;
    if (init && !model_file_adopt(init, job->spec, &job->scales, error))
        return FAIL_FIELD(error, "/init/job", "this job cannot start from that one: %s", error->message);
    job->settings = spec_settings(job->spec);
    job->settings.horizon = horizon;
    settings_fill(&job->settings, &measured, tracks);
    return spec_store_settings(job->spec, &job->settings) || FAIL_NO_MEMORY(error);
}

static bool create_model(AetherJob *job, const ModelFile *init, int max_threads, Error *error) {
    job->model = model_create(&job->settings.model, &job->scales, error);
    job->trainer =
        job->model ? trainer_create(job->model, &job->settings, &job->source.tracks, max_threads, error) : NULL;
    if (!job->trainer || (init && !model_file_load(init, job->model, error)))
        return false;
    job->workspaces = ARENA_NEW(&job->arena, Workspace *, max_threads);
    if (job->workspaces)
        job->workspaces[0] = model_workspace(job->model, tracks_largest_frame(&job->source.tracks), &job->arena);
    job->truth_known = spec_simulation(job->spec, &job->simulation) && job->settings.model.field != FIELD_NONE;
    if (job->truth_known)
        field_probe_create(&job->probe, &job->source.tracks, &job->simulation, PART_VALIDATION, job->settings.horizon,
                           METRIC_FIELD_POINTS, &job->arena);
    return !job->arena.failed || FAIL_NO_MEMORY(error);
}

static bool create_context(AetherJob *job, Error *error) {
    return (windows_find(&job->kept, &job->source.tracks, PART_TEST, job->settings.horizon, &job->arena) ||
            FAIL_NO_MEMORY(error)) &&
           context_build(&job->context, &job->source, &job->kept, job->settings.model.neighbours, error);
}

bool aether_inspect(const JobInput *input, Error *error) {
    AetherJob job = {.spec = input->spec};
    bool usable = source_load(&job.source, input, NULL, error) && choose_settings(&job, NULL, error);
    source_free(&job.source);
    return usable;
}

void *aether_create(const JobInput *input, Team *team, int64_t *steps, Error *error) {
    AetherJob *job = calloc(1, sizeof *job);
    if (!job) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    job->spec = json_incref(input->spec);
    ModelFile file = {0};
    const ModelFile *init = input->init_model.size > 0 ? &file : NULL;
    bool ok = (!init || model_file_open(&file, input->init_model, error) || FAIL_AT(error, "/init/job")) &&
              source_load(&job->source, input, team, error) && choose_settings(job, init, error) &&
              create_model(job, init, input->max_threads, error) && create_context(job, error);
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
    if (job->trainer)
        trainer_destroy(job->trainer);
    if (job->model)
        model_destroy(job->model);
    context_free(&job->context);
    source_free(&job->source);
    json_decref(job->spec);
    arena_free(&job->arena);
    free(job);
}

bool aether_step(void *untyped, Team *team, StepReport *report, Error *error) {
    AetherJob *job = untyped;
    TrainerReport step = {0};
    if (!trainer_step(job->trainer, report->step, team, &step, error))
        return false;
    if (report->logging) {
        step_report_metric(report, "loss", step.loss);
        step_report_metric(report, "learning_rate", step.learning_rate);
    }
    report->scored = step.validated;
    report->score = step.validation_loss;
    if (step.validated)
        step_report_metric(report, "validation_loss", step.validation_loss);
    if (step.validated && job->probe.windows.count > 0)
        step_report_metric(report, "field_error", field_probe_error(&job->probe, job->model, job->workspaces[0]));
    return true;
}

void aether_save_model(const void *untyped, Buffer *out) {
    const AetherJob *job = untyped;
    model_file_write(out, job->model, &job->scales, job->spec);
}

void aether_save_state(const void *untyped, Buffer *out) {
    const AetherJob *job = untyped;
    TrainerArray arrays[TRAINER_MAX_ARRAYS];
    TensorWriter writer = {0};
    safetensors_add_text(&writer, "layout", STATE_LAYOUT);
    for (size_t i = 0, count = trainer_state(job->trainer, arrays); i < count; i++)
        safetensors_add(&writer, arrays[i].name, TENSOR_F32, SHAPE(arrays[i].count), arrays[i].values);
    safetensors_finish(&writer, out);
}

void aether_save_context(const void *untyped, Buffer *out) {
    context_write(out, &((const AetherJob *)untyped)->context);
}

bool aether_load_model(void *untyped, Bytes model, Error *error) {
    ModelFile file;
    bool ok = model_file_open(&file, model, error) && model_file_load(&file, ((AetherJob *)untyped)->model, error);
    model_file_close(&file);
    return ok;
}

bool aether_load_state(void *untyped, Bytes state, Error *error) {
    AetherJob *job = untyped;
    TrainerArray arrays[TRAINER_MAX_ARRAYS];
    TensorFile file;
    bool ok = safetensors_open(state, &file, error);
    for (size_t i = 0, count = trainer_state(job->trainer, arrays); ok && i < count; i++)
        ok = safetensors_read(&file, arrays[i].name, TENSOR_F32, SHAPE(arrays[i].count), arrays[i].values, error);
    safetensors_close(&file);
    return ok;
}
