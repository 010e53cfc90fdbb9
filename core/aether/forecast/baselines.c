#include "core/aether/forecast/baselines.h"

#include <lapacke.h>
#include <string.h>

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { PLENTY_OF_TRACKS = 2000, MAX_FITTED_TRACKS = 50000 };
static const double RIDGE = 1e-9; // as a share of the velocities' sum of squares

static void recent_velocities(const Tracks *tracks, int32_t row, int lags, const double **velocities) {
    for (int lag = 0; lag < lags; lag++, row = tracks->previous[row])
        velocities[lag] = tracks->velocities + (size_t)row * tracks->dims;
}

// Adds up to `steps` of one track to each step's normal equations: grams [predict][lags][lags], and moments shaped
// like the weights.
static void add_track(const Baselines *baselines, const Tracks *tracks, int32_t row, int steps, double *grams,
                      double *moments) {
    int dims = tracks->dims, lags = baselines->lags;
    const double *recent[MAX_LAGS], *start = tracks->positions + (size_t)row * dims;
    double gram[MAX_LAGS * MAX_LAGS], position[TRACKS_MAX_DIMS];
    memcpy(position, start, dims * sizeof *start);
    recent_velocities(tracks, row, lags, recent);
    for (int i = 0; i < lags * lags; i++)
        gram[i] = vector_dot(recent[i / lags], recent[i % lags], dims);
    for (int step = 0; step < steps && tracks->next[row] != NO_ROW; step++, moments += 2 * lags) {
        row = tracks->next[row];
        for (int i = 0; i < lags * lags; i++)
            *grams++ += gram[i];
        double moved[TRACKS_MAX_DIMS];
        tracks_follow_position(tracks, row, position);
        for (int axis = 0; axis < dims; axis++)
            moved[axis] = position[axis] - start[axis];
        for (int lag = 0; lag < lags; lag++) {
            moments[lag] += vector_dot(recent[lag], moved, dims);
            moments[lags + lag] += vector_dot(recent[lag], tracks->velocities + (size_t)row * dims, dims);
        }
    }
}

// At a step with nothing to fit to, the linear baseline is constant velocity.
static void fit_linear(Baselines *baselines, const Tracks *tracks, Part part, const Windows *windows, double *grams) {
    int lags = baselines->lags;
    for (const int32_t *origin = windows->origins; origin < windows->origins + windows->count; origin++) {
        const TrackFrame *frame = &tracks->frames[*origin];
        int steps = tracks_frames_ahead(tracks, (size_t)*origin, part, baselines->predict);
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
            if (window_scores(tracks, windows->horizon, row))
                add_track(baselines, tracks, row, steps, grams, baselines->weights[BASELINE_LINEAR]);
    }
    for (int step = 0; step < baselines->predict; step++) {
        double *gram = grams + step * lags * lags, *weights = baselines->weights[BASELINE_LINEAR] + step * 2 * lags;
        double ridge = RIDGE * gram[0];
        for (int lag = 0; lag < lags; lag++)
            gram[lag * lags + lag] += ridge;
        if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'U', lags, 2, gram, lags, weights, lags) != 0)
            memcpy(weights, baselines->weights[BASELINE_CONSTANT_VELOCITY] + step * 2 * lags,
                   sizeof(double) * 2 * lags);
    }
}

// Where whole forecasts are scarce, the few long tracks are not typical, so those that end sooner count too.
static bool find_examples(Windows *windows, const Tracks *tracks, Part part, Horizon horizon, Arena *arena) {
    if (!windows_find(windows, tracks, part, horizon, arena))
        return false;
    size_t whole = 0;
    for (size_t i = 0; i < windows->count && whole < PLENTY_OF_TRACKS; i++)
        whole += window_scored_count(tracks, horizon, (size_t)windows->origins[i]);
    if (whole < PLENTY_OF_TRACKS && !windows_find(windows, tracks, part, (Horizon){horizon.observe, 1}, arena))
        return false;
    windows_thin_to_rows(windows, tracks, MAX_FITTED_TRACKS);
    return true;
}

// The most frames, up to the horizon's, that some training track has before a whole forecast. A short training part
// would otherwise leave the linear baseline unfitted, and easy to beat.
static int observable_frames(const Tracks *tracks, Part part, Horizon horizon) {
    int observe = horizon.observe;
    while (observe > 1 && longest_forecast(tracks, part, observe, horizon.predict) < horizon.predict)
        observe = MIN(observe - 1, MAX_LAGS + 1);
    return observe;
}

bool baselines_fit(Baselines *baselines, const Tracks *tracks, Horizon horizon, Arena *arena) {
    const Part part = learning_part(tracks);
    horizon.observe = observable_frames(tracks, part, horizon);
    int lags = CLAMP(horizon.observe - !tracks->velocities_given, 1, MAX_LAGS);
    *baselines = (Baselines){.lags = lags, .predict = horizon.predict};
    for (int kind = 0; kind < BASELINE_COUNT; kind++)
        baselines->weights[kind] = ARENA_NEW(arena, double, (size_t)horizon.predict * 2 * lags);
    Windows windows;
    double *grams = ARENA_NEW(arena, double, (size_t)horizon.predict *lags *lags);
    if (!find_examples(&windows, tracks, part, horizon, arena) || arena->failed)
        return false;
    for (int step = 0; step < horizon.predict; step++) {
        double *weights = baselines->weights[BASELINE_CONSTANT_VELOCITY] + step * 2 * lags;
        weights[0] = (step + 1) * tracks->dt;
        weights[lags] = 1;
    }
    fit_linear(baselines, tracks, part, &windows, grams);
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
