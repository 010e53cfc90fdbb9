#include "api/aether/lens.h"

#include <math.h>
#include <string.h>

#include "api/aether/labels.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { VOTING_WINDOWS = 16 };
static const double STRAYS = 0.005, MARGIN = 0.04; // a share of the states at each end; a share of the span

ContextDepth lens_depth(const json_t *spec) {
    return json_equals_at(spec, "model.field", "static") && !spec_hides_classes(spec) ? CONTEXT_SURVEY
                                                                                      : CONTEXT_WINDOWS;
}

bool lens_is_latent(const Lens *lens) {
    return lens->view->settings.model.architecture == ARCHITECTURE_PAPER;
}

// Inferred classes come in no particular order, so the objects put in one vote with their true charges.
double class_charge(View *view, Workspace *workspace, const Simulation *simulation, int class_index) {
    if (view->scales.class_count > 0)
        return view->scales.class_values[class_index];
    const Context *context = &view->context;
    size_t voting =
        view->scales.classes_hidden && context->tracks.frames ? MIN(context->windows.count, VOTING_WINDOWS) : 0;
    double votes = 0;
    for (size_t window = 0; window < voting; window++) {
        size_t origin = (size_t)context->windows.origins[window];
        size_t scene = (size_t)context->tracks.scenes[context->tracks.frames[origin].scene].id;
        model_observe(view->model, workspace, &context->tracks, origin, view->settings.horizon.observe);
        for (size_t object = 0; object < simulation->objects; object++)
            votes +=
                (model_observed_class(workspace, object) == class_index) * simulate_charge(simulation, scene, object);
    }
    return votes < 0 ? -1 : 1;
}

static bool choose_class(Lens *lens, const json_t *wanted, Error *error) {
    const json_t *classes = lens->view->classes;
    for (size_t index = 0; index < json_array_size(classes); index++)
        if (json_number_value(json_array_get(classes, index)) == 1)
            lens->class_index = (int)index;
    return !wanted || labels_find_class(classes, wanted, &lens->class_index, error) || FAIL_AT(error, "/class");
}

static bool observe_scene(Lens *lens, const Tracks *tracks, size_t origin, Error *error) {
    View *view = lens->view;
    int observe = view->settings.horizon.observe;
    model_observe(view->model, lens->workspace, tracks, origin, observe);
    FrameRange observed = {origin - (size_t)tracks_frames_behind(tracks, origin, observe - 1), origin + 1, PART_COUNT};
    return (survey_take(&lens->survey, tracks, observed, &view->arena) &&
            excerpt_sketch(&lens->sketch, tracks, observed, &view->arena)) ||
           FAIL_NO_MEMORY(error);
}

// A scene's field is read from its first test window.
static bool find_scene(const Context *context, int scene, size_t *origin, Error *error) {
    for (size_t window = 0; window < context->windows.count; window++)
        if (context->test_scenes[window] == scene) {
            *origin = (size_t)context->windows.origins[window];
            return true;
        }
    return FAIL_FIELD(error, "/scene",
                      "test scene %d is not stored with this job; GET field lists the ones that are, "
                      "from %d to %d, and POST field takes any other as \"history\"",
                      scene, context->test_scenes[0], context->test_scenes[context->windows.count - 1]);
}

static void find_truth(Lens *lens, size_t scene_id) {
    Simulation simulation;
    lens->truth_known = spec_simulation(lens->view->input->spec, &simulation);
    if (!lens->truth_known)
        return;
    lens->system = simulation.system;
    simulate_sources(&simulation, scene_id, &lens->sources);
    lens->charge = class_charge(lens->view, lens->workspace, &simulation, lens->class_index);
}

static bool open_history(Lens *lens, const json_t *history, Error *error) {
    View *view = lens->view;
    lens->workspace =
        view_read_scene(view, history, "/history", error) ? view_workspace(view, &view->posted, error) : NULL;
    return lens->workspace && observe_scene(lens, &view->posted, view->posted.frame_count - 1, error);
}

static bool open_stored(Lens *lens, const json_t *choices, Error *error) {
    const Context *context = &lens->view->context;
    lens->workspace = view_workspace(lens->view, &context->tracks, error);
    if (!lens->workspace)
        return false;
    if (lens->view->settings.model.field == FIELD_STATIC) {
        find_truth(lens, 0);
        lens->truth_known &= lens->system != SYSTEM_GRAVITATIONAL; // which differs from scene to scene
        return true;
    }
    size_t origin;
    lens->scene = (int)json_number_at(choices, "scene", context->test_scenes[0]);
    if (!find_scene(context, lens->scene, &origin, error))
        return false;
    find_truth(lens, (size_t)context->tracks.scenes[context->tracks.frames[origin].scene].id);
    return observe_scene(lens, &context->tracks, origin, error);
}

