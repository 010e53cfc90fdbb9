#include "api/aether/lens.h"

#include <math.h>
#include <string.h>

#include "api/aether/labels.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { VOTING_WINDOWS = 16 };

unsigned lens_parts(const json_t *spec) {
    return (json_equals_at(spec, "model.field", "dynamic") ? CONTEXT_SCENES : 0) |
           (spec_hides_classes(spec) ? CONTEXT_WINDOWS : 0);
}

bool lens_is_latent(const Lens *lens) {
    return lens->view->settings.model.architecture == ARCHITECTURE_PAPER;
}

bool lens_varies(const Lens *lens) {
    const View *view = lens->view;
    return view->settings.model.field == FIELD_VARYING || (view->has_forces && view->forces.depends_on_time);
}

// Inferred classes come in no particular order, and inferred responses with either sign, so objects vote with their
// true charges.
double class_charge(View *view, const Simulation *simulation, int class_index) {
    if (view->scales.class_count > 0)
        return view->scales.class_values[class_index];
    const Context *context = &view->context;
    bool inferred = model_class_count(view->model) > 1 || (view->has_forces && view->forces.infers_response);
    size_t voting = inferred && context->tracks.frames ? MIN(context->windows.count, VOTING_WINDOWS) : 0;
    double votes = 0;
    for (size_t window = 0; window < voting; window++) {
        size_t origin = (size_t)context->windows.origins[window];
        size_t scene = (size_t)context->tracks.scenes[context->tracks.frames[origin].scene].id;
        if (!model_observe(view->workspace, &context->tracks, origin, view->settings.horizon.observe))
            break;
        for (size_t object = 0; object < simulation->objects; object++) {
            ObjectTraits traits = model_observed_traits(view->workspace, object);
            votes += (traits.class_index == class_index) * traits.response * simulate_charge(simulation, scene, object);
        }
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

static bool observe_scene(Lens *lens, const Tracks *tracks, size_t origin, int frames, Error *error) {
    View *view = lens->view;
    FrameRange observed = {origin - (size_t)tracks_frames_behind(tracks, origin, frames - 1), origin + 1, PART_COUNT};
    return (model_observe(view->workspace, tracks, origin, frames) &&
            survey_take(&lens->survey, tracks, observed, &view->arena) &&
            excerpt_sketch(&lens->sketch, tracks, observed, &view->arena)) ||
           FAIL_NO_MEMORY(error);
}

static void find_truth(Lens *lens, size_t scene_id) {
    Simulation simulation;
    lens->truth_known =
        spec_simulation(lens->view->input->spec, &simulation) && SYSTEM_TRAITS[simulation.system].field_known;
    if (!lens->truth_known)
        return;
    lens->system = simulation.system;
    simulate_sources(&simulation, scene_id, &lens->sources);
    lens->charge = class_charge(lens->view, &simulation, lens->class_index);
}

// A job of 0.1.0 offers the scene of each test window, by its place in the test part. A simulated job offers every
// scene, and any other those that it has kept.
size_t lens_scene_count(const Lens *lens) {
    const Context *context = &lens->view->context;
    if (context->test_scenes)
        return context->windows.count;
    return (size_t)json_number_at(lens->view->input->spec, "data.simulate.scenes", (double)context->scenes.scene_count);
}

int lens_scene_id(const Lens *lens, size_t index) {
    const Context *context = &lens->view->context;
    if (context->test_scenes)
        return context->test_scenes[index];
    return context->scenes.scenes ? context->scenes.scenes[index].id : (int)index;
}

const json_t *lens_scene_labels(const Lens *lens) {
    const Context *context = &lens->view->context;
    return context->test_scenes ? NULL : json_object_get(context->labels, "scenes");
}

static bool refuse_scene(const Lens *lens, const json_t *wanted, Error *error) {
    Buffer asked = {0}, offered = {0};
    label_write_text(&asked, wanted);
    label_write_json(&offered, lens_scene_labels(lens), lens_scene_id(lens, 0));
    buffer_puts(&offered, " to ");
    label_write_json(&offered, lens_scene_labels(lens), lens_scene_id(lens, lens_scene_count(lens) - 1));
    error_set(error, ERROR_INVALID, "this job holds no scene %.60s; its scenes run from %.200s",
              asked.data ? asked.data : "", offered.data ? offered.data : "");
    buffer_free(&asked);
    buffer_free(&offered);
    return FAIL_AT(error, "/scene");
}

// By default the first of the test part.
static bool find_scene(const Lens *lens, const json_t *wanted, size_t *index, Error *error) {
    size_t count = lens_scene_count(lens);
    for (*index = 0; *index < count; ++*index) {
        int id = lens_scene_id(lens, *index);
        if (wanted ? label_is(lens_scene_labels(lens), (size_t)id, wanted) : id >= lens->view->context.first_test_scene)
            return true;
    }
    *index = count - 1;
    return !wanted || refuse_scene(lens, wanted, error);
}

static bool simulate_scene(View *view, Simulation simulation, size_t scene, Error *error) {
    Thinning thinning;
    simulation.first_scene = scene;
    simulation.scenes = 1;
    return (spec_thinning(view->input->spec, &thinning, &view->arena) || FAIL_NO_MEMORY(error)) &&
           simulate_tracks(&view->scene, &simulation, &thinning, spec_hides_classes(view->input->spec), NULL, error);
}

static bool open_scene(Lens *lens, const json_t *wanted, Error *error) {
    View *view = lens->view;
    const Context *context = &view->context;
    size_t index;
    if (!find_scene(lens, wanted, &index, error))
        return false;
    lens->scene = lens_scene_id(lens, index);
    if (context->test_scenes) {
        size_t origin = (size_t)context->windows.origins[index];
        find_truth(lens, (size_t)context->tracks.scenes[context->tracks.frames[origin].scene].id);
        return observe_scene(lens, &context->tracks, origin, view->settings.horizon.observe, error);
    }
    Simulation simulation;
    bool simulated = spec_simulation(view->input->spec, &simulation);
    if (simulated && !simulate_scene(view, simulation, index, error))
        return false;
    const Tracks *tracks = simulated ? &view->scene : &context->scenes;
    const TrackScene *scene = &tracks->scenes[simulated ? 0 : index];
    int frames = MIN(scene->frame_count, context_scene_frames(&view->settings));
    find_truth(lens, index);
    return observe_scene(lens, tracks, (size_t)(scene->first_frame + frames - 1), frames, error);
}

static bool open_field(Lens *lens, const json_t *choices, Error *error) {
    View *view = lens->view;
    if (view->settings.model.field != FIELD_DYNAMIC) {
        find_truth(lens, 0);
        lens->truth_known &= lens->system != SYSTEM_GRAVITATIONAL; // which differs from scene to scene
        return true;
    }
    const json_t *history = json_object_get(choices, "history");
    if (!history)
        return open_scene(lens, json_object_get(choices, "scene"), error);
    return view_read_scene(view, history, "/history", error) &&
           observe_scene(lens, &view->scene, view->scene.frame_count - 1, context_scene_frames(&view->settings), error);
}

bool lens_open(Lens *lens, View *view, const json_t *choices, Error *error) {
    *lens = (Lens){.view = view, .scene = -1, .survey = view->context.survey, .sketch = view->context.sketch};
    if (view->settings.model.field == FIELD_NONE)
        return FAIL(error, ERROR_INVALID, "this job has no field: its model.field is \"none\"");
    if (!choose_class(lens, json_object_get(choices, "class"), error) || !open_field(lens, choices, error))
        return false;
    lens->velocity_dependence = field_velocity_dependence(view->workspace, &lens->survey);
    return true;
}

bool samples_create(FieldSamples *samples, const Lens *lens, size_t count, Error *error) {
    View *view = lens->view;
    Arena *arena = &view->arena;
    size_t numbers = count * (size_t)view->dims;
    *samples = (FieldSamples){.count = count,
                              .positions = ARENA_NEW(arena, double, numbers),
                              .velocities = ARENA_NEW(arena, double, numbers),
                              .times = ARENA_NEW(arena, double, count),
                              .field = ARENA_NEW(arena, double, numbers),
                              .errors = view->has_forces ? ARENA_NEW(arena, double, numbers) : NULL,
                              .truth = lens->truth_known ? ARENA_NEW(arena, double, numbers) : NULL,
                              .support = ARENA_NEW(arena, double, count)};
    for (size_t i = 0; !arena->failed && i < count; i++)
        samples->times[i] = (view->context.time_span[0] + view->context.time_span[1]) / 2;
    return !arena->failed || FAIL_NO_MEMORY(error);
}

static SupportRule support_rule(const Lens *lens) {
    const View *view = lens->view;
    // A scene's few objects all show its field, whatever their class.
    bool by_class = view->scales.class_count > 1 && view->settings.model.field != FIELD_DYNAMIC;
    SupportRule rule = {.class_index = by_class ? lens->class_index : -1,
                        .velocity =
                            lens->velocity_dependence > HIGH_VELOCITY_DEPENDENCE ? VELOCITY_TIGHT : VELOCITY_LOOSE,
                        .enough = INFINITY};
    if (view->has_forces) {
        rule.velocity = view->forces.depends_on_velocity ? VELOCITY_LOOSE : VELOCITY_ANY;
        rule.enough = 1;
    }
    return rule;
}

// 1 / (1 + (error / size)²), which is the threshold where the error is as large as the field's typical size. A
// posterior knows nothing of the terms that it lacks, so far from all data its errors count for nothing.
static void weigh_errors(FieldSamples *samples, const Lens *lens) {
    const View *view = lens->view;
    const double *span = view->context.time_span;
    for (size_t i = 0; i < samples->count; i++) {
        double near_data = fmin(samples->support[i] / SUPPORT_THRESHOLD, 1);
        double share = view->forces.has_field
                           ? vector_norm(samples->errors + i * (size_t)view->dims, view->dims) / view->forces.field_size
                           : 0;
        bool in_time = !lens_varies(lens) || (samples->times[i] >= span[0] - view->scales.dt &&
                                              samples->times[i] <= span[1] + view->scales.dt);
        samples->support[i] = in_time && isfinite(share) ? near_data / (1 + share * share) : 0;
    }
}

bool samples_evaluate(FieldSamples *samples, const Lens *lens, Error *error) {
    const View *view = lens->view;
    FieldPoints points = {.count = samples->count,
                          .positions = samples->positions,
                          .velocities = samples->velocities,
                          .times = samples->times,
                          .class_index = lens->class_index};
    if (!model_field(view->workspace, &points, samples->field, samples->errors))
        return FAIL_NO_MEMORY(error);
    survey_support(&lens->survey, support_rule(lens), samples->count, samples->positions, samples->velocities,
                   samples->support);
    if (samples->errors)
        weigh_errors(samples, lens);
    for (size_t at = 0; samples->truth && at < samples->count * view->dims; at += (size_t)view->dims)
        simulate_field(lens->system, &lens->sources, samples->positions + at, samples->velocities + at, lens->charge,
                       samples->truth + at);
    return true;
}
