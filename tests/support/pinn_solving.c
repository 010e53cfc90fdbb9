#include "tests/support/pinn_solving.h"

#include "core/base/random.h"
#include "core/pinn/verdict/integrator.h"

const PinnSolverOptions WHITE = {.white_noise = true};

static size_t count_texts(const char *const *texts) {
    size_t count = 0;
    while (count < POSED_MOST && texts[count])
        count++;
    return count;
}

PinnProblem *try_pose(const Posed *posed, Error *error) {
    PinnUnknownSource unknowns[POSED_MOST];
    PinnSource source = {.equations = posed->equations,
                         .conditions = posed->conditions,
                         .constants = posed->constants,
                         .unknowns = unknowns,
                         .references = &posed->reference,
                         .equation_count = count_texts(posed->equations),
                         .condition_count = count_texts(posed->conditions),
                         .unknown_count = count_texts(posed->unknowns),
                         .reference_count = posed->reference.name != NULL};
    for (size_t i = 0; i < source.unknown_count; i++)
        unknowns[i] = (PinnUnknownSource){.name = posed->unknowns[i], .guess = NAN, .min = -INFINITY, .max = INFINITY};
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

enum { ORDERS = 3, ROW = POSED_MOST * ORDERS };

// values: [count][ROW]. A second derivative comes from a difference of slopes.
static void integrate(PinnProblem *problem, const Experiment *experiment, const double *times, double *values) {
    Arena arena = {0};
    Integrator *integrator = pinn_integrator_create(problem, &arena);
    double sizes[ROW], ahead[ROW], instant = 1e-6 * (times[1] - times[0]);
    pinn_integrator_set_run(integrator, 0, experiment->truth);
    for (int state = 0; state < problem->state_count; state++)
        memcpy(values + state * ORDERS, experiment->start[state], sizeof experiment->start[state]);
    for (size_t i = 1; i < experiment->count; i++, values += ROW) {
        for (int slot = 0; slot < ROW; slot++)
            sizes[slot] = fmax(fabs(values[slot]), 1e-3 * fabs(experiment->start[0][0]) + 1e-30);
        memcpy(values + ROW, values, sizeof sizes);
        require(pinn_integrator_advance(integrator, times[i - 1], times[i], sizes, 1e-12, values + ROW),
                "no truth at %g", times[i]);
        memcpy(ahead, values + ROW, sizeof ahead);
        pinn_integrator_advance(integrator, times[i], times[i] + instant, sizes, 1e-12, ahead);
        values[ROW + 2] = (ahead[1] - values[ROW + 1]) / instant;
    }
    arena_free(&arena);
}

void add_series(PinnProblem *problem, const char *name, const double *times, const double *values, size_t count,
                double sigma) {
    Error error = {0};
    PinnRows rows = {.count = count, .times = times, .values = values, .sigma = sigma};
    assert_succeeds(pinn_problem_add_series(problem, 0, name, &rows, &error), error);
}

void add_measurements(PinnProblem *problem, const Posed *posed, const Experiment *experiment) {
    Arena arena = {0};
    Error error = {0};
    Random random = random_seeded(experiment->seed, 0);
    size_t count = experiment->count;
    double *times = ARENA_NEW(&arena, double, count), *measured = ARENA_NEW(&arena, double, count);
    double *values = ARENA_NEW(&arena, double, count *ROW);
    require(times && measured && values, "no memory");
    for (size_t i = 0; i < count; i++)
        times[i] = posed->domain[0] + (posed->domain[1] - posed->domain[0]) * ((double)i / (double)(count - 1));
    integrate(problem, experiment, times, values);
    for (size_t series = 0; series < MAX(count_texts(experiment->series), 1); series++) {
        const char *name = experiment->series[series] ? experiment->series[series] : "x";
        PinnObservable it;
        assert_succeeds(pinn_problem_find_observable(problem, name, &it, &error), error);
        for (size_t i = 0; i < count; i++) {
            bool unknown =
                (times[i] > experiment->gap[0] && times[i] < experiment->gap[1]) || (i == 0 && it.order == 2);
            measured[i] =
                unknown ? NAN
                        : values[i * ROW + it.state * ORDERS + it.order] + experiment->noise * random_normal(&random);
        }
        add_series(problem, name, times, measured, count, experiment->states_sigma ? experiment->noise : 0);
    }
    arena_free(&arena);
}

void complete(PinnProblem *problem, const double *domain) {
    Error error = {0};
    assert_succeeds(!domain || pinn_problem_set_domain(problem, 0, domain[0], domain[1], &error), error);
    assert_succeeds(pinn_problem_complete(problem, &error), error);
}

Solved solve_problem(PinnProblem *problem, const double *domain, const PinnSolverOptions *options) {
    Error error = {0};
    PinnOutcome outcome;
    complete(problem, domain);
    Solved solved = {.problem = problem, .solver = pinn_solver_create(problem, options, &error)};
    assert_succeeds(solved.solver, error);
    for (PinnProgress progress = {0}; !progress.done; solved.steps++) {
        assert_succeeds(pinn_solver_step(solved.solver, &progress, &error), error);
        require(isfinite(progress.loss) && pinn_network_is_valid(pinn_solver_model(solved.solver).networks[0]),
                "step %d is not sound", solved.steps);
    }
    assert_succeeds(pinn_solver_finish(solved.solver, &outcome, &error), error);
    solved.fit = outcome.fit;
    solved.judgement = outcome.judgement;
    return solved;
}

Solved solve(const Posed *posed, const Experiment *experiment) {
    PinnProblem *problem = pose(posed);
    if (experiment)
        add_measurements(problem, posed, experiment);
    return solve_problem(problem, posed->domain, &WHITE);
}

void solved_destroy(Solved *solved) {
    pinn_solver_destroy(solved->solver);
    pinn_problem_free(solved->problem);
}

double solved_at(const Solved *solved, double time, int state, int order) {
    double values[2 * ROW];
    solved->fit->curves[0].evaluate(solved->fit->curves[0].model, &time, 1, values);
    return values[state * solved->problem->orders + order];
}

void assert_verdict(const Solved *solved, PinnVerdict verdict) {
    require(solved->judgement.verdict == verdict, "%s, not %s: %s", pinn_verdict_name(solved->judgement.verdict),
            pinn_verdict_name(verdict), solved->judgement.summary);
}

void assert_recovers(const Solved *solved, const double *truth) {
    assert_verdict(solved, PINN_OK);
    for (int i = 0; i < solved->problem->unknown_count; i++) {
        const PinnEstimate *it = &solved->fit->estimates[i];
        double reach = fabs((truth[i] < it->value ? it->low : it->high) - it->value);
        require(isfinite(reach) && fabs(it->value - truth[i]) <= fmax(1.5 * reach, 1e-6 * fabs(truth[i])),
                "%s should be %g. %s", solved->problem->unknowns[i].name, truth[i], solved->judgement.summary);
    }
}
