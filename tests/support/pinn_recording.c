#include "tests/support/pinn_recording.h"

#include "tests/support/test.h"

enum { SUBSTEPS = 200, MOST_UNKNOWNS = 8 };

static double pull(const Swing *swing, double t, double x, double v) {
    return -(swing->damping + swing->drag * fabs(v)) * v - (swing->stiffness + swing->cubic * x * x) * x +
           swing->drive * cos(2 * t + swing->phase);
}

void record_swing(const Swing *swing, uint64_t seed, Recording *recording) {
    Random random = random_seeded(seed, 0);
    double step = swing->span / (double)(swing->rows - 1), h = step / SUBSTEPS, x = swing->start, v = 0;
    double error = random_normal(&random);
    recording->rows = swing->rows;
    for (size_t row = 0; row < swing->rows; row++) {
        error = swing->memory * error + sqrt(1 - swing->memory * swing->memory) * random_normal(&random);
        recording->times[row] = (double)row * step;
        recording->values[row] = x + swing->noise * error;
        for (int i = 0; i < SUBSTEPS; i++) {
            double t = recording->times[row] + (i + 0.5) * h;
            double kick = swing->force > 0 ? swing->force * sqrt(h) * random_normal(&random) : 0;
            x += h / 2 * v;
            v += h * pull(swing, t, x, v + (h * pull(swing, t, x, v) + kick) / 2) + kick;
            x += h / 2 * v;
        }
    }
}

PinnSource source_of(const char *equation, const char *unknowns, Arena *arena) {
    PinnUnknownSource *list = ARENA_NEW(arena, PinnUnknownSource, MOST_UNKNOWNS);
    PinnSource source = {.equations = (const char **)arena_copy(arena, (const void *)&equation, 1, sizeof equation),
                         .equation_count = 1,
                         .unknowns = list};
    for (size_t length; (length = strcspn(unknowns, " ")) > 0; unknowns += length + (unknowns[length] == ' '))
        list[source.unknown_count++] = (PinnUnknownSource){
            .name = arena_string(arena, unknowns, length), .guess = NAN, .min = -INFINITY, .max = INFINITY};
    return source;
}

Solved solve_completed(PinnProblem *problem) {
    Error error = {0};
    Solved solved = {.problem = problem};
    assert_succeeds(pinn_problem_complete(solved.problem, &error), error);
    solved.solver = pinn_solver_create(solved.problem, &(PinnSolverOptions){0}, &error);
    require(solved.solver, "%s", error.message);
    for (PinnProgress progress = {0}; !progress.done;)
        assert_succeeds(pinn_solver_step(solved.solver, &progress, &error), error);
    assert_succeeds(pinn_solver_finish(solved.solver, &solved.outcome, &error), error);
    return solved;
}

Solved solve_recordings(const PinnSource *source, const Recording *recordings, double end) {
    Error error = {0};
    PinnProblem *problem = pinn_problem_parse(source, &error);
    require(problem, "%s", error.message);
    for (int run = 0; run < problem->run_count; run++) {
        PinnRows rows = {
            .count = recordings[run].rows, .times = recordings[run].times, .values = recordings[run].values};
        assert_succeeds(pinn_problem_add_series(problem, run, "x", &rows, &error), error);
        assert_succeeds(end == 0 || pinn_problem_set_domain(problem, run, 0, end, &error), error);
    }
    return solve_completed(problem);
}

void solved_free(Solved *solved) {
    pinn_solver_destroy(solved->solver);
    pinn_problem_free(solved->problem);
}

const PinnEstimate *solved_estimate(const Solved *solved, const char *name) {
    const PinnFit *fit = solved->outcome.fit;
    int unknown = pinn_problem_find_unknown(fit->problem, name);
    require(unknown != PINN_NONE, "there is no unknown %s", name);
    return &fit->estimates[pinn_parameter(fit->problem, unknown, 0)];
}
