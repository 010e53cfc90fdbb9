// A fit, linearised about its curve, as plain arrays: residual = columns * change + noise.
#pragma once

#include "core/pinn/noise/kalman.h"
#include "core/pinn/windows/work.h"

typedef struct {
    int run;
    int sensor; // series with one sensor share the shape of their noise, as those do that measure the same in several
                // runs
    size_t rows;
    size_t passed_over;   // after each row that counts toward the likelihood
    const double *times;  // ascending
    const double *sigmas; // as stated for each row, or NULL
    double scale;         // the series' size; unused with `sigmas`
    double *signal;       // the fitted values
    double *columns;      // [rows][design_series_width], the residual last
    // In a large system most columns may be zero for a series. It then holds only these of its run's, the residual too.
    int support_count;
    const int *support; // or NULL for all
} DesignSeries;

// A row holds the run's own columns (its free initial values and its own unknowns), the shared ones, and the residual.
typedef struct {
    int own;
    int *unknowns; // [own]: the unknown that each own column stands for, or -1
    int first_series, series_count;
    StateSpace *space; // how a random force reaches the rows, or NULL
} DesignRun;

typedef struct {
    int run_count, series_count, sensor_count, unknown_count;
    int shared;    // columns that every run has
    int fitted;    // how many of them are fitted; the rest are on trial
    int *unknowns; // [shared]: the unknown that each stands for, or -1
    double *prior; // [shared + 1][shared + 1]: the Gram matrix of the prior's rows, residual last; or NULL
    DesignRun *runs;
    DesignSeries *series; // by run
    // For each random force, one that shows about as much as the noise does by the end of a run. 0 without `space`.
    double force_scales[KALMAN_MAX_SIZE];
    Work *work;
} Design;

static inline int design_width(const Design *design, int run) {
    return design->runs[run].own + design->shared + 1;
}

// The unknown that a column of a run stands for, or -1.
static inline int design_unknown(const Design *design, int run, int column) {
    int own = design->runs[run].own;
    return column < own ? design->runs[run].unknowns[column] : design->unknowns[column - own];
}

static inline int design_series_width(const Design *design, const DesignSeries *series) {
    return series->support ? series->support_count : design_width(design, series->run);
}

// Which of its run's columns a series holds at a place.
static inline int design_column(const DesignSeries *series, int place) {
    return series->support ? series->support[place] : place;
}

static inline double design_residual(const Design *design, const DesignSeries *series, size_t row) {
    return series->columns[(row + 1) * design_series_width(design, series) - 1];
}

// The median time between rows, or 0 if all are at one time.
double design_typical_step(const DesignSeries *series);
