#include "api/aether/view.h"

#include "api/aether/horizon.h"
#include "api/aether/labels.h"
#include "api/aether/model_file.h"

const char *const FORCE_UNITS[] = {"acceleration", "velocity", "latent", NULL};

static bool open_model(View *view, Error *error) {
    ModelFile file;
    bool ok = model_file_open(&file, view->input->model, error);
    view->scales = file.scales;
    view->dims = (int)file.scales.dims;
    if (file.is_legacy)
        view->settings.model.architecture = ARCHITECTURE_LEGACY;
    view->model = ok ? model_file_load(&file, &view->settings.model, &view->scales, error) : NULL;
    model_file_close(&file);
    if (!view->model)
        return false;
    view->has_forces = model_forces(view->model);
    if (view->has_forces)
        forces_summarize(model_forces(view->model), &view->forces);
    view->workspace = workspace_create(view->model);
    return view->workspace || FAIL_NO_MEMORY(error);
}

static bool open_context(View *view, unsigned parts, Error *error) {
    if (!context_read(&view->context, view->input->context, &view->scales, view->settings.horizon, parts, error))
        return false;
    view->classes = labels_of_classes(view->context.labels, &view->scales, view->model);
    return view->classes || FAIL_NO_MEMORY(error);
}

bool view_answer(const QueryInput *input, unsigned parts, ViewAnswer *answer, Buffer *reply, Error *error) {
    View view = {.input = input};
    view.settings = spec_settings(input->spec, &view.formulas);
    view.settings.horizon = horizon_or_default(view.settings.horizon);
    bool ok = open_model(&view, error) && open_context(&view, parts, error) && answer(&view, reply, error) &&
              (!(view.arena.failed || reply->failed) || FAIL_NO_MEMORY(error));
    workspace_destroy(view.workspace);
    tracks_free(&view.scene);
    json_decref(view.classes);
    context_free(&view.context);
    if (view.model)
        model_destroy(view.model);
    arena_free(&view.arena);
    return ok;
}

const char *view_units(const View *view) {
    if (view->settings.model.architecture == ARCHITECTURE_PAPER)
        return "latent";
    return view->has_forces && view->forces.dynamics == DYNAMICS_OVERDAMPED ? "velocity" : "acceleration";
}

double *view_forecast(View *view, size_t rows, int steps, size_t sample, Error *error) {
    size_t numbers = rows * (size_t)steps * (size_t)view->dims;
    double *positions = ARENA_NEW(&view->arena, double, 2 * numbers);
    Random random = random_seeded((uint64_t)json_number_at(view->input->body, "seed", 0), sample);
    if (positions && model_forecast(view->workspace, steps, sample ? &random : NULL, positions, positions + numbers))
        return positions;
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

double *view_forecast_window(View *view, size_t window, size_t sample, Error *error) {
    const Context *context = &view->context;
    size_t origin = (size_t)context->windows.origins[window];
    Horizon horizon = context->windows.horizon;
    if (model_observe(view->workspace, &context->tracks, origin, horizon.observe))
        return view_forecast(view, (size_t)context->tracks.frames[origin].row_count, horizon.predict, sample, error);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

bool view_check_samples(const View *view, size_t samples, Error *error) {
    return samples == 0 || view->has_forces ||
           FAIL_FIELD(error, "/samples",
                      "this model has no noise to draw samples from; train a new one with \"physical\"");
}
