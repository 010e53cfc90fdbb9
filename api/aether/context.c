#include "api/aether/context.h"

#include <string.h>

#include "api/aether/stored_tracks.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

// The first layout is the second without its optional tensors, and with "windows.scenes".
static const char *const LAYOUTS[] = {"fieldwork-aether-context-1", "fieldwork-aether-context-2"};

enum { MOST_SCENE_FRAMES = 256 };

static bool index_forecasts(Context *context, Error *error) {
    const Windows *windows = &context->windows;
    context->first_forecast = ARENA_NEW(&context->arena, size_t, windows->count + 1);
    for (size_t window = 0; context->first_forecast && window < windows->count; window++) {
        size_t rows = (size_t)context->tracks.frames[windows->origins[window]].row_count;
        context->first_forecast[window + 1] =
            context->first_forecast[window] + rows * (size_t)windows->horizon.predict * (size_t)context->tracks.dims;
    }
    return context->first_forecast || FAIL_NO_MEMORY(error);
}

static void note_times(Context *context, const Tracks *tracks) {
    context->time_span[0] = INFINITY;
    context->time_span[1] = -INFINITY;
    for (size_t frame = tracks->frame_count; frame-- > 0;) {
        context->time_span[0] = fmin(context->time_span[0], tracks_seconds(tracks, frame));
        context->time_span[1] = fmax(context->time_span[1], tracks_seconds(tracks, frame));
        if (tracks->frames[frame].part == PART_TEST)
            context->first_test_scene = tracks->scenes[tracks->frames[frame].scene].id;
    }
}

// Networks are trained on a fixed number of frames, while a posterior gains from every one.
int context_scene_frames(const AetherSettings *settings) {
    int observe = settings->horizon.observe;
    return settings->model.architecture == ARCHITECTURE_PHYSICAL ? MAX(observe, MOST_SCENE_FRAMES) : observe;
}

// Standard errors say how far a posterior reaches, so its maps may cover all the tracks. Only the training part vouches
// for a network.
static bool survey_tracks(Context *context, const Tracks *tracks, bool whole) {
    FrameRange range = {.end = tracks->frame_count, .part = whole ? PART_COUNT : PART_TRAIN};
    return survey_take(&context->survey, tracks, range, &context->arena) &&
           excerpt_sketch(&context->sketch, tracks, range, &context->arena);
}

bool context_build(Context *context, const Source *source, const json_t *spec, const AetherSettings *settings,
                   const Scales *scales, Windows *windows, Error *error) {
    const Tracks *tracks = &source->tracks;
    double ring = pow(MAX(settings->model.neighbours, 1), 1 / scales->dims); // the last neighbour, in spacings
    *context = (Context){.labels = json_incref(source->labels), .pair_span = {scales->closest, ring * scales->spacing}};
    note_times(context, tracks);
    if (!survey_tracks(context, tracks,
                       settings->model.architecture == ARCHITECTURE_PHYSICAL || spec_only_scores(spec)))
        return FAIL_NO_MEMORY(error);
    if (settings->model.field == FIELD_DYNAMIC && spec_dataset_count(spec) > 0 &&
        !excerpt_scenes(&context->scenes, tracks, settings->horizon.observe, context_scene_frames(settings), error))
        return false;
    return excerpt_windows(&context->tracks, &context->windows, tracks, windows, error) &&
           index_forecasts(context, error);
}

void context_free(Context *context) {
    json_decref(context->labels);
    tracks_free(&context->tracks);
    tracks_free(&context->scenes);
    arena_free(&context->arena);
}

static void write_survey(TensorWriter *writer, const Context *context) {
    const Survey *survey = &context->survey;
    safetensors_add(writer, "survey.positions", TENSOR_F64, SHAPE(survey->count, survey->dims), survey->positions);
    safetensors_add(writer, "survey.velocities", TENSOR_F64, SHAPE(survey->count, survey->dims), survey->velocities);
    safetensors_add(writer, "survey.classes", TENSOR_U8, SHAPE(survey->count), survey->classes);
    safetensors_add_number(writer, "survey.reach", survey->reach);
    safetensors_add(writer, "box", TENSOR_F64, SHAPE(survey->dims), survey->box);
    safetensors_add(writer, "corner", TENSOR_F64, SHAPE(survey->dims), survey->corner);
    safetensors_add(writer, "sketch", TENSOR_F64, SHAPE(context->sketch.count, survey->dims), context->sketch.points);
    safetensors_add(writer, "pair_span", TENSOR_F64, SHAPE(2), context->pair_span);
    safetensors_add(writer, "time_span", TENSOR_F64, SHAPE(2), context->time_span);
    safetensors_add_number(writer, "first_test_scene", context->first_test_scene);
}

