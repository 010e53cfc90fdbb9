#include "core/aether/baselines.h"

#include <lapacke.h>
#include <string.h>

#include "core/aether/vectors.h"
#include "core/base/numbers.h"

enum { MAX_LAGS = 12, MAX_FITTED_TRACKS = 50000 };
static const double RIDGE = 1e-9; // as a share of the velocities' sum of squares

static void recent_velocities(const Tracks *tracks, int32_t row, int lags, const double **velocities) {
    for (int lag = 0; lag < lags; lag++, row = tracks->previous[row])
        velocities[lag] = tracks->velocities + (size_t)row * tracks->dims;
}

// Adds one track to the normal equations: gram [lags][lags], and moments shaped like the weights.
static void add_track(const Baselines *baselines, const Tracks *tracks, int32_t row, double *gram, double *moments) {
    int dims = tracks->dims, lags = baselines->lags;
    const double *recent[MAX_LAGS], *start = tracks->positions + (size_t)row * dims;
    recent_velocities(tracks, row, lags, recent);
    for (int i = 0; i < lags; i++)
        for (int j = 0; j < lags; j++)
            gram[i * lags + j] += vector_dot(recent[i], recent[j], dims);
    for (int step = 0; step < baselines->predict; step++, moments += 2 * lags) {
        row = tracks->next[row];
        double moved[TRACKS_MAX_DIMS];
        for (int axis = 0; axis < dims; axis++)
            moved[axis] = tracks->positions[(size_t)row * dims + axis] - start[axis];
        for (int lag = 0; lag < lags; lag++) {
            moments[lag] += vector_dot(recent[lag], moved, dims);
            moments[lags + lag] += vector_dot(recent[lag], tracks->velocities + (size_t)row * dims, dims);
        }
    }
}

// With nothing to fit to, the linear baseline is constant velocity.
static void fit_linear(Baselines *baselines, const Tracks *tracks, const Windows *windows) {
    int lags = baselines->lags;
    double gram[MAX_LAGS * MAX_LAGS] = {0}, *weights = baselines->weights[BASELINE_LINEAR];
    for (size_t window = 0; window < windows->count; window++) {
        const TrackFrame *frame = &tracks->frames[windows->origins[window]];
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
            if (window_scores(tracks, windows->horizon, row))
                add_track(baselines, tracks, row, gram, weights);
    }
    double ridge = RIDGE * gram[0];
    for (int lag = 0; lag < lags; lag++)
        gram[lag * lags + lag] += ridge;
    if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'U', lags, 2 * baselines->predict, gram, lags, weights, lags) != 0)
        memcpy(weights, baselines->weights[BASELINE_CONSTANT_VELOCITY], sizeof(double) * 2 * baselines->predict * lags);
}

// The most frames, up to the horizon's, that some training track has before a whole forecast. A short training part
// would otherwise leave the linear baseline unfitted, and easy to beat.
static int observable_frames(const Tracks *tracks, Horizon horizon) {
    int observe = MIN(horizon.observe, MAX_LAGS + 1);
    while (observe > 1 && longest_forecast(tracks, PART_TRAIN, observe, horizon.predict) < horizon.predict)
        observe--;
    return observe;
}

bool baselines_fit(Baselines *baselines, const Tracks *tracks, Horizon horizon, Arena *arena) {
    horizon.observe = observable_frames(tracks, horizon);
    int lags = CLAMP(horizon.observe - !tracks->velocities_given, 1, MAX_LAGS);
    *baselines = (Baselines){.lags = lags, .predict = horizon.predict};
    for (int kind = 0; kind < BASELINE_COUNT; kind++)
        baselines->weights[kind] = ARENA_NEW(arena, double, (size_t)horizon.predict * 2 * lags);
    Windows windows;
    if (!windows_find(&windows, tracks, PART_TRAIN, horizon, arena) || arena->failed)
        return false;
    for (int step = 0; step < horizon.predict; step++) {
        double *weights = baselines->weights[BASELINE_CONSTANT_VELOCITY] + step * 2 * lags;
        weights[0] = (step + 1) * tracks->dt;
        weights[lags] = 1;
    }
    windows_thin_to_rows(&windows, tracks, MAX_FITTED_TRACKS);
    fit_linear(baselines, tracks, &windows);
    return true;
}

void baselines_forecast(const Baselines *baselines, BaselineKind kind, const Tracks *tracks, int32_t row, size_t stride,
                        double *positions, double *velocities) {
    int dims = tracks->dims, lags = baselines->lags, used = kind == BASELINE_LINEAR ? lags : 1;
    const double *recent[MAX_LAGS], *weights = baselines->weights[kind];
    recent_velocities(tracks, row, used, recent);
    for (int step = 0; step < baselines->predict; step++, weights += 2 * lags)
        for (int axis = 0; axis < dims; axis++) {
            double moved = 0, velocity = 0;
            for (int lag = 0; lag < used; lag++) {
                moved += weights[lag] * recent[lag][axis];
                velocity += weights[lags + lag] * recent[lag][axis];
            }
            positions[step * stride + axis] = tracks->positions[(size_t)row * dims + axis] + moved;
            velocities[step * stride + axis] = velocity;
        }
}
