#include "api/aether/context.h"

#include <string.h>

#include "api/formats/safetensors.h"
#include "api/spec/json.h"

#define LAYOUT "fieldwork-aether-context-1"

enum { FRAME_SCENE, FRAME_NUMBER, FRAME_ROWS, FRAME_FIELDS };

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

static int32_t first_test_scene(const Tracks *tracks) {
    const TrackFrame *frame = tracks->frames;
    while (frame->part != PART_TEST)
        frame++;
    return frame->scene;
}

bool context_build(Context *context, const Source *source, Windows *windows, int neighbours, Error *error) {
    const Tracks *tracks = &source->tracks;
    FrameRange training = {0, tracks->frame_count, PART_TRAIN};
    *context = (Context){.labels = json_incref(source->labels)};
    if (!excerpt_windows(&context->tracks, &context->windows, tracks, windows, error))
        return false;
    context->test_scenes = ARENA_NEW(&context->arena, int32_t, windows->count);
    if (!context->test_scenes || !survey_take(&context->survey, tracks, training, &context->arena) ||
        !excerpt_sketch(&context->sketch, tracks, training, &context->arena) ||
        !survey_pair_distances(tracks, neighbours, context->pair_span))
        return FAIL_NO_MEMORY(error);
    int32_t first = first_test_scene(tracks);
    for (size_t window = 0; window < windows->count; window++)
        context->test_scenes[window] = tracks->frames[windows->origins[window]].scene - first;
    return index_forecasts(context, error);
}

void context_free(Context *context) {
    json_decref(context->labels);
    tracks_free(&context->tracks);
    arena_free(&context->arena);
}

static void add_tracks(TensorWriter *writer, const Tracks *tracks, Arena *scratch) {
    int64_t *frames = ARENA_NEW(scratch, int64_t, tracks->frame_count * FRAME_FIELDS);
    double *times = ARENA_NEW(scratch, double, tracks->frame_count);
    if (scratch->failed)
        return;
    for (size_t index = 0; index < tracks->frame_count; index++) {
        const TrackFrame *frame = &tracks->frames[index];
        frames[index * FRAME_FIELDS + FRAME_SCENE] = tracks->scenes[frame->scene].id;
        frames[index * FRAME_FIELDS + FRAME_NUMBER] = frame->number;
        frames[index * FRAME_FIELDS + FRAME_ROWS] = frame->row_count;
        times[index] = frame->time;
    }
    TensorShape vectors = SHAPE(tracks->row_count, tracks->dims);
    safetensors_add(writer, "test.frames", TENSOR_I64, SHAPE(tracks->frame_count, FRAME_FIELDS), frames);
    safetensors_add(writer, "test.times", TENSOR_F64, SHAPE(tracks->frame_count), times);
    safetensors_add(writer, "test.objects", TENSOR_I32, SHAPE(tracks->row_count), tracks->objects);
    safetensors_add(writer, "test.classes", TENSOR_U8, SHAPE(tracks->row_count), tracks->classes);
    safetensors_add(writer, "test.positions", TENSOR_F64, vectors, tracks->positions);
    if (tracks->velocities_given)
        safetensors_add(writer, "test.velocities", TENSOR_F64, vectors, tracks->velocities);
    if (tracks->headings)
        safetensors_add(writer, "test.headings", TENSOR_F64, vectors, tracks->headings);
}

void context_write(Buffer *out, const Context *context) {
    const Survey *survey = &context->survey;
    size_t windows = context->windows.count;
    TensorWriter writer = {0};
    Buffer labels = {0};
    Arena scratch = {0};
    json_write(&labels, context->labels);
    safetensors_add_text(&writer, "layout", LAYOUT);
    safetensors_add(&writer, "labels", TENSOR_U8, SHAPE(labels.size), labels.data);
    safetensors_add(&writer, "survey.positions", TENSOR_F64, SHAPE(survey->count, survey->dims), survey->positions);
    safetensors_add(&writer, "survey.velocities", TENSOR_F64, SHAPE(survey->count, survey->dims), survey->velocities);
    safetensors_add(&writer, "survey.classes", TENSOR_U8, SHAPE(survey->count), survey->classes);
    safetensors_add_number(&writer, "survey.reach", survey->reach);
    safetensors_add(&writer, "sketch", TENSOR_F64, SHAPE(context->sketch.count, survey->dims), context->sketch.points);
    safetensors_add(&writer, "pair_span", TENSOR_F64, SHAPE(2), context->pair_span);
    safetensors_add(&writer, "windows.origins", TENSOR_I32, SHAPE(windows), context->windows.origins);
    safetensors_add(&writer, "windows.scenes", TENSOR_I32, SHAPE(windows), context->test_scenes);
    add_tracks(&writer, &context->tracks, &scratch);
    if (context->forecasts)
        safetensors_add(&writer, "forecasts", TENSOR_F64, SHAPE(context->first_forecast[windows]), context->forecasts);
    safetensors_finish(&writer, out);
    out->failed |= labels.failed || scratch.failed;
    buffer_free(&labels);
    arena_free(&scratch);
}

// Reads tensors until one fails, so that a run of them needs one check.
typedef struct {
    TensorFile file;
    Error *error;
    bool failed;
} Reader;

