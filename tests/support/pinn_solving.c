#include "tests/support/pinn_solving.h"

#include "core/base/random.h"
#include "core/pinn/judge/integrator.h"

static size_t count_texts(const char *const *texts) {
    size_t count = 0;
    while (count < POSED_MOST && texts[count])
        count++;
    return count;
}

PinnProblem *try_pose(const Posed *posed, Error *error) {
    PinnUnknown unknowns[POSED_MOST];
    PinnSource source = {posed->equations,
                         posed->conditions,
                         posed->constants,
                         unknowns,
                         &posed->reference,
                         count_texts(posed->equations),
                         count_texts(posed->conditions),
                         .unknown_count = count_texts(posed->unknowns),
                         .reference_count = posed->reference.state != NULL};
    for (size_t i = 0; i < source.unknown_count; i++)
        unknowns[i] = (PinnUnknown){posed->unknowns[i], NAN, -INFINITY, INFINITY};
    while (source.constant_count < POSED_MOST && posed->constants[source.constant_count].name)
        source.constant_count++;
    return pinn_problem_parse(&source, error);
}

PinnProblem *pose(const Posed *posed) {
    Error error = {0};
    PinnProblem *problem = try_pose(posed, &error);
    assert_succeeds(problem, error);
    return problem;
}

// values: [count][PINN_MAX_SERIES]
static void integrate(PinnProblem *problem, const Experiment *experiment, const double *times, double *values) {
    Integrator *integrator = integrator_create(problem, experiment->truth, 1e-12);
    double sizes[PINN_MAX_SERIES];
    for (int state = 0; state < problem->state_count; state++)
        memcpy(values + state * PINN_ORDERS, experiment->start[state], sizeof experiment->start[state]);
    for (size_t i = 1; i < experiment->count; i++, values += PINN_MAX_SERIES) {
        for (int slot = 0; slot < PINN_MAX_SERIES; slot++)
            sizes[slot] = fmax(fabs(values[slot]), 1e-3 * fabs(experiment->start[0][0]) + 1e-30);
        memcpy(values + PINN_MAX_SERIES, values, sizeof sizes);
        require(integrator_advance(integrator, times[i - 1], times[i], sizes, values + PINN_MAX_SERIES),
                "no truth at %g", times[i]);
    }
    integrator_destroy(integrator);
}

void add_measurements(PinnProblem *problem, const Posed *posed, const Experiment *experiment) {
    Arena arena = {0};
    Error error = {0};
    Random random = random_seeded(experiment->seed, 0);
    size_t count = experiment->count;
    double *times = ARENA_NEW(&arena, double, count), *measured = ARENA_NEW(&arena, double, count);
    double *values = ARENA_NEW(&arena, double, count *PINN_MAX_SERIES);
    require(times && measured && values, "no memory");
    for (size_t i = 0; i < count; i++)
        times[i] = posed->domain[0] + (posed->domain[1] - posed->domain[0]) * ((double)i / (double)(count - 1));
    integrate(problem, experiment, times, values);
    for (size_t series = 0; series < MAX(count_texts(experiment->series), 1); series++) {
        const char *name = experiment->series[series] ? experiment->series[series] : "x";
        int state, order;
        assert_succeeds(pinn_problem_find_series(problem, name, &state, &order, &error), error);
        for (size_t i = 0; i < count; i++) {
            bool unknown = (times[i] > experiment->gap[0] && times[i] < experiment->gap[1]) || (i == 0 && order == 2);
            measured[i] = unknown ? NAN
                                  : values[i * PINN_MAX_SERIES + state * PINN_ORDERS + order] +
                                        experiment->noise * random_normal(&random);
        }
        double sigma = experiment->states_sigma ? experiment->noise : 0;
        assert_succeeds(pinn_problem_add_series(problem, name, times, measured, count, sigma, &error), error);
    }
    arena_free(&arena);
}

Solved solve_problem(PinnProblem *problem, const double *domain, const PinnSolverOptions *options) {
    Error error = {0};
    assert_succeeds(pinn_problem_complete(problem, domain, &error), error);
    Solved solved = {problem, pinn_solver_create(problem, options, &error)};
    assert_succeeds(solved.solver, error);
    for (PinnProgress progress = {0}; !progress.done; solved.steps++) {
        assert_succeeds(pinn_solver_step(solved.solver, &progress, &error), error);
        require(isfinite(progress.loss) && pinn_network_is_valid(pinn_solver_network(solved.solver)) &&
                    solved.steps < PINN_SOLVER_MAX_STEPS,
                "step %d is not sound", solved.steps);
    }
    assert_succeeds(pinn_solver_finish(solved.solver, &solved.solution, &error), error);
    assert_succeeds(pinn_judge(problem, &solved.solution, &solved.judgement, &error), error);
    return solved;
}

Solved solve(const Posed *posed, const Experiment *experiment) {
    PinnProblem *problem = pose(posed);
    if (experiment)
        add_measurements(problem, posed, experiment);
    return solve_problem(problem, posed->domain, &(PinnSolverOptions){0});
}

void solved_free(Solved *solved) {
    pinn_solver_destroy(solved->solver);
    pinn_problem_free(solved->problem);
}

double solved_at(const Solved *solved, double time, int state, int order) {
    double values[PINN_MAX_SERIES];
    solved->solution.curve.evaluate(solved->solution.curve.model, &time, 1, values);
    return values[state * PINN_ORDERS + order];
}

void assert_verdict(const Solved *solved, PinnVerdict verdict) {
    require(solved->judgement.verdict == verdict, "%s, not %s: %s", pinn_verdict_name(solved->judgement.verdict),
            pinn_verdict_name(verdict), solved->judgement.summary);
}

void assert_recovers(const Solved *solved, const double *truth) {
    assert_verdict(solved, PINN_OK);
    for (int i = 0; i < solved->problem->unknown_count; i++)
        require(fabs(solved->solution.unknowns[i] - truth[i]) <=
                    fmax(4 * solved->solution.uncertainty->stderrs[i], 1e-6 * fabs(truth[i])),
                "%s should be %g. %s", solved->problem->unknowns[i].name, truth[i], solved->judgement.summary);
}
