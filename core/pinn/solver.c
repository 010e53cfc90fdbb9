#include "core/pinn/solver.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/limits.h"
#include "core/pinn/noise/mask.h"
#include "core/pinn/terms/terms.h"

// The worker and its libraries; the problem's rows, and their copy in the stored context.
enum { PROCESS_BYTES = 26 << 20, BYTES_PER_MEASUREMENT = 40 };

#define SPIKE_PATIENCE 1.5e9 // of work
#define SPIKE_MISFIT 0.2     // of the spread, which a glitch that no curve follows would make up by itself
#define VERDICT_MARGIN 100   // over a tolerance that has been loosened

// What users see while the work goes on.
typedef struct {
    double *parameters;
    PinnNetwork **networks;
    PinnProgress progress;
} Shown;

struct PinnSolver {
    Arena arena;
    PinnProblem *problem;
    PinnSolverOptions options;
    Work *work;
    Shown shown;
    PinnNetwork **initial_networks; // [run_count] behind options.initial_curves
    PinnFit *fit;
    PinnDiscovery discovery;
    PinnNoise noise;
    PinnSuggestions suggestions;
    PinnOutcome outcome; // its fit is set once the work has ended well
    Error error;
};

static double capped(double loss) {
    return isfinite(loss) ? loss : DBL_MAX / 4;
}

static PinnProgress progress_of(const PinnFit *fit) {
    double squares = pinn_problem_spread_chi2(fit->problem);
    PinnProgress progress = {.physics_loss = fit->tolerance * fit->tolerance,
                             .data_loss = squares > 0 ? capped(fit->chi2 / squares) : 0};
    for (int run = 0; run < fit->problem->run_count; run++)
        progress.windows += fit->networks[run]->windows;
    progress.loss = progress.data_loss + progress.physics_loss;
    return progress;
}

// A fit of another problem, with terms that are only being tried, shows its curves and the user's own unknowns.
static void show(void *context, const PinnFit *fit) {
    PinnSolver *solver = context;
    Shown *shown = &solver->shown;
    for (int run = 0; run < fit->problem->run_count; run++) {
        PinnNetwork *copy = pinn_network_copy(fit->networks[run]);
        if (!copy)
            return;
        pinn_network_free(shown->networks[run]);
        shown->networks[run] = copy;
    }
    pinn_problem_carry(fit->problem, fit->parameters, solver->problem, shown->parameters);
    bool is_better = shown->progress.loss > 2 * progress_of(fit).loss;
    shown->progress = progress_of(fit);
    if (is_better)
        work_pause(solver->work);
}

// A search that takes long is stopped, to ask whether a random force is why. If not, it starts again.
static bool fit_or_rescue(PinnSolver *solver, const PinnFitOptions *options) {
    double patience = solver->options.white_noise ? 0 : pinn_noise_patience(solver->problem);
    if (patience > 0) {
        work_limit(solver->work, patience);
        solver->fit = pinn_fit(solver->problem, options, &solver->error);
        bool was_stopped = work_is_cut_short(solver->work);
        work_lift_limit(solver->work);
        if (!solver->fit || !was_stopped || work_is_cut_short(solver->work))
            return solver->fit != NULL;
        if (!pinn_noise_rescue(solver->fit, NULL, &solver->noise, &solver->error))
            return false;
        if (solver->noise.forces || work_is_cut_short(solver->work))
            return true;
        pinn_noise_free(&solver->noise);
        pinn_fit_free(solver->fit);
    }
    solver->fit = pinn_fit(solver->problem, options, &solver->error);
    return solver->fit != NULL;
}

static PinnFitOptions fit_options(PinnSolver *solver) {
    return (PinnFitOptions){.work = solver->work,
                            .effort = PINN_THOROUGH,
                            .parameters = solver->options.initial_parameters,
                            .curves = solver->options.initial_curves,
                            .tolerance = solver->options.tolerance,
                            .report = show,
                            .context = solver};
}

static bool estimate(PinnSolver *solver) {
    return pinn_fit_estimate(solver->fit, &(PinnEstimateOptions){.profile = true, .bands = true}, &solver->error);
}

static bool find_law(PinnSolver *solver) {
    PinnFitOptions options = fit_options(solver);
    if (pinn_needs_discovery(solver->problem)) {
        solver->discovery.noise = solver->options.white_noise ? NULL : &solver->noise;
        solver->fit = pinn_discover(solver->problem, &options, &solver->discovery, &solver->error);
        solver->outcome.discovery = &solver->discovery;
    } else if (!fit_or_rescue(solver, &options)) {
        return false;
    }
    return solver->fit && (solver->noise.forces || estimate(solver));
}