// Sets `*count` from the tensor where it is 0, and otherwise demands it. A `width` of 0 means a plain list.
static void *load(Reader *reader, const char *name, TensorType type, size_t *count, size_t width, Arena *arena) {
    TensorShape shape = width ? SHAPE(*count, width) : SHAPE(*count);
    void *values = reader->failed ? NULL : safetensors_load(&reader->file, name, type, &shape, arena, reader->error);
    reader->failed = !values;
    *count = shape.sizes[0];
    return values;
}

static bool read_survey(Context *context, Reader *reader, int dims) {
    Survey *survey = &context->survey;
    Arena *arena = &context->arena;
    size_t label_bytes = 0;
    const char *labels = load(reader, "labels", TENSOR_U8, &label_bytes, 0, arena);
    survey->dims = dims;
    survey->positions = load(reader, "survey.positions", TENSOR_F64, &survey->count, (size_t)dims, arena);
    survey->velocities = load(reader, "survey.velocities", TENSOR_F64, &survey->count, (size_t)dims, arena);
    survey->classes = load(reader, "survey.classes", TENSOR_U8, &survey->count, 0, arena);
    context->sketch.points = load(reader, "sketch", TENSOR_F64, &context->sketch.count, (size_t)dims, arena);
    context->windows.origins = load(reader, "windows.origins", TENSOR_I32, &context->windows.count, 0, arena);
    context->test_scenes = load(reader, "windows.scenes", TENSOR_I32, &context->windows.count, 0, arena);
    if (reader->failed)
        return false;
    context->labels = json_parse((Bytes){labels, label_bytes}, reader->error);
    return context->labels && safetensors_read_number(&reader->file, "survey.reach", &survey->reach, reader->error) &&
           safetensors_read(&reader->file, "pair_span", TENSOR_F64, SHAPE(2), context->pair_span, reader->error);
}

static bool read_row_vectors(Tracks *tracks, const Reader *reader) {
    TensorShape shape = SHAPE(tracks->row_count, tracks->dims);
    const TensorFile *file = &reader->file;
    return safetensors_read(file, "test.positions", TENSOR_F64, shape, tracks->positions, reader->error) &&
           (!tracks->velocities_given ||
            safetensors_read(file, "test.velocities", TENSOR_F64, shape, tracks->velocities, reader->error)) &&
           (!tracks->headings ||
            safetensors_read(file, "test.headings", TENSOR_F64, shape, tracks->headings, reader->error));
}

static bool read_tracks(Tracks *tracks, Reader *reader, const Scales *scales, Arena *scratch) {
    TracksShape shape = {.dims = (int)scales->dims,
                         .dt = scales->dt,
                         .velocities = safetensors_find(&reader->file, "test.velocities"),
                         .headings = safetensors_find(&reader->file, "test.headings")};
    const int64_t *frames = load(reader, "test.frames", TENSOR_I64, &shape.frames, FRAME_FIELDS, scratch);
    const double *times = load(reader, "test.times", TENSOR_F64, &shape.frames, 0, scratch);
    for (size_t frame = 0; frames && frame < shape.frames; frame++)
        shape.rows += (size_t)frames[frame * FRAME_FIELDS + FRAME_ROWS];
    const int32_t *objects = load(reader, "test.objects", TENSOR_I32, &shape.rows, 0, scratch);
    const uint8_t *classes = load(reader, "test.classes", TENSOR_U8, &shape.rows, 0, scratch);
    shape.scenes = shape.frames;
    if (!frames || !times || !objects || !classes || !tracks_allocate(tracks, &shape, reader->error))
        return false;
    tracks_copy_classes(tracks, scales->class_values, (int)scales->class_count, scales->classes_numeric != 0);
    for (size_t frame = 0, row = 0; frame < shape.frames; frame++, frames += FRAME_FIELDS) {
        tracks_add_frame(tracks, (int32_t)frames[FRAME_SCENE], frames[FRAME_NUMBER], times[frame]);
        for (int64_t i = 0; i < frames[FRAME_ROWS]; i++, row++)
            tracks_add_row(tracks, objects[row], tracks->class_values[classes[row] % TRACKS_MAX_CLASSES]);
    }
    if (!read_row_vectors(tracks, reader))
        return false;
    tracks_finish(tracks);
    return true;
}

static bool read_parts(Context *context, Reader *reader, const Scales *scales, ContextDepth depth, Arena *scratch) {
    const char *layout = safetensors_text(&reader->file, "layout");
    if (!layout || strcmp(layout, LAYOUT) != 0)
        return FAIL(reader->error, ERROR_INTERNAL,
                    "this job's stored data is in a layout that this release does not know");
    if (!read_survey(context, reader, (int)scales->dims))
        return false;
    if (depth >= CONTEXT_WINDOWS &&
        !(read_tracks(&context->tracks, reader, scales, scratch) && index_forecasts(context, reader->error)))
        return false;
    if (depth >= CONTEXT_FORECASTS && safetensors_find(&reader->file, "forecasts"))
        context->forecasts =
            load(reader, "forecasts", TENSOR_F64, &context->first_forecast[context->windows.count], 0, &context->arena);
    return !reader->failed;
}

bool context_read(Context *context, Bytes bytes, const Scales *scales, Horizon horizon, ContextDepth depth,
                  Error *error) {
    *context = (Context){.windows.horizon = horizon};
    Reader reader = {.error = error};
    Arena scratch = {0};
    bool ok = safetensors_open(bytes, &reader.file, error) && read_parts(context, &reader, scales, depth, &scratch);
    safetensors_close(&reader.file);
    arena_free(&scratch);
    return ok;
}
