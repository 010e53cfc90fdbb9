// Fits a problem by weighted least squares. A row's weight is one over its stated sigma, else over its series' spread.
//
// The calls block, pausing through their Work, and may be used on any number of problems at once.
#pragma once

#include <math.h>

#include "core/pinn/problem/problem.h"
#include "core/pinn/windows/network.h"
#include "core/pinn/windows/work.h"

// Why Levenberg-Marquardt ended.
typedef enum {
    PINN_CONVERGED,       // a full Gauss-Newton step would gain almost nothing
    PINN_STALLED,         // no step, however short, lowers the cost
    PINN_ITERATION_LIMIT, // it was still gaining
    PINN_UNDEFINED,       // the equations could not be solved from the start
    PINN_CUT_SHORT,       // by a limit on the job's steps or time
} PinnStop;

// Why a curve does not cover its domain.
typedef struct {
    const char *reason; // a clause such as "the solution grows without bound", or NULL when nothing went wrong
    double time;
    int run;
    bool is_limit; // the solver's, and no fault of the equations
} PinnObstacle;

typedef enum {
    PINN_WARM,     // descend from the given start alone
    PINN_QUICK,    // if that leaves more than noise, also from gradient matching and a few seeded starts
    PINN_THOROUGH, // search under the full budget, and look for other minima that fit as well
} PinnEffort;

typedef struct PinnFit PinnFit;

// All may be zero. Read only during the call.
typedef struct {
    Work *work;
    PinnEffort effort;
    const double *parameters; // [parameter_count] to start from, with NAN for those to find; else the guesses
    const PinnFit *from;      // a fit with the same states and runs, whose curves are the start: the cheapest refit
    const PinnCurve *curves;  // [run_count] else these, which need not obey the equations
    bool is_draft;            // it only prepares another fit, and may end some way short of its minimum
    bool tracks;          // the parameters are far off: match them to those curves, and follow these in short segments
    const double *priors; // [unknown_count] s of a prior N(0, s²) on each, beside the weighted rows; 0 for none
    double tolerance;     // of the curves returned; 0 for the default, 1e-10. Trials can do with 1e-6.
    // Called with each better minimum of a search, whose curves are rough. The fit is only borrowed.
    void (*report)(void *context, const PinnFit *best);
    void *context;
} PinnFitOptions;

// Half the width of the 95% interval around a run's curve, as a table. `count` is 0 when the data had no noise.
typedef struct {
    int width; // of a row: 2 * state_count + definition_count
    size_t count;
    double *times;  // [count], ascending
    double *widths; // [count][width]: x and x' of each state, then each definition
} PinnBand;

// Interpolates one column of the table.
double pinn_band_at(const PinnBand *band, double time, int column);

typedef struct {
    double value;
    double error;      // the standard error, or NAN where there is none to give
    double low, high;  // the 95% interval; infinite at an open end
    bool at_bound;     // held by its min or max
    bool undetermined; // very different values fit as well
} PinnEstimate;

// Another minimum that fits as well.
typedef struct {
    double *parameters; // [parameter_count]
    double chi2;
    PinnNetwork *network; // of the first run, when only the curve differs, as in a boundary-value problem; else NULL
} PinnAlternative;

struct PinnFit {
    Arena arena;
    PinnProblem *problem; // borrowed
    Work *work;
    double *parameters;     // [parameter_count]
    PinnNetwork **networks; // [run_count], owned; each covers its run's domain, but for an obstacle
    PinnCurve *curves;      // [run_count] of those networks
    PinnStop stop;
    PinnObstacle obstacle;
    double chi2;               // the sum of the squared weighted residuals of the data
    double degrees_of_freedom; // the measurements, less what they had to fix
    double tolerance;
    const double *sizes;         // [freedom] typical of each state and its derivatives below the highest
    const double *unknown_sizes; // [unknown_count] at which their terms would be as large as the others
    bool is_confirmed;           // the search came to this minimum from several starts, or had no need to
    int alternative_count;
    PinnAlternative *alternatives;

    // From pinn_fit_estimate, and NULL before. A noise model may overwrite any of it.
    PinnEstimate *estimates; // [parameter_count]
    PinnEstimate *derived;   // [run_count][definition_count], for those that are `is_derived`
    double *covariance;      // [shared_count][shared_count]; an undetermined direction adds nothing
    bool *loose_states;      // [state_count] other curves of this state fit as well
    PinnSeries **kept;       // [run_count] the series without the rows that a noise model set aside; or NULL
    PinnBand *bands;         // [run_count]

    struct Shooting *shooting; // where the descent ended
};

// Whether its curves solve the equations over all their domains.
static inline bool pinn_fit_is_sound(const PinnFit *fit) {
    return !fit->obstacle.reason && fit->stop != PINN_UNDEFINED && isfinite(fit->chi2);
}

// NULL only without memory: a fit that fails says so in `stop` and `obstacle`, and still has finite networks.
PinnFit *pinn_fit(PinnProblem *problem, const PinnFitOptions *options, Error *error);
void pinn_fit_free(PinnFit *fit);

typedef struct {
    bool sigmas_are_fitted; // they only weigh the rows: the level comes from the misfit, even if that is lower
    bool profile;           // follow the profile likelihood where the linearisation fails
    bool bands;
} PinnEstimateOptions;

// Errors under white noise. A stated sigma sets them unless the misfit is larger. False without memory.
bool pinn_fit_estimate(PinnFit *fit, const PinnEstimateOptions *options, Error *error);

// Puts another network in a run's place, such as a smoother's, and owns it.
void pinn_fit_set_network(PinnFit *fit, int run, PinnNetwork *network);
