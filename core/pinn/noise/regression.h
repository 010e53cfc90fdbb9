// Generalised least squares on a whitened design, with its restricted likelihood (Patterson and Thompson, 1971).
// Each run's own columns are eliminated first, so the cost is linear in the runs.
#pragma once

#include "core/pinn/noise/model.h"

#define REGRESSION_DEPENDENT 1e-11 // the share of a column's squares below which the others are taken to explain it

typedef struct {
    double *swept;       // [width][width]: the run's Gram matrix, with its own columns swept
    double *combination; // [width]: minus the change in each column, and 1, so that it gives the residuals left
    double *covariance;  // [width][width] of the changes; zero for the residual and for columns on trial
} RunSolution;

typedef struct {
    const Design *design;
    Whitened *whitened; // [series]; the caller fills them
    RunSolution *runs;
    double *shared; // [shared + 1][shared + 1], swept on the fitted columns; the rest is their Schur complement
    double *floors; // [shared]: a column with less than this left on the diagonal depends on the others
    double *scratch, *panel;     // for one run
    double *misfits, *leverages; // [series]: the squares left at level 1, and the columns that the series pays for
    double *changes, *variances; // [unknowns]; a variance is NAN for an unknown that was not fitted
    double rows, rank;
    double chi2, log_determinant; // at the levels; the second is of the noise's covariance and the information
    double log_information;       // its part in that
    double gain;                  // by how much the changes lower chi2
    double deviance;              // -2 log(restricted likelihood)
} Regression;

bool regression_init(Regression *regression, const Design *design, Arena *arena);

// Solves at the given levels, one for each series, or NULL for ones.
void regression_solve(Regression *regression, const double *levels);

// Solves at the most likely levels, which it leaves in the model. Under a force they keep their ratios.
void regression_estimate(Regression *regression, NoiseModel *model);

// Whitens, as noise_whiten does, and estimates. False without memory.
bool regression_fit(Regression *regression, NoiseModel *model, int sensor);

// The degrees of freedom of the levels, as they bear on the changes (Satterthwaite, 1946).
double regression_freedom(const Regression *regression, const NoiseModel *model);

// Of the changes in the shared unknowns. covariance: [count][count].
void regression_covariance(const Regression *regression, size_t count, double *covariance);

// The residuals that the changes leave in a series. residuals: [rows].
void regression_residuals(const Regression *regression, int series, double *residuals);

// Sweeps a symmetric matrix on one column (Goodnight, 1979). Once the columns S are swept, [S][S] holds minus their
// inverse, [S][rest] the coefficients of the rest on them, and [rest][rest] the Schur complement.
void sweep(double *matrix, int size, int column);
