// Training has two parts. A search fits the stretch that the data and conditions span, unless the conditions alone give
// a starting point. Marching then carries the solution to the ends of the domain.
#include "core/pinn/solver.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"
#include "core/pinn/train/corner.h"
#include "core/pinn/train/covariance.h"
#include "core/pinn/train/march.h"
#include "core/pinn/train/resting.h"
#include "core/pinn/train/search.h"

enum { MARCHED_WINDOWS = 120000, FIXED_MEMORY = 48 << 20 }; // the windows are shared among the states

#define DEFAULT_TOLERANCE 1e-10
#define TIGHTEST_TOLERANCE 1e-12
#define LOOSEST_TOLERANCE 1e-5
#define UNSETTLED_GAP 16   // in chi-square
#define VERDICT_MARGIN 100 // over a tolerance that the user has loosened

struct PinnSolver {
    PinnProblem *problem;
    double tolerance;
    Search search;
    bool searching, done;
    bool from_conditions; // there is no search
    March *march;
    PinnNetwork *network; // before the first step, and while marching
    PinnUncertainty uncertainty;
    size_t other_counts[PINN_MAX_SERIES]; // see swap_counts
};

// Training sees only the measurements taken while the system moved; callers see them all. Each call that trains swaps
// the series' counts on its way in and out.
static void swap_counts(PinnSolver *solver) {
    for (int i = 0; i < solver->problem->series_count; i++) {
        size_t count = solver->problem->series[i].count;
        solver->problem->series[i].count = solver->other_counts[i];
        solver->other_counts[i] = count;
    }
}

size_t pinn_solver_memory(const PinnProblem *problem, size_t measurements) {
    bool only_marches = measurements == 0 && problem->unknown_count == 0;
    for (int i = 0; i < problem->condition_count; i++)
        only_marches &= problem->conditions[i].time == problem->conditions[0].time;
    return FIXED_MEMORY + 4 * sizeof(double) * measurements +
           (only_marches ? FIXED_MEMORY : fit_memory(problem, measurements));
}

static bool start_marching(PinnSolver *solver, const PinnNetwork *core, const double *start) {
    const PinnProblem *problem = solver->problem;
    size_t max_windows = core ? solver->search.starts.max_windows : (size_t)(MARCHED_WINDOWS / problem->state_count);
    solver->march =
        march_create(solver->problem, pinn_solver_unknowns(solver), core, start, solver->tolerance, max_windows);
    return solver->march != NULL;
}

static bool prepare(PinnSolver *solver, const PinnSolverOptions *options) {
    PinnProblem *problem = solver->problem;
    double start[PINN_MAX_STATES * PINN_ORDERS];
    solver->network = pinn_network_create(problem->state_count, 2);
    if (!solver->network ||
        !search_init(&solver->search, problem, solver->tolerance, options->initial_curve, options->initial_unknowns))
        return false;
    solver->network->knots[0] = problem->start;
    solver->network->knots[1] = problem->end;
    solver->from_conditions = problem->unknown_count == 0 && law_initial_values(&solver->search.fit.conditions, start);
    solver->searching = !solver->from_conditions;
    return solver->searching || start_marching(solver, NULL, start);
}

