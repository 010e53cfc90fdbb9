// Writes the errors that a noise model gives into a fit: its estimates, covariance, derived values and bands.
#pragma once

#include "core/pinn/noise/forced.h"

typedef struct {
    const Regression *regression;
    const double *inflations; // [parameter_count], factors on its variances; or NULL
    double freedom;           // of Student's t
} ErrorModel;

// These take the values from the fit's parameters, and are false without memory.
bool errors_of_unknowns(PinnFit *fit, const ErrorModel *errors);

// Fills in the tables that the fit has.
bool errors_of_curves(PinnFit *fit, const ErrorModel *errors, const Linearisation *linear);

// Puts the smoother in the place of the fit's curves, with bands for both the force and the unknowns.
bool errors_of_smoother(PinnFit *fit, const ErrorModel *errors, Forced *forced);