void context_write(Buffer *out, const Context *context) {
    size_t windows = context->windows.count;
    TensorWriter writer = {0};
    Buffer labels = {0};
    json_write(&labels, context->labels);
    safetensors_add_text(&writer, "layout", LAYOUTS[COUNT_OF(LAYOUTS) - 1]);
    safetensors_add(&writer, "labels", TENSOR_U8, SHAPE(labels.size), labels.data);
    write_survey(&writer, context);
    safetensors_add(&writer, "windows.origins", TENSOR_I32, SHAPE(windows), context->windows.origins);
    bool ok = stored_tracks_write(&writer, "test", &context->tracks) &&
              (!context->scenes.frames || stored_tracks_write(&writer, "scenes", &context->scenes));
    if (context->forecasts)
        safetensors_add(&writer, "forecasts", TENSOR_F64, SHAPE(context->first_forecast[windows]), context->forecasts);
    if (context->objects)
        safetensors_add(&writer, "objects", TENSOR_F64, SHAPE(context->object_count, OBJECT_FIELDS), context->objects);
    safetensors_finish(&writer, out);
    out->failed |= labels.failed || !ok;
    buffer_free(&labels);
}

static bool read_survey(Context *context, TensorReader *reader, int dims) {
    Survey *survey = &context->survey;
    Arena *arena = &context->arena;
    size_t label_bytes = 0;
    const char *labels = reader_load(reader, "labels", TENSOR_U8, &label_bytes, 0, arena);
    survey->dims = dims;
    survey->positions = reader_load(reader, "survey.positions", TENSOR_F64, &survey->count, (size_t)dims, arena);
    survey->velocities = reader_load(reader, "survey.velocities", TENSOR_F64, &survey->count, (size_t)dims, arena);
    survey->classes = reader_load(reader, "survey.classes", TENSOR_U8, &survey->count, 0, arena);
    context->sketch.points = reader_load(reader, "sketch", TENSOR_F64, &context->sketch.count, (size_t)dims, arena);
    context->windows.origins = reader_load(reader, "windows.origins", TENSOR_I32, &context->windows.count, 0, arena);
    if (safetensors_find(&reader->file, "windows.scenes"))
        context->test_scenes = reader_load(reader, "windows.scenes", TENSOR_I32, &context->windows.count, 0, arena);
    reader_read_optional(reader, "survey.reach", SHAPE_SCALAR, &survey->reach);
    reader_read_optional(reader, "box", SHAPE(dims), survey->box);
    reader_read_optional(reader, "corner", SHAPE(dims), survey->corner);
    reader_read_optional(reader, "pair_span", SHAPE(2), context->pair_span);
    reader_read_optional(reader, "time_span", SHAPE(2), context->time_span);
    reader_read_optional(reader, "first_test_scene", SHAPE_SCALAR, &context->first_test_scene);
    context->labels = reader->failed ? NULL : json_parse((Bytes){labels, label_bytes}, reader->error);
    return context->labels;
}

static bool read_tracks(const Context *context, Tracks *tracks, TensorReader *reader, const char *prefix,
                        const Scales *scales) {
    if (!stored_tracks_read(tracks, reader, prefix, scales))
        return false;
    tracks_set_box(tracks, context->survey.box, context->survey.corner);
    return true;
}

static bool read_parts(Context *context, TensorReader *reader, const Scales *scales, unsigned parts) {
    const TensorFile *file = &reader->file;
    const char *layout = safetensors_text(file, "layout");
    if (!layout || (strcmp(layout, LAYOUTS[0]) != 0 && strcmp(layout, LAYOUTS[1]) != 0))
        return FAIL(reader->error, ERROR_INTERNAL,
                    "this job's stored data is in a layout that this release does not know");
    if (!read_survey(context, reader, (int)scales->dims))
        return false;
    if ((parts & CONTEXT_SCENES) && context->test_scenes) // 0.1.0 read a scene's field from its first test window
        parts |= CONTEXT_WINDOWS;
    if ((parts & CONTEXT_WINDOWS) &&
        !(read_tracks(context, &context->tracks, reader, "test", scales) && index_forecasts(context, reader->error)))
        return false;
    if ((parts & CONTEXT_SCENES) && safetensors_find(file, "scenes.frames") &&
        !read_tracks(context, &context->scenes, reader, "scenes", scales))
        return false;
    if ((parts & CONTEXT_FORECASTS) && safetensors_find(file, "forecasts"))
        context->forecasts = reader_load(reader, "forecasts", TENSOR_F64,
                                         &context->first_forecast[context->windows.count], 0, &context->arena);
    if ((parts & CONTEXT_OBJECTS) && safetensors_find(file, "objects"))
        context->objects =
            reader_load(reader, "objects", TENSOR_F64, &context->object_count, OBJECT_FIELDS, &context->arena);
    return !reader->failed;
}

bool context_read(Context *context, Bytes bytes, const Scales *scales, Horizon horizon, unsigned parts, Error *error) {
    *context = (Context){.windows.horizon = horizon};
    TensorReader reader = {.error = error};
    bool ok = safetensors_open(bytes, &reader.file, error) && read_parts(context, &reader, scales, parts);
    safetensors_close(&reader.file);
    return ok;
}
