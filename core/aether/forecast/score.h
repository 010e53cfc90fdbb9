// Scores a model's forecasts beside the baselines', in the data's units.
#pragma once

#include "core/aether/forecast/baselines.h"
#include "core/base/team.h"

// Every test window, or an even sample of them that observes and forecasts about this many positions in all.
enum { MOST_SCORED_POSITIONS = 400000 };

// False without memory.
bool scored_windows_find(Windows *windows, const Tracks *tracks, Horizon horizon, Arena *arena);

// Forecasts every row of frame `origin`. Sets positions and velocities [predict][rows][dims]. False without memory.
typedef struct {
    bool (*forecast)(void *context, int member, size_t origin, double *positions, double *velocities);
    void *context;
    bool positions_only; // it does not forecast velocities, so nobody's are scored
} Forecaster;

// Squared errors are means over coordinates. The lists are [predict], each step alone.
typedef struct {
    double *mse_by_step, *median_se_by_step; // of positions and velocities
    double *position_mse_by_step, *distance_by_step;
    double position_mse, median_se; // over all steps
    double ade, fde;                // the mean distance over all steps, and at the last
} Score;

typedef struct {
    Score model, baselines[BASELINE_COUNT];
    BaselineKind best; // by ADE
    double margin;     // how far chance could move the model's lead over it; infinite with too few independent tracks
} Scores;

// The windows are not empty. The lists go in `arena`. The same bits on any team.
bool scores_measure(Scores *scores, const Tracks *tracks, const Windows *windows, const Forecaster *forecaster,
                    Team *team, Arena *arena, Error *error);

// An upper estimate of what that takes, the forecaster aside.
size_t scores_memory(Horizon horizon, int dims, size_t rows, size_t largest_frame, int threads);

static inline bool scores_model_wins(const Scores *scores) {
    return scores->model.ade < scores->baselines[scores->best].ade - scores->margin;
}
