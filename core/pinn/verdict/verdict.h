// Whether to believe a fit, judged by an integrator that shares nothing with either training method.
#pragma once

#include "core/pinn/fit/fit.h"

typedef enum {
    PINN_OK,
    PINN_NOT_CONVERGED,
    PINN_POOR_FIT,
    PINN_CHAOTIC,
    PINN_UNIDENTIFIABLE,
    PINN_INCOMPLETE,
} PinnVerdict;

// "ok", "not_converged", …
const char *pinn_verdict_name(PinnVerdict verdict);

// How far a curve may stray from an exact solution, as a share of the state's size.
#define PINN_TOLERANCE_GAUSS_NEWTON 1e-6
#define PINN_TOLERANCE_ADAM 0.05

// What is judged. Texts are whole sentences, or NULL.
typedef struct {
    const PinnFit *fit; // with its estimates; only its public fields are read
    double tolerance;
    bool forced;            // a random force acts, so the curves are a smoother's and need not obey the equations
    bool noise_explains;    // a noise model accounts for the pattern in the residuals
    const char *misfit;     // why no noise model does: the verdict is poor_fit
    const char *incomplete; // the suggestion that moves an unknown by more than three standard errors
    const char *ambiguous;  // other terms fit as well as those that `?` became
    const char *advice;     // added to a poor_fit, such as the best suggestion
    const char *remark;     // added to an ok, such as the noise model
} PinnEvidence;

// Every number is finite, or NAN for "does not apply".
typedef struct {
    PinnVerdict verdict;
    char summary[1536];  // what happened, and what to try
    double data_rms;     // over all series, in the data's units
    double residual_rms; // of the equations as written, at times not trained on
    double relative_l2;  // against the references
    double trust_until;  // with `chaotic`, and with `not_converged` when the curve is right up to some time
} PinnJudgement;

// Takes bounded time. Fails only without memory.
bool pinn_judge(const PinnEvidence *evidence, PinnJudgement *judgement, Error *error);

// The misfit of one run in the data's units, or NAN when it has none.
double pinn_data_rms(const PinnFit *fit, int run);