bool lens_open(Lens *lens, View *view, const json_t *choices, Error *error) {
    *lens = (Lens){view, .scene = -1, .survey = view->context.survey, .sketch = view->context.sketch};
    FieldKind field = view->settings.model.field;
    if (field == FIELD_NONE)
        return FAIL(error, ERROR_INVALID, "this job has no field: its model.field is \"none\"");
    const json_t *history = field == FIELD_DYNAMIC ? json_object_get(choices, "history") : NULL;
    if (!choose_class(lens, json_object_get(choices, "class"), error) ||
        !(history ? open_history(lens, history, error) : open_stored(lens, choices, error)))
        return false;
    lens->velocity_dependence = field_velocity_dependence(view->model, lens->workspace, &lens->survey);
    return true;
}

bool samples_create(FieldSamples *samples, const Lens *lens, size_t count, Error *error) {
    Arena *arena = &lens->view->arena;
    size_t numbers = count * (size_t)lens->view->dims;
    *samples = (FieldSamples){count,
                              ARENA_NEW(arena, double, numbers),
                              ARENA_NEW(arena, double, numbers),
                              ARENA_NEW(arena, double, numbers),
                              ARENA_NEW(arena, double, count),
                              lens->truth_known ? ARENA_NEW(arena, double, numbers) : NULL};
    return !arena->failed || FAIL_NO_MEMORY(error);
}

void samples_evaluate(FieldSamples *samples, const Lens *lens) {
    const View *view = lens->view;
    model_field(view->model, lens->workspace, samples->count, samples->positions, samples->velocities,
                lens->class_index, samples->field);
    // A scene's few objects all show its field, whatever their class.
    bool by_class = view->scales.class_count > 1 && view->settings.model.field == FIELD_STATIC;
    SupportRule rule = {by_class ? lens->class_index : -1, lens->velocity_dependence > HIGH_VELOCITY_DEPENDENCE};
    survey_support(&lens->survey, rule, samples->count, samples->positions, samples->velocities, samples->support);
    for (size_t at = 0; samples->truth && at < samples->count * view->dims; at += (size_t)view->dims)
        simulate_field(lens->system, &lens->sources, samples->positions + at, samples->velocities + at, lens->charge,
                       samples->truth + at);
}

void lens_span(const Lens *lens, int axis, double *low, double *high) {
    *low = survey_quantile(&lens->survey, axis, STRAYS);
    *high = survey_quantile(&lens->survey, axis, 1 - STRAYS);
    double margin = fmax(MARGIN * (*high - *low), lens->survey.reach / 2);
    *low -= margin;
    *high += margin;
}

static bool parse_velocity(const char *text, int dims, double *velocity, Error *error) {
    char listed[512];
    text_format(listed, sizeof listed, *text == '[' ? "[%s]" : "[[%s]]", text);
    json_t *list = json_loads(listed, 0, NULL);
    bool ok = read_vectors(list, 1, dims, velocity, error);
    json_decref(list);
    for (int axis = 0; axis < dims; axis++)
        ok = ok && isfinite(velocity[axis]);
    return ok || FAIL_FIELD(error, "/velocity", "velocity must be %d numbers with commas between them, not \"%.60s\"",
                            dims, text);
}

bool plane_choose(Plane *plane, const Lens *lens, const json_t *parameters, Error *error) {
    int dims = lens->view->dims, normal = 2;
    for (int axis = 0; dims == 3 && axis < dims; axis++)
        normal = json_equals_at(parameters, "axis", AXIS_NAMES[axis]) ? axis : normal;
    *plane = (Plane){{normal == 0 ? 1 : 0, normal == 2 ? 1 : 2}, .normal = normal};
    for (int side = 0; side < 2; side++)
        lens_span(lens, plane->axes[side], &plane->low[side], &plane->high[side]);
    if (dims == 3)
        plane->depth = json_number_at(parameters, "slice", survey_quantile(&lens->survey, normal, 0.5));
    const char *velocity = json_string_value(json_object_get(parameters, "velocity"));
    return !velocity || parse_velocity(velocity, dims, plane->velocity, error);
}

bool plane_sample(const Plane *plane, const Lens *lens, size_t columns, size_t rows, FieldSamples *samples,
                  Error *error) {
    if (!samples_create(samples, lens, columns * rows, error))
        return false;
    size_t dims = (size_t)lens->view->dims;
    for (size_t point = 0; point < samples->count; point++) {
        double position[TRACKS_MAX_DIMS];
        position[plane->normal] = plane->depth;
        position[plane->axes[0]] = evenly_spaced(plane->low[0], plane->high[0], columns, point % columns);
        position[plane->axes[1]] = evenly_spaced(plane->low[1], plane->high[1], rows, point / columns);
        memcpy(samples->positions + point * dims, position, dims * sizeof *position);
        memcpy(samples->velocities + point * dims, plane->velocity, dims * sizeof *position);
    }
    samples_evaluate(samples, lens);
    return true;
}
