#include "core/pinn/fit/sameness.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "core/pinn/problem/evaluate.h"

enum { MOST_PAIRED = 24, MOST_PAIRS = 3, MOST_EXCHANGED = 12 }; // with more parameters, pairs of them are not tried

#define ROUNDING 1e-9 // of each parameter

static void seed_points(Sameness *sameness) {
    const Shooting *shooting = sameness->shooting;
    const PinnProblem *problem = shooting->problem;
    const System *system = &shooting->system;
    PinnCurve curve = smoother_curve(&shooting->smoothers[0]);
    Random random = random_seeded(0, 1);
    for (int i = 0; i < PROGRAM_BATCH; i++)
        sameness->times[i] = random_uniform(&random, shooting->runs[0].first, shooting->runs[0].last);
    curve.evaluate(curve.model, sameness->times, PROGRAM_BATCH, sameness->states);
    double *value = sameness->states;
    for (int i = 0; i < PROGRAM_BATCH * problem->state_count; i++)
        for (int order = 0; order < problem->orders; order++, value++) {
            double size = shooting->scales.components[system->first_component[i % problem->state_count]];
            *value = (isfinite(*value) ? *value : 0) +
                     random_uniform(&random, 0, 1) * size * pow(shooting->scales.rate, order);
        }
}

bool sameness_init(Sameness *sameness, Shooting *shooting, Arena *arena) {
    PinnProblem *problem = shooting->problem;
    const PinnRun *run = &problem->runs[0];
    int most = problem->state_count + problem->observable_count + run->condition_count, count = 0;
    Expression *formulas = ARENA_NEW(arena, Expression, most);
    *sameness = (Sameness){.shooting = shooting,
                           .states = ARENA_NEW(arena, double, PROGRAM_BATCH * problem->state_count * problem->orders),
                           .values = ARENA_NEW(arena, double, most *PROGRAM_BATCH),
                           .allowances = ARENA_NEW(arena, double, most *PROGRAM_BATCH),
                           .trial = ARENA_NEW(arena, double, problem->parameter_count)};
    if (arena->failed)
        return false;
    for (int i = 0; i < problem->state_count; i++)
        formulas[count++] = problem->residuals[i];
    for (int i = 0; i < problem->observable_count; i++)
        formulas[count++] = problem->observables[i].formula;
    for (int i = 0; i < run->condition_count; i++)
        formulas[count++] = run->conditions[i].residual;
    if (!pinn_compile(problem, formulas, count, arena, &sameness->formulas))
        return false;
    seed_points(sameness);
    pinn_set_times(problem, 0, sameness->times, PROGRAM_BATCH, sameness->formulas.program);
    pinn_set_states(problem, sameness->states, PROGRAM_BATCH, sameness->formulas.program);
    return true;
}

static void note_law(Sameness *sameness, int run, const double *parameters, const double *slack) {
    const PinnProblem *problem = sameness->shooting->problem;
    const Jacobian *formulas = &sameness->formulas;
    pinn_set_parameters(problem, run, parameters, formulas->program);
    program_run(formulas->program, PROGRAM_BATCH);
    memset(sameness->allowances, 0, sizeof(double) * formulas->count * PROGRAM_BATCH);
    for (int i = 0; i < formulas->count; i++) {
        memcpy(sameness->values + i * PROGRAM_BATCH, program_output(formulas->program, i),
               sizeof(double) * PROGRAM_BATCH);
        for (const Partial *by = formulas->partials + formulas->first[i];
             by < formulas->partials + formulas->first[i + 1]; by++) {
            int unknown = by->variable - pinn_unknown_variable(problem, 0);
            if (unknown < 0)
                continue;
            int parameter = pinn_parameter(problem, unknown, run);
            double change = ROUNDING * fabs(parameters[parameter]) + (slack ? slack[parameter] : 0);
            for (int point = 0; point < PROGRAM_BATCH; point++)
                sameness->allowances[i * PROGRAM_BATCH + point] += fabs(by->values[point]) * change;
        }
    }
}

static bool is_same_in_run(Sameness *sameness, int run, const double *a, const double *b, const double *slack) {
    const Jacobian *formulas = &sameness->formulas;
    note_law(sameness, run, a, slack);
    pinn_set_parameters(sameness->shooting->problem, run, b, formulas->program);
    program_run(formulas->program, PROGRAM_BATCH);
    for (int i = 0; i < formulas->count; i++) {
        double difference = 0, allowed = 0;
        for (int point = 0; point < PROGRAM_BATCH; point++) {
            double value = sameness->values[i * PROGRAM_BATCH + point];
            double allowance = sameness->allowances[i * PROGRAM_BATCH + point];
            if (isfinite(value + allowance)) {
                difference += fabs(program_output(formulas->program, i)[point] - value);
                allowed += allowance;
            }
        }
        if (!(difference <= allowed))
            return false;
    }
    return true;
}

bool laws_are_same(Sameness *sameness, const double *a, const double *b, const double *slack) {
    for (int run = 0; run < sameness->shooting->problem->run_count; run++)
        if (!is_same_in_run(sameness, run, a, b, slack))
            return false;
    return true;
}

