#include "api/aether/query_data.h"

#include <string.h>

#include "api/aether/stored_tracks.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

// The first layout is the second without its optional tensors, and with "windows.scenes".
static const char *const LAYOUTS[] = {"fieldwork-aether-context-1", "fieldwork-aether-context-2"};

enum { MOST_SCENE_FRAMES = 256 };

static bool index_forecasts(QueryData *data, Error *error) {
    const Windows *windows = &data->windows;
    data->first_forecast = ARENA_NEW(&data->arena, size_t, windows->count + 1);
    for (size_t window = 0; data->first_forecast && window < windows->count; window++) {
        size_t rows = (size_t)data->tracks.frames[windows->origins[window]].row_count;
        data->first_forecast[window + 1] =
            data->first_forecast[window] + rows * (size_t)windows->horizon.predict * (size_t)data->tracks.dims;
    }
    return data->first_forecast || FAIL_NO_MEMORY(error);
}

static void note_times(QueryData *data, const Tracks *tracks) {
    data->time_span[0] = INFINITY;
    data->time_span[1] = -INFINITY;
    for (size_t frame = tracks->frame_count; frame-- > 0;) {
        data->time_span[0] = fmin(data->time_span[0], tracks_seconds(tracks, frame));
        data->time_span[1] = fmax(data->time_span[1], tracks_seconds(tracks, frame));
        if (tracks->frames[frame].part == PART_TEST)
            data->first_test_scene = tracks->scenes[tracks->frames[frame].scene].id;
    }
}

// Networks are trained on a fixed number of frames, while a posterior gains from every one.
int query_data_scene_frames(const AetherSettings *settings) {
    int observe = settings->horizon.observe;
    return settings->model.architecture == ARCHITECTURE_PHYSICAL ? MAX(observe, MOST_SCENE_FRAMES) : observe;
}

// Standard errors say how far a posterior reaches, so its maps may cover all the tracks. Only the training part vouches
// for a network.
static bool survey_tracks(QueryData *data, const Tracks *tracks, bool whole) {
    FrameRange range = {.end = tracks->frame_count, .part = whole ? PART_COUNT : PART_TRAIN};
    return survey_take(&data->survey, tracks, range, &data->arena) &&
           excerpt_sketch(&data->sketch, tracks, range, &data->arena);
}

bool query_data_build(QueryData *data, const Source *source, const json_t *spec, const AetherSettings *settings,
                      const Scales *scales, Windows *windows, Error *error) {
    const Tracks *tracks = &source->tracks;
    double ring = pow(MAX(settings->model.neighbours, 1), 1 / scales->dims); // the last neighbour, in spacings
    *data = (QueryData){.labels = json_incref(source->labels), .pair_span = {scales->closest, ring * scales->spacing}};
    note_times(data, tracks);
    if (!survey_tracks(data, tracks, settings->model.architecture == ARCHITECTURE_PHYSICAL || spec_only_scores(spec)))
        return FAIL_NO_MEMORY(error);
    if (settings->model.field == FIELD_DYNAMIC && spec_dataset_count(spec) > 0 &&
        !excerpt_scenes(&data->scenes, tracks, settings->horizon.observe, query_data_scene_frames(settings), error))
        return false;
    return excerpt_windows(&data->tracks, &data->windows, tracks, windows, error) && index_forecasts(data, error);
}

void query_data_free(QueryData *data) {
    json_decref(data->labels);
    tracks_free(&data->tracks);
    tracks_free(&data->scenes);
    arena_free(&data->arena);
}

static void write_survey(TensorWriter *writer, const QueryData *data) {
    const Survey *survey = &data->survey;
    safetensors_add(writer, "survey.positions", TENSOR_F64, SHAPE(survey->count, survey->dims), survey->positions);
    safetensors_add(writer, "survey.velocities", TENSOR_F64, SHAPE(survey->count, survey->dims), survey->velocities);
    safetensors_add(writer, "survey.classes", TENSOR_U8, SHAPE(survey->count), survey->classes);
    safetensors_add_number(writer, "survey.reach", survey->reach);
    safetensors_add(writer, "box", TENSOR_F64, SHAPE(survey->dims), survey->box);
    safetensors_add(writer, "corner", TENSOR_F64, SHAPE(survey->dims), survey->corner);
    safetensors_add(writer, "sketch", TENSOR_F64, SHAPE(data->sketch.count, survey->dims), data->sketch.points);
    safetensors_add(writer, "pair_span", TENSOR_F64, SHAPE(2), data->pair_span);
    safetensors_add(writer, "time_span", TENSOR_F64, SHAPE(2), data->time_span);
    safetensors_add_number(writer, "first_test_scene", data->first_test_scene);
}

