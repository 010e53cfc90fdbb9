#include "api/aether/field_query.h"

#include <math.h>
#include <string.h>

#include "api/aether/labels.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { VOTING_WINDOWS = 16 };

unsigned field_query_parts(const json_t *spec) {
    return (json_equals_at(spec, "model.field", "dynamic") ? QUERY_DATA_SCENES : 0) |
           (spec_hides_classes(spec) ? QUERY_DATA_WINDOWS : 0);
}

bool field_query_is_latent(const FieldQuery *query) {
    return query->loaded->settings.model.architecture == ARCHITECTURE_PAPER;
}

bool field_query_varies(const FieldQuery *query) {
    const LoadedJob *loaded = query->loaded;
    return loaded->settings.model.field == FIELD_VARYING || (loaded->has_forces && loaded->forces.depends_on_time);
}

// Inferred classes come in no particular order, and inferred responses with either sign, so objects vote with their
// true charges.
double class_charge(LoadedJob *loaded, const Simulation *simulation, int class_index) {
    if (loaded->scales.class_count > 0)
        return loaded->scales.class_values[class_index];
    const QueryData *data = &loaded->query_data;
    bool inferred = model_class_count(loaded->model) > 1 || (loaded->has_forces && loaded->forces.infers_response);
    size_t voting = inferred && data->tracks.frames ? MIN(data->windows.count, VOTING_WINDOWS) : 0;
    double votes = 0;
    for (size_t window = 0; window < voting; window++) {
        size_t origin = (size_t)data->windows.origins[window];
        size_t scene = (size_t)data->tracks.scenes[data->tracks.frames[origin].scene].id;
        if (!model_observe(loaded->workspace, &data->tracks, origin, loaded->settings.horizon.observe))
            break;
        for (size_t object = 0; object < simulation->objects; object++) {
            ObjectTraits traits = model_observed_traits(loaded->workspace, object);
            votes += (traits.class_index == class_index) * traits.response * simulate_charge(simulation, scene, object);
        }
    }
    return votes < 0 ? -1 : 1;
}

static bool choose_class(FieldQuery *query, const json_t *wanted, Error *error) {
    const json_t *classes = query->loaded->classes;
    for (size_t index = 0; index < json_array_size(classes); index++)
        if (json_number_value(json_array_get(classes, index)) == 1)
            query->class_index = (int)index;
    return !wanted || labels_find_class(classes, wanted, &query->class_index, error) || FAIL_AT(error, "/class");
}

static bool observe_scene(FieldQuery *query, const Tracks *tracks, size_t origin, int frames, Error *error) {
    LoadedJob *loaded = query->loaded;
    FrameRange observed = {origin - (size_t)tracks_frames_behind(tracks, origin, frames - 1), origin + 1, PART_COUNT};
    return (model_observe(loaded->workspace, tracks, origin, frames) &&
            survey_take(&query->survey, tracks, observed, &loaded->arena) &&
            excerpt_sketch(&query->sketch, tracks, observed, &loaded->arena)) ||
           FAIL_NO_MEMORY(error);
}

static void find_truth(FieldQuery *query, size_t scene_id) {
    Simulation simulation;
    query->truth_known =
        spec_simulation(query->loaded->input->spec, &simulation) && SYSTEM_TRAITS[simulation.system].field_known;
    if (!query->truth_known)
        return;
    query->system = simulation.system;
    simulate_sources(&simulation, scene_id, &query->sources);
    query->charge = class_charge(query->loaded, &simulation, query->class_index);
}

// A job of 0.1.0 offers the scene of each test window, by its place in the test part. A simulated job offers every
// scene, and any other those that it has kept.
size_t field_query_scene_count(const FieldQuery *query) {
    const QueryData *data = &query->loaded->query_data;
    if (data->test_scenes)
        return data->windows.count;
    return (size_t)json_number_at(query->loaded->input->spec, "data.simulate.scenes", (double)data->scenes.scene_count);
}

int field_query_scene_id(const FieldQuery *query, size_t index) {
    const QueryData *data = &query->loaded->query_data;
    if (data->test_scenes)
        return data->test_scenes[index];
    return data->scenes.scenes ? data->scenes.scenes[index].id : (int)index;
}

