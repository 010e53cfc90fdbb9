#include "core/pinn/fit/matching.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/rows.h"
#include "core/pinn/problem/evaluate.h"

enum { LEAST_POINTS = 128, POINTS_PER_UNKNOWN = 8, ITERATIONS = 60 };

#define SETTLED 1e-6
#define DAMPING 1e-3
#define LEAST_DAMPING 1e-7
#define PRIOR_WEIGHT 3 // derivatives are about this much noisier than the data that the priors were weighed against
#define EDGE 0.02      // of the rows at each end, where a smoother's derivatives are poor

static const double *states_at(const Matching *matching, int run, int point) {
    const PinnProblem *problem = matching->shooting->problem;
    return matching->states + ((size_t)run * matching->points + point) * problem->state_count * problem->orders;
}

// Even in the rows of the longest series, but shaken by the golden ratio so as not to keep step with an oscillation.
static void choose_times(const PinnRun *run, int count, double *times) {
    const PinnSeries *longest = run->series;
    for (int i = 1; i < run->series_count; i++)
        longest = run->series[i].count > longest->count ? &run->series[i] : longest;
    for (int i = 0; i < count; i++) {
        double share = EDGE + (1 - 2 * EDGE) * (i + fmod(0.618034 * i, 1)) / count;
        times[i] = run->series_count ? longest->times[(size_t)(share * (double)longest->count)] : run->start;
    }
}

// A partial by a state that the curves do not show, in any run.
static bool is_blind(const Matching *matching, const Jacobian *jacobian, int formula) {
    const PinnProblem *problem = matching->shooting->problem;
    for (int i = jacobian->first[formula]; i < jacobian->first[formula + 1]; i++) {
        int variable = jacobian->partials[i].variable;
        for (int run = 0; run < problem->run_count && range_holds(pinn_state_variables(problem), variable); run++)
            if (isnan(states_at(matching, run, 0)[variable - 1]))
                return true;
    }
    return false;
}

// An equation is divided by what multiplies its highest derivative, so that m = c = k = 0 is no fit.
static Expression normalise(const Matching *matching, int equation, double *weight) {
    const Shooting *shooting = matching->shooting;
    PinnProblem *problem = shooting->problem;
    const Jacobian *jacobian = &shooting->system.equations;
    Expression residual = problem->residuals[equation];
    for (int i = jacobian->first[equation], state, order; i < jacobian->first[equation + 1]; i++) {
        int variable = jacobian->partials[i].variable;
        if (!state_of_variable(problem, variable, &state, &order) || order < problem->states[state].order)
            continue;
        *weight = 1 / (shooting->scales.rate *
                       shooting->scales.components[shooting->system.first_component[state] + order - 1]);
        return expression_binary(&problem->pool, OP_DIVIDE, residual,
                                 expression_derivative(&problem->pool, residual, variable));
    }
    return residual;
}

bool matching_init(Matching *matching, Shooting *shooting, const PinnCurve *curves, Arena *arena) {
    PinnProblem *problem = shooting->problem;
    size_t runs = problem->run_count, row = (size_t)problem->state_count * problem->orders;
    size_t wanted = MAX(LEAST_POINTS, POINTS_PER_UNKNOWN * problem->parameter_count / problem->state_count);
    size_t points = round_up(divide_up(wanted, runs), PROGRAM_BATCH);
    Expression *formulas = ARENA_NEW(arena, Expression, problem->state_count);
    *matching = (Matching){.shooting = shooting,
                           .is_usable = ARENA_NEW(arena, bool, problem->state_count),
                           .points = (int)points,
                           .times = ARENA_NEW(arena, double, runs *points),
                           .states = ARENA_NEW(arena, double, runs *points *row),
                           .weights = ARENA_NEW(arena, double, problem->state_count),
                           .typical = ARENA_NEW(arena, double, problem->parameter_count),
                           .blocks = ARENA_NEW(arena, Block, runs),
                           .curves = curves};
    if (arena->failed)
        return false;
    for (size_t run = 0; run < runs; run++) {
        choose_times(&problem->runs[run], (int)points, matching->times + run * points);
        curves[run].evaluate(curves[run].model, matching->times + run * points, points,
                             matching->states + run * points * row);
        matching->blocks[run] = (Block){.run = (int)run, .offset = problem->parameter_count};
    }
    for (int i = 0; i < problem->parameter_count; i++)
        matching->typical[i] = shooting->scales.unknowns[shooting->unknown_of[i]];
    for (int i = 0; i < problem->state_count; i++) {
        matching->is_usable[i] = !is_blind(matching, &shooting->system.equations, i);
        matching->usable_count += matching->is_usable[i];
        formulas[i] = matching->is_usable[i] ? normalise(matching, i, &matching->weights[i]) : EXPRESSION_ZERO;
    }
    return pinn_compile(problem, formulas, problem->state_count, arena, &matching->equations);
}

