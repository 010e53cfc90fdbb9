#include "api/aether/source.h"

#include <string.h>

#include "api/aether/labels.h"
#include "api/aether/shapes.h"
#include "api/formats/dataset.h"
#include "api/spec/json.h"
#include "core/aether/tracks/box.h"
#include "core/aether/tracks/periods.h"
#include "core/base/numbers.h"

// Velocities that follow the motion this closely, yet differ from it by this factor, are in other units.
static const double FOLLOWING_CORRELATION = 0.9, WRONG_UNIT_FACTOR = 2;

SourceOutline dense_outline(size_t scenes, size_t frames, size_t objects, int dims, const Thinning *thinning) {
    size_t kept = scenes * thinning_count(thinning, frames);
    return (SourceOutline){dims, kept * objects, kept, objects, scenes, frames};
}

static bool check_linked(const Source *source, const json_t *spec, Error *error) {
    const Tracks *tracks = &source->tracks;
    for (size_t row = 0; row < tracks->row_count; row++)
        if (tracks->next[row] != NO_ROW)
            return true;
    if (tracks->dt > 0 && tracks->row_count < source->rows_read)
        return FAIL_FIELD(
            error, json_at(spec, "data.frames") ? "/data/frames" : "/data/every",
            "no object is in two kept frames in a row; keep more frames, evenly spaced and counted from 0");
    const char *column = json_string_value(json_object_get(source->labels, "object_column"));
    if (!column)
        return FAIL_FIELD(error, "/data/dataset", "no object is present in two frames in a row, so nothing moves");
    return FAIL_FIELD(error, "/data/columns/object",
                      "every track has one row: no value of column \"%.60s\" comes back in the next frame; pick the "
                      "column that names the track, not the detection",
                      column);
}

static bool check_varies(const Source *source, Error *error) {
    const Tracks *tracks = &source->tracks;
    for (int axis = 0; axis < tracks->dims; axis++) {
        size_t row = 1;
        while (row < tracks->row_count && tracks->positions[row * tracks->dims + axis] == tracks->positions[axis])
            row++;
        if (row == tracks->row_count)
            return FAIL_FIELD(error, "/data", "the coordinate \"%.60s\" is %g in every row used; leave it out",
                              labels_axis(source->labels, axis), tracks->positions[axis]);
    }
    return true;
}

static bool check_velocity_units(const Tracks *tracks, Error *error) {
    size_t dims = (size_t)tracks->dims;
    double product = 0, given_squares = 0, moved_squares = 0;
    for (size_t row = 0; tracks->velocities_given && row < tracks->row_count; row++) {
        if (tracks->next[row] == NO_ROW)
            continue;
        size_t now = row * dims, then = (size_t)tracks->next[row] * dims;
        double step[TRACKS_MAX_DIMS];
        box_offset(tracks->box, tracks->dims, tracks->positions + now, tracks->positions + then, step);
        for (size_t axis = 0; axis < dims; axis++) {
            double given = (tracks->velocities[now + axis] + tracks->velocities[then + axis]) / 2;
            double moved = step[axis] / tracks->dt;
            product += given * moved;
            given_squares += given * given;
            moved_squares += moved * moved;
        }
    }
    double ratio = sqrt(given_squares / moved_squares);
    if (product > FOLLOWING_CORRELATION * sqrt(given_squares * moved_squares) &&
        fmax(ratio, 1 / ratio) > WRONG_UNIT_FACTOR)
        return FAIL_FIELD(error, "/data",
                          "the velocities are %.3g times what the positions and times imply, with frames %g s apart; "
                          "they must be in the positions' unit per second, so correct the time step (data.time_scale, "
                          "or dt in an .npz) or leave them out",
                          ratio, tracks->dt);
    return true;
}

static bool check_crowding(const Tracks *tracks, Error *error) {
    size_t largest = tracks_largest_frame(tracks);
    return largest <= MAX_FRAME_OBJECTS ||
           FAIL_FIELD(error, "/data", "a frame holds %zu objects, and the limit is %d; cut the region into scenes",
                      largest, MAX_FRAME_OBJECTS);
}