static const PinnUnknown *unknown_at(const Sameness *sameness, int parameter) {
    return &sameness->shooting->problem->unknowns[sameness->shooting->unknown_of[parameter]];
}

static bool is_allowed(const Sameness *sameness, int parameter, double value) {
    return value >= unknown_at(sameness, parameter)->min && value <= unknown_at(sameness, parameter)->max;
}

// Keeps the trial if it is within the bounds and the law stays the same; else puts it back.
static bool adopt_trial(Sameness *sameness, double *parameters, int changed) {
    const PinnProblem *problem = sameness->shooting->problem;
    int own = changed - problem->shared_count;
    bool is_same = own < 0 ? laws_are_same(sameness, parameters, sameness->trial, NULL)
                           : is_same_in_run(sameness, own / problem->per_run_count, parameters, sameness->trial, NULL);
    for (int i = 0; i < problem->parameter_count && is_same; i++)
        is_same = is_allowed(sameness, i, sameness->trial[i]);
    memcpy(is_same ? parameters : sameness->trial, is_same ? sameness->trial : parameters,
           problem->parameter_count * sizeof *parameters);
    return is_same;
}

// Alone, or with a phase that is turned or moved by half a cycle: cos(-w t - p), -F cos(w t + p + π).
static void turn_sign(Sameness *sameness, double *parameters, int index) {
    const PinnProblem *problem = sameness->shooting->problem;
    const bool *is_factor = sameness->shooting->scales.is_factor;
    sameness->trial[index] *= -1;
    if (adopt_trial(sameness, parameters, index) || problem->parameter_count > MOST_PAIRED)
        return;
    for (int other = 0; other < problem->parameter_count; other++)
        for (int form = 0; form < 3 && other != index; form++) {
            bool is_phase = !is_factor[sameness->shooting->unknown_of[other]] &&
                            fabs(sameness->shooting->scales.time_powers[sameness->shooting->unknown_of[other]]) < 0.5;
            if (!is_phase && !(form == 0 && parameters[other] < 0))
                continue;
            sameness->trial[index] *= -1;
            sameness->trial[other] = form == 0 ? -parameters[other] : M_PI + (form == 1 ? 1 : -1) * parameters[other];
            if (adopt_trial(sameness, parameters, MIN(index, other)))
                return;
        }
}

void choose_usual_form(Sameness *sameness, double *parameters) {
    int count = sameness->shooting->problem->parameter_count;
    memcpy(sameness->trial, parameters, count * sizeof *parameters);
    for (int i = 0; i < count; i++)
        if (parameters[i] < 0 && unknown_at(sameness, i)->role == PINN_DECLARED)
            turn_sign(sameness, parameters, i);
    for (int i = 0; i < count; i++) {
        double middle = isnan(unknown_at(sameness, i)->guess) ? 0 : unknown_at(sameness, i)->guess;
        if (fabs(parameters[i] - middle) > M_PI && fabs(parameters[i]) < 1 / sqrt(ROUNDING) &&
            !sameness->shooting->scales.is_factor[sameness->shooting->unknown_of[i]]) {
            sameness->trial[i] = middle + remainder(parameters[i] - middle, 2 * M_PI);
            adopt_trial(sameness, parameters, i);
        }
    }
}

static void exchange(double *values, int a, int b) {
    double kept = values[a];
    values[a] = values[b];
    values[b] = kept;
}

static bool may_exchange(const Sameness *sameness, const double *parameters, int a, int b) {
    const Scales *scales = &sameness->shooting->scales;
    int of_a = sameness->shooting->unknown_of[a], of_b = sameness->shooting->unknown_of[b];
    return sameness->trial[a] == parameters[a] && sameness->trial[b] == parameters[b] &&
           fabs(parameters[a] - parameters[b]) > sqrt(ROUNDING) * fabs(parameters[a]) &&
           unknown_at(sameness, a)->role == PINN_DECLARED && unknown_at(sameness, b)->role == PINN_DECLARED &&
           fabs(scales->time_powers[of_a] - scales->time_powers[of_b]) < 0.5 &&
           is_allowed(sameness, a, parameters[b]) && is_allowed(sameness, b, parameters[a]);
}

static bool find_exchanges(Sameness *sameness, const double *parameters, int first, int pairs) {
    int count = sameness->shooting->problem->shared_count;
    for (int a = first; a < count && pairs > 0; a++)
        for (int b = a + 1; b < count; b++) {
            if (!may_exchange(sameness, parameters, a, b))
                continue;
            exchange(sameness->trial, a, b);
            if (laws_are_same(sameness, parameters, sameness->trial, NULL) ||
                find_exchanges(sameness, parameters, a + 1, pairs - 1))
                return true;
            exchange(sameness->trial, a, b);
        }
    return false;
}

bool exchange_alike(Sameness *sameness, double *parameters) {
    const PinnProblem *problem = sameness->shooting->problem;
    memcpy(sameness->trial, parameters, problem->parameter_count * sizeof *parameters);
    if (problem->shared_count > MOST_EXCHANGED || !find_exchanges(sameness, parameters, 0, MOST_PAIRS))
        return false;
    memcpy(parameters, sameness->trial, problem->parameter_count * sizeof *parameters);
    return true;
}