// A point at which the formula is not finite, as where a smoother dips below zero under a root, counts as a miss of 1.
static double fold_formula(const Matching *matching, const Jacobian *jacobian, int formula, int count, double weight,
                           Block *block) {
    const Shooting *shooting = matching->shooting;
    int unknowns = shooting->problem->unknown_count, first = pinn_unknown_variable(shooting->problem, 0);
    double *rows = shooting->rows, *residuals = rows + unknowns * PROGRAM_BATCH, cost = 0;
    const double *values = program_output(jacobian->program, formula);
    memset(rows, 0, sizeof(double) * unknowns * PROGRAM_BATCH);
    for (int i = 0; i < count; i++) {
        residuals[i] = isfinite(values[i]) ? weight * values[i] : 1;
        cost += residuals[i] * residuals[i];
    }
    for (int p = jacobian->first[formula]; p < jacobian->first[formula + 1]; p++) {
        const Partial *partial = &jacobian->partials[p];
        for (int i = 0; i < count && partial->variable >= first; i++)
            if (isfinite(values[i] + partial->values[i]))
                rows[shooting->system.column[partial->variable - first] * PROGRAM_BATCH + i] =
                    weight * partial->values[i];
    }
    fold_rows(block->triangle, unknowns + 1, rows, count, PROGRAM_BATCH);
    shooting_spend(matching->shooting,
                   500 + 15.0 * (unknowns + 1) * (2 + jacobian->first[formula + 1] - jacobian->first[formula]));
    return cost;
}

static double fold_conditions(const Matching *matching, const double *x, Block *block) {
    const Shooting *shooting = matching->shooting;
    const PinnProblem *problem = shooting->problem;
    const PinnRun *run = &problem->runs[block->run];
    const Jacobian *conditions = &shooting->runs[block->run].conditions;
    const PinnCurve *curve = &matching->curves[block->run];
    double cost = 0;
    for (int i = 0; i < run->condition_count; i++) {
        int end = conditions->first[i + 1];
        if (end == conditions->first[i] || conditions->partials[end - 1].variable < pinn_unknown_variable(problem, 0) ||
            is_blind(matching, conditions, i))
            continue;
        curve->evaluate(curve->model, &run->conditions[i].time, 1, shooting->values);
        pinn_set_parameters(problem, block->run, x, conditions->program);
        pinn_set_times(problem, block->run, &run->conditions[i].time, 1, conditions->program);
        pinn_set_states(problem, shooting->values, 1, conditions->program);
        program_run(conditions->program, 1);
        cost += fold_formula(matching, conditions, i, 1, 1 / condition_size(shooting, conditions, i), block);
    }
    return cost;
}

static double fold_priors(const Matching *matching, const double *x, Block *block) {
    const Shooting *shooting = matching->shooting;
    int unknowns = shooting->problem->unknown_count;
    double cost = 0, *row = shooting->rows;
    for (int i = 0; shooting->priors && i < unknowns; i++) {
        if (!(shooting->priors[i] > 0))
            continue;
        double weight = PRIOR_WEIGHT / (shooting->priors[i] * shooting->unit);
        memset(row, 0, unknowns * sizeof *row);
        row[shooting->system.column[i]] = weight;
        row[unknowns] = weight * x[pinn_parameter(shooting->problem, i, 0)];
        cost += row[unknowns] * row[unknowns];
        fold_rows(block->triangle, unknowns + 1, row, 1, 1);
    }
    return cost;
}

