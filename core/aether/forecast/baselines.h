// The simple forecasts that a model has to beat. Each is a weighted sum of an object's own recent velocities.
#pragma once

#include "core/aether/model/scales.h"

enum { MAX_LAGS = 12 };

typedef enum { BASELINE_CONSTANT_VELOCITY, BASELINE_STILL, BASELINE_LINEAR, BASELINE_COUNT } BaselineKind;

typedef struct {
    int lags; // velocities used, the latest first
    // [predict][2][lags]: at each step, the weights of the displacement and then of the velocity
    double *weights[BASELINE_COUNT];
    int predict;
} Baselines;

// Fits the linear one to the learning_part by least squares. False without memory.
bool baselines_fit(Baselines *baselines, const Tracks *tracks, Horizon horizon, Arena *arena);

// Forecasts a scored row. Sets a position and a velocity for each step, `stride` numbers apart.
void baselines_forecast(const Baselines *baselines, BaselineKind kind, const Tracks *tracks, int32_t row, size_t stride,
                        double *positions, double *velocities);
