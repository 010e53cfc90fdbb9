// The noise of one fit: its linearisation, and the model chosen there.
#pragma once

#include "core/pinn/noise/checks.h"
#include "core/pinn/noise/choice.h"
#include "core/pinn/noise/forced.h"

typedef struct NoiseStudy {
    Arena arena;
    FitPoint point;
    bool is_linearised; // else there is nothing below
    Linearisation linear;
    NoiseChoice choice;
    Flow flow;
    NominalPath *paths; // [run_count], or NULL where the problem is too large or too stiff for a random force

    // From pinn_noise_fit
    Pattern pattern; // that its model leaves

    const PinnFit *exact; // the best fit that obeys the equations, or NULL
    Forced *forced;       // the fit under a force, if one converged, even though it may not stand
} NoiseStudy;

// Frees what the study held, and studies this point. False without memory.
bool noise_study(NoiseStudy *study, const FitPoint *point);
void noise_study_free(NoiseStudy *study);

// Whether the linearisation favours a random force.
static inline bool study_favours_force(const NoiseStudy *study) {
    return study->is_linearised && study->choice.force_score < study->choice.score;
}

// Whether the residuals are correlated in any way.
static inline bool study_finds_pattern(const NoiseStudy *study) {
    return study_favours_force(study) || noise_is_correlated(&study->choice.model, &study->linear.design);
}

// Leaves the study's regression at its best model, with or without a force. False without memory.
bool study_solve_best(NoiseStudy *study);
// After that: its score by the plain likelihood, which unlike the restricted one compares laws with other unknowns.
double study_likelihood(const NoiseStudy *study);

// The root mean square of the residuals over the spread of the data, in the series where that is largest.
double study_misfit(const NoiseStudy *study);

// Noise goes on as it began. A misfit that dies away is a motion of the system's own that the fit has not found.
bool study_dies_away(const NoiseStudy *study);
// Whether much of the first series' misfit is as slow as the system's own motion.
bool study_misfit_is_slow(const NoiseStudy *study);
// Whether the curve of the first series swings about as widely at its end as at its start.
bool study_swings_on(const NoiseStudy *study);

// Fits `problem`, which has the study's series, with the weights of the study's model and without its rows set aside.
// `estimate` may be NULL. NULL without memory.
PinnFit *study_refit(const NoiseStudy *study, PinnProblem *problem, const PinnFitOptions *options,
                     const PinnEstimateOptions *estimate, Error *error);

// The same for the study's own problem, with its residuals replaced by what the regression explains of them. Least
// squares on these working data takes the step of generalised least squares, but keeps to the equations and bounds.
PinnFit *study_step(const NoiseStudy *study, const PinnFitOptions *options, Error *error);

// Options for study_refit, whose weights are in units of the noise: `priors` scaled to match. False without memory.
bool study_scale_priors(const FitPoint *point, Arena *arena, const double **priors);