// Sparse rows can show a real spike as one wild reading. A law that fits them as they stand tells so, and that fit
// stays.
static bool spikes_are_signal(PinnSolver *solver) {
    Buffer mask = {0};
    bool has_spikes = pinn_mask_wild_rows(solver->problem, &mask) && mask.size > 0;
    pinn_unmask(&mask);
    if (!has_spikes || pinn_needs_discovery(solver->problem))
        return false;
    PinnFitOptions options = fit_options(solver);
    work_limit(solver->work, SPIKE_PATIENCE);
    solver->fit = pinn_fit(solver->problem, &options, &solver->error);
    work_lift_limit(solver->work);
    if (solver->fit && solver->fit->stop == PINN_CONVERGED &&
        progress_of(solver->fit).data_loss < SPIKE_MISFIT * SPIKE_MISFIT)
        return true;
    pinn_fit_free(solver->fit);
    solver->fit = NULL;
    return false;
}

static bool find_law_past_glitches(PinnSolver *solver) {
    Buffer mask = {0};
    if (!solver->options.white_noise && spikes_are_signal(solver))
        return estimate(solver);
    bool is_masked = solver->options.white_noise || pinn_mask_wild_rows(solver->problem, &mask);
    bool found = is_masked ? find_law(solver) : FAIL_NO_MEMORY(&solver->error);
    pinn_unmask(&mask);
    return found;
}

static bool study_noise(PinnSolver *solver) {
    PinnFit *fit = solver->fit;
    if (solver->options.white_noise || pinn_problem_measurements(fit->problem) == 0 || work_is_cut_short(solver->work))
        return true;
    solver->outcome.noise = &solver->noise;
    solver->outcome.suggestions = &solver->suggestions;
    return (solver->noise.forces || pinn_noise_fit(fit, solver->discovery.priors, &solver->noise, &solver->error)) &&
           pinn_suggest(fit, &solver->noise, &solver->suggestions, &solver->error);
}

static bool judge(PinnSolver *solver) {
    const PinnNoise *noise = &solver->noise;
    const PinnSuggestions *suggestions = &solver->suggestions;
    PinnEvidence evidence = {.fit = solver->fit,
                             .tolerance = fmax(PINN_TOLERANCE_GAUSS_NEWTON, VERDICT_MARGIN * solver->fit->tolerance),
                             .forced = noise->forces != NULL,
                             .noise_explains = noise->explains && !suggestions->incomplete,
                             .misfit = *noise->misfit ? noise->misfit : solver->discovery.misfit,
                             .incomplete = suggestions->incomplete,
                             .ambiguous = solver->discovery.ambiguous,
                             .advice = suggestions->count > 0 ? suggestions->items[0].summary : NULL,
                             .remark = noise->remark};
    if (work_is_cut_short(solver->work))
        solver->fit->stop = PINN_CUT_SHORT;
    if (!pinn_judge(&evidence, &solver->outcome.judgement, &solver->error))
        return false;
    bool was_cut_meanwhile = work_is_cut_short(solver->work) && solver->fit->stop != PINN_CUT_SHORT;
    return !was_cut_meanwhile || judge(solver);
}

static void solve(void *context) {
    PinnSolver *solver = context;
    if (find_law_past_glitches(solver) && study_noise(solver) && judge(solver))
        solver->outcome.fit = solver->fit;
}

static bool copy_initial_curves(PinnSolver *solver) {
    const PinnProblem *problem = solver->problem;
    PinnCurve *curves = ARENA_NEW(&solver->arena, PinnCurve, problem->run_count);
    for (int run = 0; run < problem->run_count && curves; run++) {
        const PinnCurve *given = &solver->options.initial_curves[run];
        double even[64];
        for (size_t i = 0; i < COUNT_OF(even); i++)
            even[i] = evenly_spaced(problem->runs[run].start, problem->runs[run].end, COUNT_OF(even), i);
        solver->initial_networks[run] =
            pinn_network_from_curve(problem->state_count, problem->orders, given->knots ? given->knots : even,
                                    given->knots ? given->knot_count : COUNT_OF(even), given);
        if (!solver->initial_networks[run])
            return false;
        curves[run] = pinn_network_curve(solver->initial_networks[run]);
    }
    solver->options.initial_curves = curves;
    return curves != NULL;
}