const json_t *field_query_scene_labels(const FieldQuery *query) {
    const QueryData *data = &query->loaded->query_data;
    return data->test_scenes ? NULL : json_object_get(data->labels, "scenes");
}

static bool refuse_scene(const FieldQuery *query, const json_t *wanted, Error *error) {
    Buffer asked = {0}, offered = {0};
    label_write_text(&asked, wanted);
    label_write_json(&offered, field_query_scene_labels(query), field_query_scene_id(query, 0));
    buffer_puts(&offered, " to ");
    label_write_json(&offered, field_query_scene_labels(query),
                     field_query_scene_id(query, field_query_scene_count(query) - 1));
    error_set(error, ERROR_INVALID, "this job holds no scene %.60s; its scenes run from %.200s",
              asked.data ? asked.data : "", offered.data ? offered.data : "");
    buffer_free(&asked);
    buffer_free(&offered);
    return FAIL_AT(error, "/scene");
}

// By default the first of the test part.
static bool find_scene(const FieldQuery *query, const json_t *wanted, size_t *index, Error *error) {
    size_t count = field_query_scene_count(query);
    for (*index = 0; *index < count; ++*index) {
        int id = field_query_scene_id(query, *index);
        if (wanted ? label_is(field_query_scene_labels(query), (size_t)id, wanted)
                   : id >= query->loaded->query_data.first_test_scene)
            return true;
    }
    *index = count - 1;
    return !wanted || refuse_scene(query, wanted, error);
}

static bool simulate_scene(LoadedJob *loaded, Simulation simulation, size_t scene, Error *error) {
    Thinning thinning;
    simulation.first_scene = scene;
    simulation.scenes = 1;
    return (spec_thinning(loaded->input->spec, &thinning, &loaded->arena) || FAIL_NO_MEMORY(error)) &&
           simulate_tracks(&loaded->scene, &simulation, &thinning, spec_hides_classes(loaded->input->spec), NULL,
                           error);
}

static bool open_scene(FieldQuery *query, const json_t *wanted, Error *error) {
    LoadedJob *loaded = query->loaded;
    const QueryData *data = &loaded->query_data;
    size_t index;
    if (!find_scene(query, wanted, &index, error))
        return false;
    query->scene = field_query_scene_id(query, index);
    if (data->test_scenes) {
        size_t origin = (size_t)data->windows.origins[index];
        find_truth(query, (size_t)data->tracks.scenes[data->tracks.frames[origin].scene].id);
        return observe_scene(query, &data->tracks, origin, loaded->settings.horizon.observe, error);
    }
    Simulation simulation;
    bool simulated = spec_simulation(loaded->input->spec, &simulation);
    if (simulated && !simulate_scene(loaded, simulation, index, error))
        return false;
    const Tracks *tracks = simulated ? &loaded->scene : &data->scenes;
    const TrackScene *scene = &tracks->scenes[simulated ? 0 : index];
    int frames = MIN(scene->frame_count, query_data_scene_frames(&loaded->settings));
    find_truth(query, index);
    return observe_scene(query, tracks, (size_t)(scene->first_frame + frames - 1), frames, error);
}

static bool open_field(FieldQuery *query, const json_t *choices, Error *error) {
    LoadedJob *loaded = query->loaded;
    if (loaded->settings.model.field != FIELD_DYNAMIC) {
        find_truth(query, 0);
        query->truth_known &= query->system != SYSTEM_GRAVITATIONAL; // which differs from scene to scene
        return true;
    }
    const json_t *history = json_object_get(choices, "history");
    if (!history)
        return open_scene(query, json_object_get(choices, "scene"), error);
    return loaded_job_read_scene(loaded, history, "/history", error) &&
           observe_scene(query, &loaded->scene, loaded->scene.frame_count - 1,
                         query_data_scene_frames(&loaded->settings), error);
}