void query_data_write(Buffer *out, const QueryData *data) {
    size_t windows = data->windows.count;
    TensorWriter writer = {0};
    Buffer labels = {0};
    json_write(&labels, data->labels);
    safetensors_add_text(&writer, "layout", LAYOUTS[COUNT_OF(LAYOUTS) - 1]);
    safetensors_add(&writer, "labels", TENSOR_U8, SHAPE(labels.size), labels.data);
    write_survey(&writer, data);
    safetensors_add(&writer, "windows.origins", TENSOR_I32, SHAPE(windows), data->windows.origins);
    bool ok = stored_tracks_write(&writer, "test", &data->tracks) &&
              (!data->scenes.frames || stored_tracks_write(&writer, "scenes", &data->scenes));
    if (data->forecasts)
        safetensors_add(&writer, "forecasts", TENSOR_F64, SHAPE(data->first_forecast[windows]), data->forecasts);
    if (data->objects)
        safetensors_add(&writer, "objects", TENSOR_F64, SHAPE(data->object_count, OBJECT_FIELDS), data->objects);
    safetensors_finish(&writer, out);
    out->failed |= labels.failed || !ok;
    buffer_free(&labels);
}

static bool read_survey(QueryData *data, TensorReader *reader, int dims) {
    Survey *survey = &data->survey;
    Arena *arena = &data->arena;
    size_t label_bytes = 0;
    const char *labels = reader_load(reader, "labels", TENSOR_U8, &label_bytes, 0, arena);
    survey->dims = dims;
    survey->positions = reader_load(reader, "survey.positions", TENSOR_F64, &survey->count, (size_t)dims, arena);
    survey->velocities = reader_load(reader, "survey.velocities", TENSOR_F64, &survey->count, (size_t)dims, arena);
    survey->classes = reader_load(reader, "survey.classes", TENSOR_U8, &survey->count, 0, arena);
    data->sketch.points = reader_load(reader, "sketch", TENSOR_F64, &data->sketch.count, (size_t)dims, arena);
    data->windows.origins = reader_load(reader, "windows.origins", TENSOR_I32, &data->windows.count, 0, arena);
    if (safetensors_find(&reader->file, "windows.scenes"))
        data->test_scenes = reader_load(reader, "windows.scenes", TENSOR_I32, &data->windows.count, 0, arena);
    reader_read_optional(reader, "survey.reach", SHAPE_SCALAR, &survey->reach);
    reader_read_optional(reader, "box", SHAPE(dims), survey->box);
    reader_read_optional(reader, "corner", SHAPE(dims), survey->corner);
    reader_read_optional(reader, "pair_span", SHAPE(2), data->pair_span);
    reader_read_optional(reader, "time_span", SHAPE(2), data->time_span);
    reader_read_optional(reader, "first_test_scene", SHAPE_SCALAR, &data->first_test_scene);
    data->labels = reader->failed ? NULL : json_parse((Bytes){labels, label_bytes}, reader->error);
    return data->labels;
}

static bool read_tracks(const QueryData *data, Tracks *tracks, TensorReader *reader, const char *prefix,
                        const Scales *scales) {
    if (!stored_tracks_read(tracks, reader, prefix, scales))
        return false;
    tracks_set_box(tracks, data->survey.box, data->survey.corner);
    return true;
}

static bool read_parts(QueryData *data, TensorReader *reader, const Scales *scales, unsigned parts) {
    const TensorFile *file = &reader->file;
    const char *layout = safetensors_text(file, "layout");
    if (!layout || (strcmp(layout, LAYOUTS[0]) != 0 && strcmp(layout, LAYOUTS[1]) != 0))
        return FAIL(reader->error, ERROR_INTERNAL,
                    "this job's stored data is in a layout that this release does not know");
    if (!read_survey(data, reader, (int)scales->dims))
        return false;
    if ((parts & QUERY_DATA_SCENES) && data->test_scenes) // 0.1.0 read a scene's field from its first test window
        parts |= QUERY_DATA_WINDOWS;
    if ((parts & QUERY_DATA_WINDOWS) &&
        !(read_tracks(data, &data->tracks, reader, "test", scales) && index_forecasts(data, reader->error)))
        return false;
    if ((parts & QUERY_DATA_SCENES) && safetensors_find(file, "scenes.frames") &&
        !read_tracks(data, &data->scenes, reader, "scenes", scales))
        return false;
    if ((parts & QUERY_DATA_FORECASTS) && safetensors_find(file, "forecasts"))
        data->forecasts =
            reader_load(reader, "forecasts", TENSOR_F64, &data->first_forecast[data->windows.count], 0, &data->arena);
    if ((parts & QUERY_DATA_OBJECTS) && safetensors_find(file, "objects"))
        data->objects = reader_load(reader, "objects", TENSOR_F64, &data->object_count, OBJECT_FIELDS, &data->arena);
    return !reader->failed;
}

bool query_data_read(QueryData *data, Bytes bytes, const Scales *scales, Horizon horizon, unsigned parts,
                     Error *error) {
    *data = (QueryData){.windows.horizon = horizon};
    TensorReader reader = {.error = error};
    bool ok = safetensors_open(bytes, &reader.file, error) && read_parts(data, &reader, scales, parts);
    safetensors_close(&reader.file);
    return ok;
}
