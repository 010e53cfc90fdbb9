#include "api/aether/view.h"

#include "api/aether/labels.h"
#include "api/aether/model_file.h"
#include "core/base/numbers.h"

static bool open_model(View *view, Error *error) {
    ModelFile file;
    bool ok = model_file_open(&file, view->input->model, error);
    view->scales = file.scales;
    view->dims = (int)file.scales.dims;
    view->model = ok ? model_create(&view->settings.model, &view->scales, error) : NULL;
    ok = view->model && model_file_load(&file, view->model, error);
    model_file_close(&file);
    return ok;
}

static bool open_context(View *view, ContextDepth depth, Error *error) {
    if (!context_read(&view->context, view->input->context, &view->scales, view->settings.horizon, depth, error))
        return false;
    view->classes = labels_of_classes(view->context.labels, &view->scales, view->model);
    return view->classes || FAIL_NO_MEMORY(error);
}

bool view_answer(const QueryInput *input, ContextDepth depth, ViewAnswer *answer, Buffer *reply, Error *error) {
    View view = {input, .settings = spec_settings(input->spec)};
    bool ok = open_model(&view, error) && open_context(&view, depth, error) && answer(&view, reply, error) &&
              (!(view.arena.failed || reply->failed) || FAIL_NO_MEMORY(error));
    tracks_free(&view.posted);
    json_decref(view.classes);
    context_free(&view.context);
    if (view.model)
        model_destroy(view.model);
    arena_free(&view.arena);
    return ok;
}

Workspace *view_workspace(View *view, const Tracks *tracks, Error *error) {
    size_t objects = tracks_largest_frame(tracks);
    Workspace *workspace = model_workspace(view->model, MAX(objects, 1), &view->arena);
    if (!workspace)
        (void)FAIL_NO_MEMORY(error);
    return workspace;
}

const double *view_forecast(View *view, Workspace *workspace, size_t window) {
    const Context *context = &view->context;
    size_t numbers = context->first_forecast[window + 1] - context->first_forecast[window];
    double *positions = ARENA_NEW(&view->arena, double, 2 * numbers);
    if (positions)
        model_forecast(view->model, workspace, &context->tracks, (size_t)context->windows.origins[window],
                       context->windows.horizon, positions, positions + numbers);
    return positions;
}
