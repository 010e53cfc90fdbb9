#include "core/pinn/adam_judge.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/solver.h"

#define ADVICE "Try more steps or a larger physics_weight, or the default method, gauss-newton."

enum { COMPARED_TIMES = 500 };
static const double ERRORS_APART = 2; // an unknown may be this many standard errors off, beyond the tolerance

static bool fit_exactly(PinnProblem *problem, PinnSolver *solver, PinnSolution *exact, PinnJudgement *judgement,
                        Error *error) {
    for (PinnProgress progress = {0}; !progress.done;)
        if (!pinn_solver_step(solver, &progress, error))
            return false;
    return pinn_solver_finish(solver, exact, error) && pinn_judge(problem, exact, judgement, error);
}

static bool report_unknowns(const PinnProblem *problem, const PinnSolution *rough, const PinnSolution *exact,
                            PinnJudgement *judgement) {
    for (int i = 0; i < problem->unknown_count; i++) {
        double value = rough->unknowns[i], best = exact->unknowns[i];
        double error = fmax(0, fmax(rough->uncertainty->stderrs[i], exact->uncertainty->stderrs[i]));
        if (fabs(value - best) <= rough->tolerance * fabs(best) + ERRORS_APART * error)
            continue;
        text_format(judgement->summary, sizeof judgement->summary,
                    "The unknowns have not settled: %s is %.4g, but an exact solution fits best with %.4g. " ADVICE,
                    problem->unknowns[i].name, value, best);
        return true;
    }
    return false;
}

static bool report_curve(const PinnProblem *problem, const PinnSolution *rough, const PinnSolution *exact,
                         PinnJudgement *judgement) {
    double sizes[PINN_MAX_STATES] = {0}, gaps[PINN_MAX_STATES] = {0};
    for (size_t i = 0; i < COMPARED_TIMES; i++) {
        double time = evenly_spaced(problem->start, problem->end, COMPARED_TIMES, i);
        double own[PINN_MAX_STATES][PINN_ORDERS], best[PINN_MAX_STATES][PINN_ORDERS];
        rough->curve.evaluate(rough->curve.model, &time, 1, own[0]);
        exact->curve.evaluate(exact->curve.model, &time, 1, best[0]);
        for (int state = 0; state < problem->state_count; state++) {
            sizes[state] = fmax(sizes[state], fabs(best[state][0]));
            gaps[state] = fmax(gaps[state], fabs(own[state][0] - best[state][0]));
        }
    }
    for (int state = 0; state < problem->state_count; state++) {
        if (sizes[state] == 0 || gaps[state] <= rough->tolerance * sizes[state])
            continue;
        text_format(judgement->summary, sizeof judgement->summary,
                    "The curve has not settled: %s differs from the exact solution that fits best by %.2g of its size, "
                    "where %.2g is allowed. " ADVICE,
                    problem->states[state].name, gaps[state] / sizes[state], rough->tolerance);
        return true;
    }
    return false;
}

static bool compare(PinnProblem *problem, AdamEstimate *estimate, const PinnSolution *rough, const PinnSolution *exact,
                    PinnJudgement *judgement, Error *error) {
    bool unsettled =
        report_unknowns(problem, rough, exact, judgement) || report_curve(problem, rough, exact, judgement);
    for (int i = 0; i < problem->unknown_count; i++)
        estimate->uncertainty.stderrs[i] =
            hypot(estimate->uncertainty.stderrs[i], rough->unknowns[i] - exact->unknowns[i]);
    if (unsettled)
        judgement->verdict = PINN_NOT_CONVERGED;
    return unsettled || pinn_judge(problem, rough, judgement, error); // the summary quotes the errors
}

static bool audit(PinnProblem *problem, AdamEstimate *estimate, const PinnSolution *rough, PinnJudgement *judgement,
                  Error *error) {
    PinnSolverOptions options = {.initial_curve = &rough->curve, .initial_unknowns = rough->unknowns};
    PinnSolver *solver = pinn_solver_create(problem, &options, error);
    if (!solver)
        return false;
    PinnSolution exact;
    PinnJudgement on_exact;
    bool audited = fit_exactly(problem, solver, &exact, &on_exact, error);
    if (audited && on_exact.verdict == PINN_OK) {
        audited = compare(problem, estimate, rough, &exact, judgement, error);
    } else if (audited && on_exact.verdict != PINN_NOT_CONVERGED) {
        // What is wrong is the problem itself, and the network's slack only hid that.
        judgement->verdict = on_exact.verdict;
        judgement->trust_until = on_exact.trust_until;
        text_format(judgement->summary, sizeof judgement->summary, "%s", on_exact.summary);
    }
    pinn_solver_destroy(solver);
    return audited;
}

bool adam_judge(const AdamTrainer *trainer, AdamEstimate *estimate, PinnSolution *solution, PinnJudgement *judgement,
                Error *error) {
    PinnProblem *problem = trainer->problem;
    for (int i = 0; i < problem->unknown_count; i++)
        estimate->unknowns[i] = adam_unknown(trainer, i);
    *solution = (PinnSolution){perceptron_curve(&trainer->network), estimate->unknowns, &estimate->uncertainty,
                               PINN_TOLERANCE_ADAM};
    return pinn_uncertainty_of_curve(problem, &solution->curve, estimate->unknowns, &estimate->uncertainty, error) &&
           pinn_judge(problem, solution, judgement, error) &&
           (judgement->verdict != PINN_OK || audit(problem, estimate, solution, judgement, error));
}