bool field_query_open(FieldQuery *query, LoadedJob *loaded, const json_t *choices, Error *error) {
    *query = (FieldQuery){
        .loaded = loaded, .scene = -1, .survey = loaded->query_data.survey, .sketch = loaded->query_data.sketch};
    if (loaded->settings.model.field == FIELD_NONE)
        return FAIL(error, ERROR_INVALID, "this job has no field: its model.field is \"none\"");
    if (!choose_class(query, json_object_get(choices, "class"), error) || !open_field(query, choices, error))
        return false;
    query->velocity_dependence = field_velocity_dependence(loaded->workspace, &query->survey);
    return true;
}

bool samples_create(FieldSamples *samples, const FieldQuery *query, size_t count, Error *error) {
    LoadedJob *loaded = query->loaded;
    Arena *arena = &loaded->arena;
    size_t numbers = count * (size_t)loaded->dims;
    *samples = (FieldSamples){.count = count,
                              .positions = ARENA_NEW(arena, double, numbers),
                              .velocities = ARENA_NEW(arena, double, numbers),
                              .times = ARENA_NEW(arena, double, count),
                              .field = ARENA_NEW(arena, double, numbers),
                              .errors = loaded->has_forces ? ARENA_NEW(arena, double, numbers) : NULL,
                              .truth = query->truth_known ? ARENA_NEW(arena, double, numbers) : NULL,
                              .support = ARENA_NEW(arena, double, count)};
    for (size_t i = 0; !arena->failed && i < count; i++)
        samples->times[i] = (loaded->query_data.time_span[0] + loaded->query_data.time_span[1]) / 2;
    return !arena->failed || FAIL_NO_MEMORY(error);
}

static SupportRule support_rule(const FieldQuery *query) {
    const LoadedJob *loaded = query->loaded;
    // A scene's few objects all show its field, whatever their class.
    bool by_class = loaded->scales.class_count > 1 && loaded->settings.model.field != FIELD_DYNAMIC;
    SupportRule rule = {.class_index = by_class ? query->class_index : -1,
                        .velocity =
                            query->velocity_dependence > HIGH_VELOCITY_DEPENDENCE ? VELOCITY_TIGHT : VELOCITY_LOOSE,
                        .enough = INFINITY};
    if (loaded->has_forces) {
        rule.velocity = loaded->forces.depends_on_velocity ? VELOCITY_LOOSE : VELOCITY_ANY;
        rule.enough = 1;
    }
    return rule;
}

// 1 / (1 + (error / size)²), which is the threshold where the error is as large as the field's typical size. A
// posterior knows nothing of the terms that it lacks, so far from all data its errors count for nothing.
static void weigh_errors(FieldSamples *samples, const FieldQuery *query) {
    const LoadedJob *loaded = query->loaded;
    const double *span = loaded->query_data.time_span;
    for (size_t i = 0; i < samples->count; i++) {
        double near_data = fmin(samples->support[i] / SUPPORT_THRESHOLD, 1);
        double share =
            loaded->forces.has_field
                ? vector_norm(samples->errors + i * (size_t)loaded->dims, loaded->dims) / loaded->forces.field_size
                : 0;
        bool in_time = !field_query_varies(query) || (samples->times[i] >= span[0] - loaded->scales.dt &&
                                                      samples->times[i] <= span[1] + loaded->scales.dt);
        samples->support[i] = in_time && isfinite(share) ? near_data / (1 + share * share) : 0;
    }
}

bool samples_evaluate(FieldSamples *samples, const FieldQuery *query, Error *error) {
    const LoadedJob *loaded = query->loaded;
    FieldPoints points = {.count = samples->count,
                          .positions = samples->positions,
                          .velocities = samples->velocities,
                          .times = samples->times,
                          .class_index = query->class_index};
    if (!model_field(loaded->workspace, &points, samples->field, samples->errors))
        return FAIL_NO_MEMORY(error);
    survey_support(&query->survey, support_rule(query), samples->count, samples->positions, samples->velocities,
                   samples->support);
    if (samples->errors)
        weigh_errors(samples, query);
    for (size_t at = 0; samples->truth && at < samples->count * loaded->dims; at += (size_t)loaded->dims)
        simulate_field(query->system, &query->sources, samples->positions + at, samples->velocities + at, query->charge,
                       samples->truth + at);
    return true;
}