static bool linearise(void *context, const double *x, double limit, Linear *linear) {
    const Matching *matching = context;
    Shooting *shooting = matching->shooting;
    const PinnProblem *problem = shooting->problem;
    Program *program = matching->equations.program;
    int columns = problem->unknown_count + 1;
    double sum = 0;
    linear->cost = 0;
    for (int run = 0; run < problem->run_count && linear->cost < limit; run++) {
        Block *block = &linear->blocks[run];
        memset(block->triangle, 0, sizeof(double) * columns * columns);
        pinn_set_parameters(problem, run, x, program);
        for (int first = 0; first < matching->points; first += PROGRAM_BATCH) {
            pinn_set_times(problem, run, matching->times + run * matching->points + first, PROGRAM_BATCH, program);
            pinn_set_states(problem, states_at(matching, run, first), PROGRAM_BATCH, program);
            program_run(program, PROGRAM_BATCH);
            for (int i = 0; i < problem->state_count; i++)
                if (matching->is_usable[i])
                    linear->cost +=
                        fold_formula(matching, &matching->equations, i, PROGRAM_BATCH, matching->weights[i], block);
        }
        linear->cost += fold_conditions(matching, x, block) + (run == 0 ? fold_priors(matching, x, block) : 0);
        for (int i = 0; i < columns * columns; i++)
            sum += block->triangle[i];
    }
    return isfinite(sum) && linear->cost < limit && !work_is_cut_short(shooting->marcher.work);
}

double matching_descend(Matching *matching, double *parameters) {
    Shooting *shooting = matching->shooting;
    const PinnProblem *problem = shooting->problem;
    double rows = fmax(1, (double)matching->usable_count * matching->points * problem->run_count);
    Objective objective = {.linearise = linearise,
                           .context = matching,
                           .blocks = matching->blocks,
                           .block_count = problem->run_count,
                           .typical = matching->typical,
                           .is_factor = shooting->scales.is_factor,
                           .least_damping = LEAST_DAMPING};
    Stopping stopping = {.iterations = ITERATIONS,
                         .settled = SETTLED,
                         .negligible = 1e-12 * rows,
                         .damping = DAMPING,
                         .held = PINN_NONE};
    Minimum minimum = {.cost = INFINITY};
    shooting->failed |= !minimise(problem, &objective, &stopping, shooting->marcher.work, parameters, &minimum);
    shooting->marcher.cell.work += minimum.work;
    return minimum.cost / rows;
}

Spectrum matching_left_over(Matching *matching, const double *parameters) {
    Shooting *shooting = matching->shooting;
    PinnProblem *problem = shooting->problem;
    const SeriesSmoother *smoother = shooting->smoothers[0].series;
    Program *program = matching->equations.program;
    double times[SPECTRUM_ROWS], values[SPECTRUM_ROWS];
    PinnSeries residuals = {.times = times, .values = values, .spread = 1};
    Spectrum spectrum = {0};
    pinn_set_parameters(problem, 0, parameters, program);
    for (size_t row = 0; row < smoother->series->count && residuals.count < SPECTRUM_ROWS;
         row += spectrum_stride(smoother)) {
        double time = times[residuals.count] = smoother->series->times[row], sum = 0;
        matching->curves[0].evaluate(matching->curves[0].model, &time, 1, shooting->values);
        pinn_set_times(problem, 0, &time, 1, program);
        pinn_set_states(problem, shooting->values, 1, program);
        program_run(program, 1);
        for (int i = 0; i < problem->state_count; i++)
            sum += matching->weights[i] * *program_output(program, i);
        values[residuals.count++] = isfinite(sum) ? sum : 0;
    }
    spectrum_add(&spectrum, &(SeriesSmoother){.series = &residuals});
    return spectrum;
}
