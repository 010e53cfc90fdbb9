#include "core/pinn/fit/alone.h"

#include "core/pinn/fit/candidates.h"

#define TOLERANCE 1e-5
#define FAR_OFF 0.3 // of the spread
enum { SPARE_FAILURES = 2, RUNS_PER_FAILURE = 10 };

// Returns whether the curve is near the data.
static bool fit_run(Search *search, int run, PinnNetwork **network) {
    Shooting *shooting = search->shooting;
    PinnProblem *problem = shooting->problem, alone = *problem;
    alone.runs += run;
    alone.run_count = 1;
    alone.parameter_count = problem->unknown_count;
    PinnFitOptions options = {
        .work = search->options->work, .effort = PINN_QUICK, .priors = search->options->priors, .tolerance = TOLERANCE};
    PinnFit *fit = pinn_fit(&alone, &options, &(Error){0});
    problem->pool = alone.pool; // compiling may have added to it
    shooting->failed |= !fit;
    if (!fit)
        return false;
    for (int i = 0; i < problem->unknown_count; i++)
        search->starts.parameters[pinn_parameter(problem, i, run)] = fit->parameters[pinn_parameter(&alone, i, 0)];
    bool is_near = pinn_fit_is_sound(fit) && fit->chi2 <= FAR_OFF * FAR_OFF * spread_cost(fit->shooting);
    *network = fit->networks[0];
    fit->networks[0] = NULL;
    pinn_fit_free(fit);
    return is_near;
}

bool fit_runs_alone(Search *search, PinnNetwork **networks) {
    const PinnProblem *problem = search->shooting->problem;
    for (int run = 0; run < problem->run_count; run++)
        if (problem->runs[run].series_count == 0)
            return false;
    for (int run = 0, failures = 0; run < problem->run_count; run++) {
        failures += !fit_run(search, run, &networks[run]);
        if (failures > SPARE_FAILURES + run / RUNS_PER_FAILURE || search_is_stopped(search))
            return false;
    }
    return true;
}