// Before the first fit, the model is zero, with the unknowns at their guesses.
static bool prepare(PinnSolver *solver) {
    const PinnProblem *problem = solver->problem;
    PinnSolverOptions *options = &solver->options;
    Shown *shown = &solver->shown;
    shown->parameters = ARENA_NEW(&solver->arena, double, problem->parameter_count);
    shown->networks = ARENA_NEW(&solver->arena, PinnNetwork *, problem->run_count);
    shown->progress = (PinnProgress){.loss = 1, .data_loss = 1, .windows = 2 * (size_t)problem->run_count};
    solver->initial_networks = ARENA_NEW(&solver->arena, PinnNetwork *, problem->run_count);
    if (options->initial_parameters)
        options->initial_parameters =
            arena_copy(&solver->arena, options->initial_parameters, problem->parameter_count, sizeof(double));
    if (solver->arena.failed || (options->initial_curves && !copy_initial_curves(solver)))
        return false;
    for (int run = 0; run < problem->run_count; run++) {
        if (!(shown->networks[run] = pinn_network_create(problem->state_count, problem->orders, 2)))
            return false;
        shown->networks[run]->knots[0] = problem->runs[run].start;
        shown->networks[run]->knots[1] = problem->runs[run].end;
        for (int i = 0; i < problem->unknown_count; i++)
            shown->parameters[pinn_parameter(problem, i, run)] =
                isnan(problem->unknowns[i].guess) ? 0 : problem->unknowns[i].guess;
    }
    return (solver->work = work_create(solve, solver)) != NULL;
}

PinnSolver *pinn_solver_create(PinnProblem *problem, const PinnSolverOptions *options, Error *error) {
    PinnSolver *solver = calloc(1, sizeof *solver);
    if (solver) {
        solver->problem = problem;
        solver->options = *options;
        if (prepare(solver))
            return solver;
    }
    pinn_solver_destroy(solver);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void pinn_solver_destroy(PinnSolver *solver) {
    if (!solver)
        return;
    work_destroy(solver->work);
    pinn_suggestions_free(&solver->suggestions);
    pinn_noise_free(&solver->noise);
    pinn_fit_free(solver->fit);
    pinn_discovery_free(&solver->discovery);
    for (int run = 0; run < solver->problem->run_count && !solver->arena.failed; run++) {
        pinn_network_free(solver->shown.networks[run]);
        pinn_network_free(solver->initial_networks[run]);
    }
    arena_free(&solver->arena);
    free(solver);
}

size_t pinn_solver_memory(const PinnProblem *problem, size_t measurements, bool white_noise) {
    // The search has freed all but its curves by the time the noise is studied.
    size_t fit = pinn_fit_memory(problem, measurements),
           noise = white_noise ? 0 : pinn_noise_memory(problem, measurements);
    return PROCESS_BYTES + BYTES_PER_MEASUREMENT * measurements + MAX(fit, fit / 3 + noise);
}

static bool has_not_failed(const PinnSolver *solver, bool ended, Error *error) {
    if (ended && !solver->outcome.fit)
        *error = solver->error;
    return !ended || solver->outcome.fit;
}

bool pinn_solver_step(PinnSolver *solver, PinnProgress *progress, Error *error) {
    bool ended = work_step(solver->work);
    *progress = solver->outcome.fit ? progress_of(solver->fit) : solver->shown.progress;
    progress->done = ended;
    return has_not_failed(solver, ended, error);
}

PinnSolverModel pinn_solver_model(const PinnSolver *solver) {
    const PinnFit *fit = solver->outcome.fit;
    return (PinnSolverModel){.problem = fit ? fit->problem : solver->problem,
                             .parameters = fit ? fit->parameters : solver->shown.parameters,
                             .networks = fit ? fit->networks : solver->shown.networks};
}

void pinn_solver_save(const PinnSolver *solver, Buffer *out) {
    work_save(solver->work, out);
}

bool pinn_solver_restore(PinnSolver *solver, Bytes saved, Error *error) {
    return work_restore(solver->work, saved) || FAIL(error, ERROR_INVALID, "the checkpoint could not be restored");
}

bool pinn_solver_finish(PinnSolver *solver, PinnOutcome *outcome, Error *error) {
    work_cut_short(solver->work);
    *outcome = solver->outcome;
    return has_not_failed(solver, true, error);
}
