#include <string.h>

#include "core/pinn/terms/blanks.h"
#include "core/pinn/terms/smoothness.h"

static bool has_open_blank(const PinnProblem *problem) {
    return problem->source.term_count == 0 && memchr(problem->has_blank, true, problem->state_count);
}

static bool has_straight_functions(const PinnProblem *problem) {
    return problem->source.function_count > 0 && problem->source.functions[0].unit_count == 0;
}

bool pinn_needs_discovery(const PinnProblem *problem) {
    return pinn_problem_measurements(problem) > 0 && (has_open_blank(problem) || has_straight_functions(problem));
}

// A straight line is seldom the law, so its best fit is not worth a thorough search.
static PinnFit *fit_straight(PinnProblem *problem, const PinnFitOptions *options, Error *error) {
    PinnFitOptions quick = *options;
    quick.effort = PINN_QUICK;
    quick.tolerance = 1e-6;
    return pinn_fit(problem, &quick, error);
}

PinnFit *pinn_discover(PinnProblem *problem, const PinnFitOptions *options, PinnDiscovery *discovery, Error *error) {
    Arena arena = {0};
    SmoothedData data;
    PinnFit *fit = NULL;
    *discovery = (PinnDiscovery){.noise = discovery->noise};
    if (!smoothed_init(&data, problem, &arena))
        (void)FAIL_NO_MEMORY(error);
    else if (has_open_blank(problem))
        fit = blanks_fill(problem, &data, options, discovery, error);
    else
        fit = fit_straight(problem, options, error);
    if (fit && has_straight_functions(problem))
        fit = functions_shape(fit, &data, options, discovery, error);
    arena_free(&arena);
    return fit;
}

void pinn_discovery_free(PinnDiscovery *discovery) {
    pinn_problem_free(discovery->problem);
    arena_free(&discovery->arena);
    *discovery = (PinnDiscovery){0};
}
