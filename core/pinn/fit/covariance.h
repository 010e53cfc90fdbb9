// The linearised errors at a minimum.
#pragma once

#include "core/pinn/fit/shooting.h"

// Matrices are for rows of unit variance, as linear_covariance gives them. A direction that the data leave free has
// only the least damping to hold it, so it shows by a variance that falls when that damping is raised.
typedef struct {
    Linear linear;
    double **blocks, **damped; // NULL if the path could not be linearised
    int *first_block;          // [run_count]
    double *fixed;             // [parameter_count] 0 for one that a bound holds, else NAN
    double *damping, *step;    // [path size]
} Covariance;

// False without memory.
bool covariance_find(Covariance *covariance, Shooting *shooting, const Path *path, Arena *arena);

typedef struct {
    double value;
    bool undetermined;
} Variance;

// Of Σ gradient[i] column[i], over a block's columns from `first` on.
Variance covariance_along(const Covariance *covariance, int block, int first, int count, const double *gradient);

Variance covariance_of_parameter(const Covariance *covariance, const Shooting *shooting, int parameter);
