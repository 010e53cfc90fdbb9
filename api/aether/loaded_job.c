#include "api/aether/loaded_job.h"

#include "api/aether/horizon.h"
#include "api/aether/labels.h"
#include "api/aether/model_file.h"

const char *const FORCE_UNITS[] = {"acceleration", "velocity", "latent", NULL};

static bool open_model(LoadedJob *loaded, Error *error) {
    ModelFile file;
    bool ok = model_file_open(&file, loaded->input->model, error);
    loaded->scales = file.scales;
    loaded->dims = (int)file.scales.dims;
    if (file.is_legacy)
        loaded->settings.model.architecture = ARCHITECTURE_LEGACY;
    loaded->model = ok ? model_file_load(&file, &loaded->settings.model, &loaded->scales, error) : NULL;
    model_file_close(&file);
    if (!loaded->model)
        return false;
    loaded->has_forces = model_forces(loaded->model);
    if (loaded->has_forces)
        forces_summarize(model_forces(loaded->model), &loaded->forces);
    loaded->workspace = workspace_create(loaded->model);
    return loaded->workspace || FAIL_NO_MEMORY(error);
}

static bool open_query_data(LoadedJob *loaded, unsigned parts, Error *error) {
    if (!query_data_read(&loaded->query_data, loaded->input->context, &loaded->scales, loaded->settings.horizon, parts,
                         error))
        return false;
    loaded->classes = labels_of_classes(loaded->query_data.labels, &loaded->scales, loaded->model);
    return loaded->classes || FAIL_NO_MEMORY(error);
}

bool loaded_job_answer(const QueryInput *input, unsigned parts, LoadedJobAnswer *answer, Buffer *reply, Error *error) {
    LoadedJob loaded = {.input = input};
    loaded.settings = spec_settings(input->spec, &loaded.formulas);
    loaded.settings.horizon = horizon_or_default(loaded.settings.horizon);
    bool ok = open_model(&loaded, error) && open_query_data(&loaded, parts, error) && answer(&loaded, reply, error) &&
              (!(loaded.arena.failed || reply->failed) || FAIL_NO_MEMORY(error));
    workspace_destroy(loaded.workspace);
    tracks_free(&loaded.scene);
    json_decref(loaded.classes);
    query_data_free(&loaded.query_data);
    if (loaded.model)
        model_destroy(loaded.model);
    arena_free(&loaded.arena);
    return ok;
}

const char *loaded_job_units(const LoadedJob *loaded) {
    if (loaded->settings.model.architecture == ARCHITECTURE_PAPER)
        return "latent";
    return loaded->has_forces && loaded->forces.dynamics == DYNAMICS_OVERDAMPED ? "velocity" : "acceleration";
}

double *loaded_job_forecast(LoadedJob *loaded, size_t rows, int steps, size_t sample, Error *error) {
    size_t numbers = rows * (size_t)steps * (size_t)loaded->dims;
    double *positions = ARENA_NEW(&loaded->arena, double, 2 * numbers);
    Random random = random_seeded((uint64_t)json_number_at(loaded->input->body, "seed", 0), sample);
    if (positions && model_forecast(loaded->workspace, steps, sample ? &random : NULL, positions, positions + numbers))
        return positions;
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

bool loaded_job_observe_window(LoadedJob *loaded, size_t window, Error *error) {
    const QueryData *data = &loaded->query_data;
    return model_observe(loaded->workspace, &data->tracks, (size_t)data->windows.origins[window],
                         data->windows.horizon.observe) ||
           FAIL_NO_MEMORY(error);
}

double *loaded_job_forecast_window(LoadedJob *loaded, size_t window, size_t sample, Error *error) {
    const QueryData *data = &loaded->query_data;
    const size_t rows = (size_t)data->tracks.frames[data->windows.origins[window]].row_count;
    return loaded_job_forecast(loaded, rows, data->windows.horizon.predict, sample, error);
}

bool loaded_job_check_samples(const LoadedJob *loaded, size_t samples, Error *error) {
    return samples == 0 || loaded->has_forces ||
           FAIL_FIELD(error, "/samples",
                      "this model has no noise to draw samples from; train a new one with \"physical\"");
}