PinnSolver *pinn_solver_create(PinnProblem *problem, const PinnSolverOptions *options, Error *error) {
    gsl_never_abort();
    PinnSolver *solver = calloc(1, sizeof *solver);
    if (solver) {
        solver->problem = problem;
        solver->tolerance = options->tolerance > 0 ? CLAMP(options->tolerance, TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE)
                                                   : DEFAULT_TOLERANCE;
        count_while_moving(problem, solver->other_counts);
        swap_counts(solver);
        bool prepared = prepare(solver, options);
        swap_counts(solver);
        if (prepared)
            return solver;
    }
    pinn_solver_destroy(solver);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void pinn_solver_destroy(PinnSolver *solver) {
    if (!solver)
        return;
    pinn_uncertainty_free(&solver->uncertainty);
    pinn_network_free(solver->network);
    march_destroy(solver->march);
    search_free(&solver->search);
    free(solver);
}

static bool step_search(PinnSolver *solver) {
    pinn_network_free(solver->network);
    solver->network = NULL;
    if (!search_step(&solver->search))
        return false;
    if (!solver->search.done)
        return true;
    const PinnNetwork *core = solver->search.fit.network;
    solver->searching = false;
    solver->done = core->knots[0] == solver->problem->start && core->knots[core->windows - 1] == solver->problem->end;
    return solver->done || start_marching(solver, core, NULL);
}

static bool step_march(PinnSolver *solver) {
    PinnNetwork *network = march_advance(solver->march, &solver->done) ? march_network(solver->march) : NULL;
    if (network) {
        pinn_network_free(solver->network);
        solver->network = network;
    }
    return network != NULL;
}

static double capped(double loss) {
    return isfinite(loss) ? loss : DBL_MAX / 4;
}

static PinnProgress describe_progress(const PinnSolver *solver) {
    const Fit *fit = &solver->search.fit;
    const PinnNetwork *network = pinn_solver_network(solver);
    PinnProgress progress = {solver->done, .windows = network->windows};
    double measurements = fmax(1, (double)pinn_problem_measurements(solver->problem));
    if (solver->from_conditions) {
        PinnCurve curve = pinn_network_curve(network);
        progress.data_loss = capped(misfit_of(solver->problem, &curve).mean_square);
        progress.physics_loss = march_loss(solver->march);
    } else {
        double weight = fit->weight * fit->density, rows = (double)(fit->network->windows - 1) * network->states;
        progress.data_loss = capped(fit->cost.data / measurements);
        progress.physics_loss = capped(fit->cost.physics / (weight * weight * rows));
    }
    progress.loss = progress.data_loss + progress.physics_loss;
    return progress;
}

bool pinn_solver_step(PinnSolver *solver, PinnProgress *progress, Error *error) {
    swap_counts(solver);
    bool stepped = solver->done || (solver->searching ? step_search(solver) : step_march(solver));
    if (stepped)
        *progress = describe_progress(solver);
    swap_counts(solver);
    return stepped || FAIL_NO_MEMORY(error);
}

const PinnNetwork *pinn_solver_network(const PinnSolver *solver) {
    return solver->network ? solver->network : solver->search.fit.network;
}

const double *pinn_solver_unknowns(const PinnSolver *solver) {
    return solver->search.fit.unknowns;
}

static PinnObstacle find_obstacle(const PinnSolver *solver) {
    const PinnNetwork *network = pinn_solver_network(solver);
    double first = network->knots[0], last = network->knots[network->windows - 1];
    if (solver->done || (first == solver->problem->start && last == solver->problem->end))
        return solver->march ? march_obstacle(solver->march) : (PinnObstacle){0};
    return (PinnObstacle){"training was stopped before it got further", last < solver->problem->end ? last : first};
}

// Whether a free step from the linearised fit would still move the unknowns by several standard errors.
static bool is_unsettled(Fit *fit) {
    double step[PINN_MAX_UNKNOWNS] = {0}, cost = corner_cost(fit, step), noise = fit_noise(fit);
    fit->held = 0;
    fit->trust = (Trust){INFINITY};
    corner_step(fit, step);
    double rounding = EXACT_SHARE * EXACT_SHARE * (double)pinn_problem_measurements(fit->problem);
    return fit->problem->series_count > 0 && cost - corner_cost(fit, step) > UNSETTLED_GAP * (noise * noise + rounding);
}

static bool assess_fit(PinnSolver *solver, PinnSolution *solution) {
    Fit *fit = &solver->search.fit;
    fit->weight = fmax(fit->weight, DESCENT_FIRM_WEIGHT);
    if (!uncertainty_of_fit(fit, &solver->uncertainty))
        return false;
    solution->unsettled = is_unsettled(fit);
    search_note_rivals(&solver->search, &solver->uncertainty);
    search_note_idle(&solver->search, &solver->uncertainty);
    return uncertainty_extend(fit, pinn_solver_network(solver), &solver->uncertainty);
}

bool pinn_solver_finish(PinnSolver *solver, PinnSolution *solution, Error *error) {
    PinnUncertainty *uncertainty = &solver->uncertainty;
    pinn_uncertainty_free(uncertainty);
    for (int i = 0; i < solver->problem->unknown_count; i++)
        uncertainty->stderrs[i] = NAN;
    *solution =
        (PinnSolution){pinn_network_curve(pinn_solver_network(solver)), pinn_solver_unknowns(solver), uncertainty,
                       fmax(PINN_TOLERANCE_GAUSS_NEWTON, VERDICT_MARGIN * solver->tolerance), find_obstacle(solver)};
    swap_counts(solver);
    bool assessed = !solver->search.fit.network || assess_fit(solver, solution);
    swap_counts(solver);
    return assessed || FAIL_NO_MEMORY(error);
}
