#include "api/aether/source.h"

#include "api/aether/labels.h"
#include "api/formats/dataset.h"
#include "api/spec/json.h"
#include "core/aether/data/vectors.h"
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
    for (size_t row = 0; tracks->velocities_given && row < tracks->row_count; row++)
        for (size_t axis = 0; tracks->next[row] != NO_ROW && axis < dims; axis++) {
            size_t now = row * dims + axis, then = (size_t)tracks->next[row] * dims + axis;
            double given = (tracks->velocities[now] + tracks->velocities[then]) / 2;
            double moved = (tracks->positions[then] - tracks->positions[now]) / tracks->dt;
            product += given * moved;
            given_squares += given * given;
            moved_squares += moved * moved;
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

static bool read_tracks(Source *source, const JobInput *input, Team *team, Arena *arena, Error *error) {
    Thinning thinning;
    Simulation simulation;
    if (!source->labels || !spec_thinning(input->spec, &thinning, arena))
        return FAIL_NO_MEMORY(error);
    if (spec_simulation(input->spec, &simulation)) {
        source->rows_read = simulation.scenes * SIMULATE_FRAMES * simulation.objects;
        return simulate_tracks(&source->tracks, &simulation, &thinning, spec_hides_classes(input->spec), team, error);
    }
    bool read = !dataset_is_table(input->datasets.items->summary) ? npz_tracks_load(source, input, &thinning, error)
                                                                  : table_tracks_load(source, input, &thinning, error);
    return read && check_linked(source, input->spec, error) && check_varies(source, error) &&
           check_crowding(&source->tracks, error) && check_velocity_units(&source->tracks, error);
}

// Named classes go by their rank among those that are left, or by their values if these are all numbers.
static bool rename_classes(Source *source) {
    Tracks *tracks = &source->tracks;
    const json_t *names = json_object_get(source->labels, "classes");
    json_t *kept = json_array();
    bool ok = kept;
    tracks->classes_numeric = true;
    for (int index = 0; ok && index < tracks->class_count; index++) {
        json_t *name = json_array_get(names, (size_t)tracks->class_values[index]);
        ok = json_array_append(kept, name) == 0;
        tracks->classes_numeric &= json_is_number(name);
    }
    for (int index = 0; index < tracks->class_count; index++)
        tracks->class_values[index] =
            tracks->classes_numeric ? json_number_value(json_array_get(kept, (size_t)index)) : index;
    ok = ok && (tracks->classes_numeric ? json_object_del(source->labels, "classes")
                                        : json_object_set(source->labels, "classes", kept)) == 0;
    json_decref(kept);
    return ok;
}

static bool split_tracks(Source *source, const JobInput *input, Error *error) {
    double split[PART_COUNT];
    spec_split(input->spec, split);
    if (!tracks_split(&source->tracks, split, &source->split_by_scene, error))
        return FAIL_AT(error, "/data/split");
    if (input->datasets.count > 0) // a simulator's classes are known beforehand
        source->rows_reclassed = tracks_keep_trained_classes(&source->tracks);
    return !json_object_get(source->labels, "classes") || rename_classes(source) || FAIL_NO_MEMORY(error);
}

bool source_load(Source *source, const JobInput *input, Team *team, Error *error) {
    *source = (Source){.labels = json_object()};
    Arena arena = {0};
    bool read = read_tracks(source, input, team, &arena, error);
    arena_free(&arena);
    return read && echo_dt(input->spec, source->tracks.dt, error) && split_tracks(source, input, error);
}

void source_free(Source *source) {
    tracks_free(&source->tracks);
    json_decref(source->labels);
}

Horizon horizon_or_default(Horizon horizon) {
    return (Horizon){horizon.observe == AUTO ? DEFAULT_OBSERVE : horizon.observe,
                     horizon.predict == AUTO ? DEFAULT_PREDICT : horizon.predict};
}

static bool horizon_fits(const Tracks *tracks, Horizon horizon) {
    return longest_forecast(tracks, PART_TEST, horizon.observe, horizon.predict) == horizon.predict;
}

static bool refuse_horizon(const Tracks *tracks, Horizon wanted, Error *error) {
    int observe = wanted.observe;
    while (observe > 0 && !horizon_fits(tracks, (Horizon){observe, 1}))
        observe--;
    if (observe == 0)
        return FAIL_FIELD(error, "/data/split",
                          "no track in the test part is long enough to forecast even one frame, "
                          "which takes %s; enlarge the test part, or thin the frames less",
                          tracks->velocities_given ? "two in a row" : "three in a row, or two with velocities");
    return FAIL_FIELD(error, "/evaluate",
                      "no track in the test part is long enough to observe %d frames and predict "
                      "%d; the longest horizon that fits is observe %d, predict %d",
                      wanted.observe, wanted.predict, observe,
                      longest_forecast(tracks, PART_TEST, observe, wanted.predict));
}

bool source_fit_horizon(const Tracks *tracks, Horizon *horizon, Error *error) {
    const int usual = DEFAULT_OBSERVE + DEFAULT_PREDICT, fewest = tracks->velocities_given ? 1 : 2;
    for (int frames = usual; frames > fewest; frames--) {
        int observe = MAX(frames * DEFAULT_OBSERVE / usual, fewest);
        Horizon tried = {horizon->observe == AUTO ? observe : horizon->observe,
                         horizon->predict == AUTO ? frames - observe : horizon->predict};
        if (horizon_fits(tracks, tried)) {
            // Where it is the test part that is short, the tracks may reach back further.
            while (horizon->observe == AUTO && tried.observe < DEFAULT_OBSERVE &&
                   horizon_fits(tracks, (Horizon){tried.observe + 1, tried.predict}))
                tried.observe++;
            *horizon = tried;
            return true;
        }
        if (horizon->observe != AUTO && horizon->predict != AUTO)
            break;
    }
    return refuse_horizon(tracks, horizon_or_default(*horizon), error);
}
