#include "core/aether/train/starting_weights.h"

#include <math.h>

#include "core/aether/model/start.h"
#include "core/aether/train/observation.h"
#include "core/aether/train/ripples.h"
#include "core/base/numbers.h"

enum { WEIGHTS_STREAM = 0 };

#define PEAK_RADIUS 0.1f           // peaks closer than this are one
#define NARROWEST_LOG_CORE (-1.0f) // of the sources that share a dynamic field's centre
#define WIDEST_LOG_CORE 2.0f

// The places of the strongest accelerations that no neighbour explains, at most one to a neighbourhood.
typedef struct {
    int count, weakest;
    Quad places[SOURCES_MAX];
    double heights[SOURCES_MAX];
} Peaks;

static void peaks_offer(Peaks *peaks, Quad place, double height) {
    if (height <= peaks->heights[peaks->weakest])
        return;
    int slot = peaks->weakest;
    for (int k = 0; k < peaks->count; k++) {
        const Quad offset = place - peaks->places[k];
        if (peaks->heights[k] > 0 && quad_dot(offset, offset) < PEAK_RADIUS * PEAK_RADIUS) {
            if (peaks->heights[k] >= height)
                return;
            peaks->heights[slot = k] = 0;
        }
    }
    peaks->places[slot] = place;
    peaks->heights[slot] = height;
    for (int k = 0; k < peaks->count; k++)
        peaks->weakest = peaks->heights[k] < peaks->heights[peaks->weakest] ? k : peaks->weakest;
}

static void find_peaks(Peaks *peaks, const Model *model, const Tracks *tracks, const NearestOther *nearest) {
    for (size_t f = 0; f < tracks->frame_count; f++) {
        bool measured = false;
        for (int32_t i = 0; tracks->frames[f].part == PART_TRAIN && i < tracks->frames[f].row_count; i++) {
            Observation seen;
            if (!observation_at(tracks, tracks->frames[f].first_row + i, &seen))
                continue;
            const double size = vector_norm(seen.acceleration, tracks->dims);
            if (size <= peaks->heights[peaks->weakest])
                continue;
            if (!measured)
                nearest_other_measure(nearest, tracks, f, &model->scales);
            measured = true;
            peaks_offer(peaks, units_position(&model->units, seen.position),
                        size * nearest_other_room(nearest, i, &model->scales));
        }
    }
}

static bool place_sources(Model *model, const Tracks *tracks, size_t largest_frame, Random *random) {
    const Field *field = &model->field;
    float *table = model->parameters.values + field->sources;
    Peaks peaks = {.count = field->source_count};
    for (int k = 0; k < peaks.count; k++)
        for (int d = 0; d < field->dims; d++)
            peaks.places[k][d] = (float)random_normal(random);
    Arena arena = {0};
    const NearestOther nearest = nearest_other_create(largest_frame, &arena);
    const bool allocated = !arena.failed;
    if (allocated)
        find_peaks(&peaks, model, tracks, &nearest);
    arena_free(&arena);
    for (int k = 0; k < peaks.count; k++)
        for (int d = 0; d < field->dims; d++)
            table[(SOURCE_X + d) * peaks.count + k] = peaks.places[k][d];
    return allocated;
}

static void nest_sources(Model *model) {
    const int count = model->field.source_count;
    float *log_cores = model->parameters.values + model->field.sources + SOURCE_LOG_CORE * count;
    for (int k = 0; k < count; k++)
        log_cores[k] = NARROWEST_LOG_CORE + (WIDEST_LOG_CORE - NARROWEST_LOG_CORE) * (float)k / (float)count;
}

bool starting_weights_draw(Model *model, const Tracks *tracks, size_t largest_frame, uint64_t seed) {
    Parameters *parameters = &model->parameters;
    Random random = random_seeded(seed, WEIGHTS_STREAM);
    parameters_initialize(parameters, &random);
    field_initialize(&model->field, &model->scales, model->class_numbers, parameters, &random);
    start_initialize(model);
    const Field *field = &model->field;
    bool allocated = true;
    if (field->dynamic)
        nest_sources(model);
    else if (field->physical)
        allocated = (field->source_count == 0 || place_sources(model, tracks, largest_frame, &random)) &&
                    ripples_find(model, tracks, &random);
    parameters_refresh(parameters, NULL);
    return allocated;
}