static bool echo_dt(json_t *spec, double dt, Error *error) {
    double given = json_number_at(spec, "data.dt", dt);
    if (!isnormal(dt))
        return FAIL_FIELD(error, "/data", "frames come out %g seconds apart; use another unit of time", dt);
    if (!same_frame_step(given, dt))
        return FAIL_FIELD(error, "/data/dt",
                          "data.dt is %g, but the kept frames are %g seconds apart; leave it out, "
                          "and use data.time_scale or data.every to change the step",
                          given, dt);
    return json_set_at(spec, "data.dt", json_real(dt)) || FAIL_NO_MEMORY(error);
}

// The spec's box, which is the file's if it states one, or else the one that the jumps show.
static bool settle_box(Tracks *tracks, json_t *spec, Error *error) {
    double box[TRACKS_MAX_DIMS] = {0};
    bool given = spec_box(spec, box);
    if (!given && !periods_find(tracks, box))
        return FAIL_NO_MEMORY(error);
    tracks_set_box(tracks, box, NULL);
    return given || !box_is_periodic(box, tracks->dims) || json_set_at(spec, "data.box", box_json(box, tracks->dims)) ||
           FAIL_NO_MEMORY(error);
}

static double mean_size(const Tracks *tracks, const double *factors, Arena *scratch) {
    int32_t last_object = 0;
    for (size_t row = 0; row < tracks->row_count; row++)
        last_object = MAX(last_object, tracks->objects[row]);
    int32_t *counted_in = ARENA_NEW(scratch, int32_t, (size_t)last_object + 1); // its scene, from 1
    double sum = 0, objects = 0;
    for (const TrackFrame *frame = tracks->frames; counted_in && frame < tracks->frames + tracks->frame_count; frame++)
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
            if (counted_in[tracks->objects[row]] != frame->scene + 1) {
                counted_in[tracks->objects[row]] = frame->scene + 1;
                sum += fabs(factors[row]);
                objects++;
            }
    return sum / objects;
}

static const char *const SCALE_KEYS[] = {"response_scale", "strength_scale"};

static bool scale_factors(Source *source, const json_t *conventions, Arena *scratch, Error *error) {
    static const char *const POINTERS[] = {"/data/columns/response", "/data/columns/strength"};
    double *const columns[] = {source->tracks.responses, source->tracks.strengths};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!columns[i] && json_object_get(conventions, SCALE_KEYS[i]))
            return FAIL_FIELD(error, POINTERS[i],
                              "the job that init names was given each object's %s, so name its column here too",
                              strrchr(POINTERS[i], '/') + 1);
        if (!columns[i])
            continue;
        double scale = json_number_at(conventions, SCALE_KEYS[i], mean_size(&source->tracks, columns[i], scratch));
        if (scratch->failed)
            return FAIL_NO_MEMORY(error);
        if (!isnormal(scale))
            return FAIL_FIELD(error, POINTERS[i], "these factors have a mean size of %g; pick another column", scale);
        for (size_t row = 0; row < source->tracks.row_count; row++)
            columns[i][row] /= scale;
        if (json_object_set_new(source->labels, SCALE_KEYS[i], json_real(scale)) != 0)
            return FAIL_NO_MEMORY(error);
    }
    return true;
}

json_t *source_conventions(const Source *source) {
    return json_pack("{so sO* sO*}", "classes", source_classes(source), SCALE_KEYS[0],
                     json_object_get(source->labels, SCALE_KEYS[0]), SCALE_KEYS[1],
                     json_object_get(source->labels, SCALE_KEYS[1]));
}

// Drops the labels of classes that no row has any more.
static bool tidy_classes(Source *source, Error *error) {
    json_t *classes = source_classes(source);
    bool ok = classes ? source_set_classes(source, classes, error) : FAIL_NO_MEMORY(error);
    json_decref(classes);
    return ok;
}

