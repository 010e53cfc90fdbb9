#include "api/aether/stored_tracks.h"

#include "core/aether/tracks/tracks_build.h"
#include "core/base/text.h"

enum { FRAME_SCENE, FRAME_NUMBER, FRAME_ROWS, FRAME_FIELDS };

typedef struct {
    char text[48];
} Name;

static Name name_of(const char *prefix, const char *part) {
    Name name;
    text_format(name.text, sizeof name.text, "%s.%s", prefix, part);
    return name;
}

void *reader_load(TensorReader *reader, const char *name, TensorType type, size_t *count, size_t width, Arena *arena) {
    TensorShape shape = width ? SHAPE(*count, width) : SHAPE(*count);
    void *values = reader->failed ? NULL : safetensors_load(&reader->file, name, type, &shape, arena, reader->error);
    reader->failed = !values;
    *count = shape.sizes[0];
    return values;
}

void reader_read_optional(TensorReader *reader, const char *name, TensorShape shape, double *values) {
    if (!reader->failed && safetensors_find(&reader->file, name))
        reader->failed = !safetensors_read(&reader->file, name, TENSOR_F64, shape, values, reader->error);
}

// The tracks' arrays of doubles. Those that were not given are NULL.
typedef struct {
    const char *name;
    double *values;
    TensorShape shape;
} RowArray;

enum { ROW_ARRAYS = 5 };

static void list_row_arrays(const Tracks *tracks, RowArray arrays[ROW_ARRAYS]) {
    TensorShape vectors = SHAPE(tracks->row_count, tracks->dims), numbers = SHAPE(tracks->row_count);
    arrays[0] = (RowArray){"positions", tracks->positions, vectors};
    arrays[1] = (RowArray){"velocities", tracks->velocities_given ? tracks->velocities : NULL, vectors};
    arrays[2] = (RowArray){"headings", tracks->headings, vectors};
    arrays[3] = (RowArray){"responses", tracks->responses, numbers};
    arrays[4] = (RowArray){"strengths", tracks->strengths, numbers};
}

static void write_frames(TensorWriter *writer, const char *prefix, const Tracks *tracks, Arena *scratch) {
    int64_t *frames = ARENA_NEW(scratch, int64_t, tracks->frame_count * FRAME_FIELDS);
    double *times = ARENA_NEW(scratch, double, tracks->frame_count);
    double *origins = ARENA_NEW(scratch, double, tracks->scene_count);
    if (scratch->failed)
        return;
    for (size_t index = 0; index < tracks->frame_count; index++) {
        const TrackFrame *frame = &tracks->frames[index];
        frames[index * FRAME_FIELDS + FRAME_SCENE] = tracks->scenes[frame->scene].id;
        frames[index * FRAME_FIELDS + FRAME_NUMBER] = frame->number;
        frames[index * FRAME_FIELDS + FRAME_ROWS] = frame->row_count;
        times[index] = frame->time;
        origins[frame->scene] = tracks->scenes[frame->scene].time_origin;
    }
    safetensors_add(writer, name_of(prefix, "frames").text, TENSOR_I64, SHAPE(tracks->frame_count, FRAME_FIELDS),
                    frames);
    safetensors_add(writer, name_of(prefix, "times").text, TENSOR_F64, SHAPE(tracks->frame_count), times);
    safetensors_add(writer, name_of(prefix, "time_origins").text, TENSOR_F64, SHAPE(tracks->scene_count), origins);
    safetensors_add_number(writer, name_of(prefix, "time_scale").text, tracks->time_scale);
}

