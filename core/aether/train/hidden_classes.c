#include "core/aether/train/hidden_classes.h"

#include <math.h>
#include <string.h>

#include "core/aether/quad.h"
#include "core/aether/train/observation.h"
#include "core/base/numbers.h"

enum { TRIAL_SAMPLES = 200000, SAMPLES_PER_CELL = 20, LEAST_TRACKS = 20, LEAST_TRACK_LENGTH = 4 };

#define MAP_REACH 3.0   // the map spans this many units of length each way; its edge cells take what is beyond
#define CLEAR_RATIO 1.6 // two kinds must agree with their map this much better than one
#define CLEAR_MARGIN 0.01
#define SEED_PUSH 1e-6f // faint enough to stay linear while it spreads
#define GROWTH_ROUNDS 20
#define FIRST_GAIN 2.0f
#define GAIN_GROWTH 1.2f
#define FAINT_SHARE 0.1
#define PRIOR_COUNT 2 // a cell's direction is trusted once it holds about this many samples

typedef struct {
    float direction[TRACKS_MAX_DIMS], heading[TRACKS_MAX_DIMS]; // of the acceleration and the velocity
    int32_t cell;
} Sample;

typedef struct {
    int32_t first_row, first_sample, sample_count;
    float sign; // from -1 to 1, as far as it is sure
} Track;

// The mean signed direction by place, and its linear dependence on heading, which is how a magnetic field shows.
typedef struct {
    int dims, side;
    size_t track_count, sample_count, cell_count;
    Track *tracks;
    Sample *samples;
    float *rooms;                // [rows] see nearest_other_room
    Quad *cells;                 // sums of directions, then their count
    Quad turns[TRACKS_MAX_DIMS]; // sums of directions times each component of the heading
} Map;

// Its direction, fading out below the length `faint`.
static void set_unit(float *unit, const double *vector, int dims, double faint) {
    const double length = fmax(vector_norm(vector, dims), faint);
    for (int d = 0; d < dims; d++)
        unit[d] = (float)(vector[d] / length);
}

static void add_sample(Map *map, const Observation *seen, float room, const Scales *scales) {
    Sample *sample = &map->samples[map->sample_count++];
    set_unit(sample->direction, seen->acceleration, map->dims, FAINT_SHARE * scales->acceleration);
    set_unit(sample->heading, seen->velocity, map->dims, FAINT_SHARE * scales->speed);
    for (int d = 0; d < map->dims; d++) {
        sample->direction[d] *= room;
        const double place = ((seen->position[d] - scales->centre[d]) / scales->length / MAP_REACH + 1) / 2;
        sample->cell = sample->cell * map->side + (int)CLAMP(place * map->side, 0, map->side - 1);
    }
    map->cells[sample->cell][3]++;
}

static void add_track(Map *map, const Tracks *tracks, const Scales *scales, size_t frame, int32_t row, size_t most) {
    Track track = {row, (int32_t)map->sample_count};
    for (; row != NO_ROW && tracks->frames[frame].part == PART_TRAIN && map->sample_count < most; frame++) {
        Observation seen;
        if (observation_at(tracks, row, &seen))
            add_sample(map, &seen, map->rooms[row], scales);
        row = tracks->next[row];
    }
    track.sample_count = (int32_t)map->sample_count - track.first_sample;
    if (track.sample_count > 0)
        map->tracks[map->track_count++] = track;
}

static float *measure_rooms(const Tracks *tracks, const Scales *scales, Arena *arena) {
    float *rooms = ARENA_NEW(arena, float, tracks->row_count);
    const NearestOther nearest = nearest_other_create(tracks_largest_frame(tracks), arena);
    for (size_t f = 0; !arena->failed && f < tracks->frame_count; f++) {
        if (tracks->frames[f].part != PART_TRAIN)
            continue;
        nearest_other_measure(&nearest, tracks, f, scales);
        for (int32_t i = 0; i < tracks->frames[f].row_count; i++)
            rooms[tracks->frames[f].first_row + i] = (float)nearest_other_room(&nearest, i, scales);
    }
    return rooms;
}

// An empty map, with the training tracks that make up the first `most` samples. False without memory.
static bool map_create(Map *map, const Tracks *tracks, const Scales *scales, size_t most, Arena *arena) {
    const double side = 2 * pow((double)most / SAMPLES_PER_CELL, 1.0 / tracks->dims);
    *map = (Map){.dims = tracks->dims, .side = (int)CLAMP(side, 4, tracks->dims == 2 ? 128 : 48)};
    map->cell_count = (size_t)pow(map->side, map->dims);
    map->cells = ARENA_NEW(arena, Quad, map->cell_count);
    map->samples = ARENA_NEW(arena, Sample, most);
    map->rooms = measure_rooms(tracks, scales, arena);
    map->tracks = ARENA_NEW(arena, Track, most);
    if (arena->failed)
        return false;
    for (size_t f = 0; f < tracks->frame_count && map->sample_count < most; f++)
        for (int32_t i = 0, row = tracks->frames[f].first_row; i < tracks->frames[f].row_count; i++, row++)
            if (tracks->previous[row] == NO_ROW)
                add_track(map, tracks, scales, f, row, most);
    return true;
}

