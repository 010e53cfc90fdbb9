// A model of a design's noise, and the filter that makes such noise white.
#pragma once

#include "core/pinn/noise/design.h"

// A row's noise is level * shape * (white + slow), where white has variance 1, slow is an Ornstein-Uhlenbeck process,
// and shape^2 = floor^power + (|signal| / its peak)^power.
typedef struct {
    int power; // 0 for noise that does not grow
    double floor;
    double slow_variance; // 0 for none
    double slow_time;
} SensorNoise;

typedef struct {
    SensorNoise *sensors;
    double *levels; // [series], in units of the series' scale
    bool **aside;   // [series][rows], which count for nothing
    bool pooled;    // all levels are one
    bool forced;
    double forces[KALMAN_MAX_SIZE]; // the variance that each adds to its state in unit time, over levels[0]^2
} NoiseModel;

// White noise at level 1. False without memory.
bool noise_model_init(NoiseModel *model, const Design *design, Arena *arena);
void noise_model_assign(NoiseModel *model, const NoiseModel *from, const Design *design);

// The standard deviation of each row's white part at level 1; infinite for a row set aside. deviations: [rows].
void noise_deviations(const Design *design, const NoiseModel *model, int series, double *deviations);

// A series' rows after whitening, for level 1.
typedef struct {
    double *gram; // [width][width], over the series' own columns
    double log_determinant;
    size_t rows;
    double *innovations; // [rows of the series]: each whitened row times `combination`; NAN if set aside. Or NULL.
    const double *combination;
} Whitened;

// Under a force, the series of a run can only be whitened together, and their levels' ratios are built in.
// whitened: [series]. With a `sensor` other than -1, the rest may be left as they are. False without memory.
bool noise_whiten(const Design *design, const NoiseModel *model, int sensor, Whitened *whitened);

// How far each residual lies from what the series' other rows predict, in standard deviations. This leaves out any
// force, and judges rows set aside too. residuals, surprises: [rows]. False without memory.
bool noise_surprises(const Design *design, const NoiseModel *model, int series, const double *residuals,
                     double *surprises);