bool stored_tracks_write(TensorWriter *writer, const char *prefix, const Tracks *tracks) {
    Arena scratch = {0};
    write_frames(writer, prefix, tracks, &scratch);
    safetensors_add(writer, name_of(prefix, "objects").text, TENSOR_I32, SHAPE(tracks->row_count), tracks->objects);
    safetensors_add(writer, name_of(prefix, "classes").text, TENSOR_U8, SHAPE(tracks->row_count), tracks->classes);
    RowArray arrays[ROW_ARRAYS];
    list_row_arrays(tracks, arrays);
    for (const RowArray *array = arrays; array < arrays + ROW_ARRAYS; array++)
        if (array->values)
            safetensors_add(writer, name_of(prefix, array->name).text, TENSOR_F64, array->shape, array->values);
    bool ok = !scratch.failed;
    arena_free(&scratch);
    return ok;
}

static bool read_frames(Tracks *tracks, TensorReader *reader, const char *prefix, const Scales *scales,
                        Arena *scratch) {
    const TensorFile *file = &reader->file;
    TracksShape shape = {.dims = (int)scales->dims,
                         .dt = scales->dt,
                         .velocities = safetensors_find(file, name_of(prefix, "velocities").text),
                         .headings = safetensors_find(file, name_of(prefix, "headings").text),
                         .responses = safetensors_find(file, name_of(prefix, "responses").text),
                         .strengths = safetensors_find(file, name_of(prefix, "strengths").text)};
    const int64_t *frames =
        reader_load(reader, name_of(prefix, "frames").text, TENSOR_I64, &shape.frames, FRAME_FIELDS, scratch);
    const double *times = reader_load(reader, name_of(prefix, "times").text, TENSOR_F64, &shape.frames, 0, scratch);
    for (size_t frame = 0; frames && frame < shape.frames; frame++)
        shape.rows += (size_t)frames[frame * FRAME_FIELDS + FRAME_ROWS];
    const int32_t *objects = reader_load(reader, name_of(prefix, "objects").text, TENSOR_I32, &shape.rows, 0, scratch);
    const uint8_t *classes = reader_load(reader, name_of(prefix, "classes").text, TENSOR_U8, &shape.rows, 0, scratch);
    shape.scenes = shape.frames;
    if (!frames || !times || !objects || !classes || !tracks_allocate(tracks, &shape, reader->error))
        return false;
    tracks_copy_classes(tracks, scales->class_values, (int)scales->class_count, scales->classes_numeric != 0);
    for (size_t frame = 0, row = 0; frame < shape.frames; frame++, frames += FRAME_FIELDS) {
        tracks_add_frame(tracks, (int32_t)frames[FRAME_SCENE], frames[FRAME_NUMBER], times[frame]);
        for (int64_t i = 0; i < frames[FRAME_ROWS]; i++, row++)
            tracks_add_row(tracks, objects[row], tracks->class_values[classes[row] % TRACKS_MAX_CLASSES]);
    }
    return true;
}

static bool read_values(Tracks *tracks, TensorReader *reader, const char *prefix, Arena *scratch) {
    double *origins = ARENA_NEW(scratch, double, tracks->scene_count);
    if (!origins)
        return FAIL_NO_MEMORY(reader->error);
    reader_read_optional(reader, name_of(prefix, "time_origins").text, SHAPE(tracks->scene_count), origins);
    reader_read_optional(reader, name_of(prefix, "time_scale").text, SHAPE_SCALAR, &tracks->time_scale);
    for (size_t scene = 0; scene < tracks->scene_count; scene++)
        tracks->scenes[scene].time_origin = origins[scene];
    RowArray arrays[ROW_ARRAYS];
    list_row_arrays(tracks, arrays);
    for (const RowArray *array = arrays; array < arrays + ROW_ARRAYS; array++)
        reader_read_optional(reader, name_of(prefix, array->name).text, array->shape, array->values);
    tracks_finish(tracks);
    return !reader->failed;
}

bool stored_tracks_read(Tracks *tracks, TensorReader *reader, const char *prefix, const Scales *scales) {
    Arena scratch = {0};
    bool ok = read_frames(tracks, reader, prefix, scales, &scratch) && read_values(tracks, reader, prefix, &scratch);
    arena_free(&scratch);
    return ok;
}