static void set_sign(Map *map, Track *track, float sign) {
    for (int32_t i = 0; i < track->sample_count; i++) {
        const Sample *sample = &map->samples[track->first_sample + i];
        const Quad direction = (sign - track->sign) * quad_load(sample->direction, TRACKS_MAX_DIMS);
        map->cells[sample->cell] += direction;
        for (int d = 0; d < TRACKS_MAX_DIMS; d++)
            map->turns[d] += direction * sample->heading[d];
    }
    track->sign = sign;
}

// The sum of cosines, more or less, between the accelerations of some samples and the map.
static float agreement(const Map *map, int32_t first, int32_t count) {
    const float turn_weight = (float)map->dims / (float)map->sample_count;
    float sum = 0;
    for (const Sample *sample = map->samples + first; sample < map->samples + first + count; sample++) {
        Quad expected = map->cells[sample->cell] / (map->cells[sample->cell][3] + PRIOR_COUNT);
        for (int d = 0; d < TRACKS_MAX_DIMS; d++)
            expected += map->turns[d] * (turn_weight * sample->heading[d]);
        sum += quad_dot(expected, quad_load(sample->direction, TRACKS_MAX_DIMS));
    }
    return sum;
}

// Gives each track `gain` times its mean agreement with the others as its sign.
static void sweep(Map *map, float gain) {
    for (Track *track = map->tracks; track < map->tracks + map->track_count; track++) {
        set_sign(map, track, 0);
        const float sign = gain * agreement(map, track->first_sample, track->sample_count) / (float)track->sample_count;
        set_sign(map, track, CLAMP(sign, -1, 1));
    }
}

// How well both halves of a track agree with the other tracks, on average. With `two_kinds` they may also both
// disagree. Any one stretch would do the one or the other by chance.
static double held_out_agreement(Map *map, bool two_kinds) {
    double total = 0;
    for (Track *track = map->tracks; track < map->tracks + map->track_count; track++) {
        const float sign = track->sign;
        const int32_t half = track->sample_count / 2;
        set_sign(map, track, 0);
        const float early = agreement(map, track->first_sample, half);
        const float late = agreement(map, track->first_sample + half, track->sample_count - half);
        const bool consistent = two_kinds ? early * late > 0 : early > 0 && late > 0;
        total += (consistent ? 2 : -2) * fminf(fabsf(early), fabsf(late));
        set_sign(map, track, sign);
    }
    return total / (double)map->sample_count;
}

// Starts from a faint push in the busiest cell.
static void grow(Map *map) {
    Quad *busiest = map->cells;
    for (Quad *cell = map->cells; cell < map->cells + map->cell_count; cell++) {
        *cell *= (Quad){0, 0, 0, 1};
        busiest = (*cell)[3] > (*busiest)[3] ? cell : busiest;
    }
    memset(map->turns, 0, sizeof map->turns);
    for (size_t i = 0; i < map->track_count; i++)
        map->tracks[i].sign = 0;
    (*busiest)[0] = SEED_PUSH * (*busiest)[3];
    for (int round = 0; round < GROWTH_ROUNDS; round++)
        sweep(map, FIRST_GAIN * powf(GAIN_GROWTH, (float)round));
}

bool hidden_classes_found(const Tracks *tracks, const Scales *scales, Arena *arena) {
    Map map;
    if (!map_create(&map, tracks, scales, (size_t)fmin(scales->samples, TRIAL_SAMPLES), arena) ||
        map.track_count < LEAST_TRACKS || map.sample_count < LEAST_TRACK_LENGTH * map.track_count)
        return false;
    for (size_t i = 0; i < map.track_count; i++)
        set_sign(&map, &map.tracks[i], 1);
    const double as_one = held_out_agreement(&map, false);
    grow(&map);
    const double as_two = held_out_agreement(&map, true);
    return as_two > CLEAR_RATIO * as_one + CLEAR_MARGIN;
}

bool hidden_classes_label(const Tracks *tracks, const Scales *scales, uint8_t *classes) {
    Arena arena = {0};
    Map map;
    size_t rows = 0; // not scales->samples: the scales may be those of another job's model
    for (size_t f = 0; f < tracks->frame_count; f++)
        rows += tracks->frames[f].part == PART_TRAIN ? tracks->frames[f].row_count : 0;
    const bool created = map_create(&map, tracks, scales, rows, &arena);
    if (created && map.track_count > 0)
        grow(&map);
    for (size_t i = 0; created && i < map.track_count; i++)
        for (int32_t row = map.tracks[i].first_row; row != NO_ROW; row = tracks->next[row])
            classes[row] = map.tracks[i].sign > 0;
    arena_free(&arena);
    return created;
}