static bool read_dataset(Source *source, const JobInput *input, size_t index, const Thinning *thinning, Error *error) {
    const JobDataset *dataset = spec_dataset(input->spec, input->datasets, index);
    source->labels = json_object();
    if (!source->labels)
        return FAIL_NO_MEMORY(error);
    bool read = dataset_is_table(dataset->summary) ? table_tracks_load(source, input->spec, dataset, thinning, error)
                                                   : npz_tracks_load(source, input->spec, dataset, thinning, error);
    return (read && check_linked(source, input->spec, error) && tidy_classes(source, error)) ||
           source_blame_dataset(input->spec, dataset, index, error);
}

static bool read_datasets(Source *source, const JobInput *input, const Thinning *thinning, Arena *arena, Error *error) {
    size_t count = spec_dataset_count(input->spec);
    if (count == 1)
        return read_dataset(source, input, 0, thinning, error);
    Source *parts = ARENA_NEW(arena, Source, count);
    bool ok = parts || FAIL_NO_MEMORY(error);
    for (size_t index = 0; ok && index < count; index++)
        ok = read_dataset(&parts[index], input, index, thinning, error);
    ok = ok && sources_merge(source, parts, input, error);
    for (size_t index = 0; parts && index < count; index++)
        source_free(&parts[index]);
    return ok;
}

static bool read_tracks(Source *source, const JobInput *input, const json_t *conventions, Team *team, Arena *arena,
                        Error *error) {
    Tracks *tracks = &source->tracks;
    Thinning thinning;
    Simulation simulation;
    if (!spec_thinning(input->spec, &thinning, arena))
        return FAIL_NO_MEMORY(error);
    if (spec_simulation(input->spec, &simulation)) {
        if (!simulate_tracks(tracks, &simulation, &thinning, spec_hides_classes(input->spec), team, error))
            return false;
        size_t frames = SYSTEM_TRAITS[simulation.system].frames;
        source->rows_read = tracks->row_count * frames / thinning_count(&thinning, frames);
        source->labels = json_object();
        return source->labels || FAIL_NO_MEMORY(error);
    }
    if (!read_datasets(source, input, &thinning, arena, error))
        return false;
    tracks_choose_clocks(tracks, source->dated);
    return check_varies(source, error) && check_crowding(tracks, error) && settle_box(tracks, input->spec, error) &&
           check_velocity_units(tracks, error) && scale_factors(source, conventions, arena, error);
}

static bool split_tracks(Source *source, const json_t *spec, Error *error) {
    double sizes[PART_COUNT];
    bool by_scene;
    spec_split(spec, sizes);
    if (!tracks_split(&source->tracks, sizes, &by_scene, error))
        return FAIL_AT(error, "/data/split");
    source->split = by_scene ? SPLIT_BY_SCENE : SPLIT_BY_TIME;
    if (sizes[PART_TRAIN] == 0) {
        source->split = sizes[PART_TEST] == 1 && sizes[PART_VALIDATION] == 0 ? SPLIT_NONE : source->split;
    } else if (!by_scene && json_equals_at(spec, "model.field", "varying")) {
        tracks_split_in_stretches(&source->tracks, sizes, (int)json_number_at(spec, "evaluate.predict", 1));
        source->split = SPLIT_IN_STRETCHES;
    }
    return true;
}

static bool settle_classes(Source *source, const JobInput *input, const json_t *conventions, Error *error) {
    json_t *trained = json_object_get(conventions, "classes");
    if (json_array_size(trained) > 0 && source->tracks.class_count > 0)
        return source_set_classes(source, trained, error) || FAIL_AT(error, "/init/job");
    if (input->datasets.count == 0 || spec_only_scores(input->spec)) // a simulator's classes are known beforehand
        return true;
    source->rows_reclassed = tracks_keep_trained_classes(&source->tracks);
    return tidy_classes(source, error);
}

bool source_load(Source *source, const JobInput *input, const json_t *conventions, Team *team, Error *error) {
    *source = (Source){0};
    Arena arena = {0};
    bool read = read_tracks(source, input, conventions, team, &arena, error);
    arena_free(&arena);
    return read && echo_dt(input->spec, source->tracks.dt, error) && split_tracks(source, input->spec, error) &&
           settle_classes(source, input, conventions, error);
}

void source_free(Source *source) {
    tracks_free(&source->tracks);
    json_decref(source->labels);
}
