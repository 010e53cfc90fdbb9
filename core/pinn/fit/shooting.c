#include "core/pinn/fit/shooting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/limits.h"
#include "core/pinn/fit/rows.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/columns.h"

// The component that a condition gives outright, as x(0) = 2*a does, or PINN_NONE.
static int pinned_component(Shooting *shooting, const Jacobian *conditions, const PinnCondition *condition, int index) {
    PinnProblem *problem = shooting->problem;
    const Partial *partial = conditions->partials + conditions->first[index];
    VariableRange states = pinn_state_variables(problem);
    int state, order;
    if (conditions->first[index] == conditions->first[index + 1] ||
        !state_of_variable(problem, partial->variable, &state, &order) || order >= problem->states[state].order)
        return PINN_NONE;
    VariableRange below = {.first = states.first, .end = partial->variable};
    VariableRange above = {.first = partial->variable + 1, .end = states.end};
    bool is_plain = !expression_depends(&problem->pool, partial->expression, states) &&
                    !expression_depends(&problem->pool, condition->residual, below) &&
                    !expression_depends(&problem->pool, condition->residual, above);
    return is_plain ? shooting->system.first_component[state] + order : PINN_NONE;
}

static void pin_at(Shooting *shooting, const PinnRun *run, RunPlan *plan, double time) {
    plan->anchor = time;
    plan->free = shooting->system.freedom;
    for (int i = 0; i < plan->free; i++)
        plan->pins[i] = PINN_NONE;
    for (int i = 0; i < run->condition_count; i++) {
        const PinnCondition *condition = &run->conditions[i];
        int component =
            condition->time == time ? pinned_component(shooting, &plan->conditions, condition, i) : PINN_NONE;
        plan->is_pin[i] = component != PINN_NONE && plan->pins[component] == PINN_NONE;
        if (plan->is_pin[i]) {
            plan->pins[component] = i;
            plan->free--;
        }
    }
}

// The anchor is where the conditions pin everything, or else where the data and conditions begin.
static bool plan_run(Shooting *shooting, const PinnRun *run, RunPlan *plan) {
    Arena *arena = &shooting->arena;

    *plan = (RunPlan){.pins = ARENA_NEW(arena, int, shooting->system.freedom),
                      .is_pin = ARENA_NEW(arena, bool, run->condition_count),
                      .weights = ARENA_NEW(arena, double, run->condition_count)};
    if (arena->failed || !pinn_compile_conditions(shooting->problem, run, arena, &plan->conditions))
        return false;
    pinn_run_anchors(run, &plan->first, &plan->last);
    pin_at(shooting, run, plan, plan->first);
    for (int i = 0; i < run->condition_count && plan->free > 0; i++)
        if (run->conditions[i].time != plan->anchor)
            pin_at(shooting, run, plan, run->conditions[i].time);
    if (plan->free > 0)
        pin_at(shooting, run, plan, plan->first);
    return true;
}

static void weigh_data(Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    double squares = pinn_problem_spread_chi2(problem);
    size_t input_rows = 0;
    for (const PinnRun *run = problem->runs; run < problem->runs + problem->run_count; run++)
        for (int i = 0; i < problem->input_count; i++)
            input_rows += run->inputs[i].count;
    shooting->measurements = (double)pinn_problem_measurements(problem);
    shooting->unit = squares > 0 ? sqrt(squares / shooting->measurements) : 1;
    shooting->most_cells = most_cells(problem, pinn_problem_measurements(problem), input_rows);
}

// No balance of terms tells the size of a function's weights, which cancel. Their priors do.
static void size_weights(Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    double *sizes = shooting->scales.unknowns, largest[PINN_MAX_FUNCTIONS] = {0};
    for (int i = problem->unknown_count - 1; shooting->priors && i >= 0; i--) { // the hidden weights come last
        const PinnUnknown *it = &problem->unknowns[i];
        if (it->role == PINN_HIDDEN && shooting->priors[i] > 0) {
            sizes[i] = shooting->priors[i] * shooting->unit;
            largest[it->index] = fmax(largest[it->index], sizes[i]);
        } else if (it->role == PINN_WEIGHT) {
            sizes[i] = fmax(sizes[i], largest[it->index]);
        }
    }
}

static bool prepare(Shooting *shooting, const double *priors, Work *work) {
    PinnProblem *problem = shooting->problem;
    Arena *arena = &shooting->arena;
    if (!system_init(&shooting->system, problem, arena))
        return false;
    int freedom = shooting->system.freedom, width = columns_padded(1 + freedom + problem->unknown_count);
    marcher_init(&shooting->marcher, &shooting->system, width, work, arena);
    reader_init(&shooting->reader, &shooting->system, width, arena);
    shooting->smoothers = ARENA_NEW(arena, Smoother, problem->run_count);
    shooting->runs = ARENA_NEW(arena, RunPlan, problem->run_count);
    shooting->observables = ARENA_NEW(arena, Jacobian, problem->observable_count);
    shooting->priors = priors ? arena_copy(arena, priors, problem->unknown_count, sizeof *priors) : NULL;
    shooting->unknown_of = unknowns_of_parameters(problem, arena);
    shooting->link_weights = ARENA_NEW(arena, double, freedom);
    shooting->rows = ARENA_NEW(arena, double, (size_t)(width + 1) * ROWS_STRIDE);
    shooting->values = ARENA_NEW(arena, double, problem->state_count * problem->orders);
    shooting->cursors = ARENA_NEW(arena, size_t, problem->observable_count);
    if (arena->failed)
        return false;
    for (int i = 0; i < problem->observable_count; i++)
        if (!problem->observables[i].is_direct &&
            !pinn_compile(problem, &problem->observables[i].formula, 1, arena, &shooting->observables[i]))
            return false;
    for (int run = 0; run < problem->run_count; run++)
        if (!smoother_init(&shooting->smoothers[run], problem, run, arena) ||
            !plan_run(shooting, &problem->runs[run], &shooting->runs[run]))
            return false;
    weigh_data(shooting);
    if (!scales_find(&shooting->scales, &shooting->system, shooting->smoothers, arena))
        return false;
    size_weights(shooting);
    return true;
}

Shooting *shooting_create(PinnProblem *problem, const double *priors, Work *work) {
    Shooting *shooting = calloc(1, sizeof *shooting);
    if (!shooting)
        return NULL;
    shooting->problem = problem;
    shooting->budget = INFINITY;
    if (prepare(shooting, priors, work))
        return shooting;
    shooting_destroy(shooting);
    return NULL;
}

void shooting_destroy(Shooting *shooting) {
    if (!shooting)
        return;
    buffer_free(&shooting->best.segments);
    buffer_free(&shooting->best.x);
    arena_free(&shooting->arena);
    free(shooting);
}

// A pin reads a y + b = 0. It is run at y = 0 for the value, and at that value for its sensitivities.
static void set_pins(Shooting *shooting, int run, const double *x) {
    const PinnProblem *problem = shooting->problem;
    const RunPlan *plan = &shooting->runs[run];
    const Jacobian *conditions = &plan->conditions;
    Cell *cell = &shooting->marcher.cell;
    memset(shooting->values, 0, sizeof(double) * problem->state_count * problem->orders);
    pinn_set_parameters(problem, run, x, conditions->program);
    pinn_set_times(problem, run, &plan->anchor, 1, conditions->program);
    for (int pass = 0; pass < (cell->unknown_column ? 2 : 1); pass++) {
        pinn_set_states(problem, shooting->values, 1, conditions->program);
        program_run(conditions->program, 1);
        for (int i = 0; i < shooting->system.freedom; i++) {
            int pin = plan->pins[i];
            if (pin == PINN_NONE)
                continue;
            const Partial *own = conditions->partials + conditions->first[pin];
            double *row = cell->first + i * cell->width;
            if (pass == 0)
                row[0] = shooting->values[own->variable - 1] =
                    -program_output(conditions->program, pin)[0] / own->values[0];
            for (const Partial *by = own + 1; pass == 1 && by < conditions->partials + conditions->first[pin + 1]; by++)
                row[cell->unknown_column + shooting->system.column[by->variable - pinn_unknown_variable(problem, 0)]] =
                    -by->values[0] / own->values[0];
        }
    }
}

static int free_count(const Shooting *shooting, const Path *path, int index) {
    return segment_is_first(path, index) ? shooting->runs[path_segments(path)[index].run].free
                                         : shooting->system.freedom;
}

int shooting_begin(Shooting *shooting, const Path *path, int index, const double *x, double end, bool sensitivities) {
    const Segment *segment = &path_segments(path)[index];
    const PinnRun *run = &shooting->problem->runs[segment->run];
    Cell *cell = &shooting->marcher.cell;
    int freedom = shooting->system.freedom, free = free_count(shooting, path, index);
    int columns = sensitivities ? 1 + free + shooting->problem->unknown_count : 1;
    cell->width = columns_padded(columns);
    cell->unknown_column = sensitivities ? 1 + free : 0;
    memset(cell->first, 0, sizeof(double) * freedom * cell->width);
    for (int i = 0, taken = 0; i < freedom; i++)
        if (free == freedom || shooting->runs[segment->run].pins[i] == PINN_NONE) {
            cell->first[i * cell->width] = x[segment->offset + taken++];
            if (sensitivities)
                cell->first[i * cell->width + taken] = 1;
        }
    if (free < freedom)
        set_pins(shooting, segment->run, x);
    system_set_parameters(&shooting->system, segment->run, x);
    march_begin(&shooting->marcher, &(MarchPlan){.run = segment->run,
                                                 .start = segment->start,
                                                 .end = end,
                                                 .width = cell->width,
                                                 .unknown_column = cell->unknown_column,
                                                 .tolerance = shooting->tolerance,
                                                 .follows_decay = shooting->follows_decay,
                                                 .sizes = shooting->scales.components,
                                                 .first_step = fmin(1 / shooting->scales.rate, run->end - run->start)});
    return columns;
}

// A change that is relative to a tiny node grows only as the solution does, and so needs no new node.
double shooting_growth(const Shooting *shooting, const double *node, bool is_relative) {
    const Cell *cell = &shooting->marcher.cell;
    const double *sizes = shooting->scales.components;
    const int *pins = shooting->runs[cell->run].pins;
    int freedom = shooting->system.freedom, free = cell->unknown_column - 1;
    double growth = 0;
    for (int j = 0, column = 1; column <= free; j++) {
        if (free < freedom && pins[j] != PINN_NONE)
            continue;
        double value = fabs(node[column - 1]), change = is_relative && value > 0 ? fmin(value, sizes[j]) : sizes[j];
        for (int i = 0; i < freedom; i++)
            growth = fmax(growth, fabs(cell->last[i * cell->width + column]) * change / sizes[i]);
        column++;
    }
    return growth;
}

double nyquist_rate(const Shooting *shooting) {
    const PinnRun *run = &shooting->problem->runs[0];
    if (run->series_count == 0 || run->series->count < 2)
        return INFINITY;
    return M_PI * (double)(run->series->count - 1) /
           (run->series->times[run->series->count - 1] - run->series->times[0]);
}

bool path_has_joints(const Shooting *shooting, const Path *path) {
    const PinnProblem *problem = shooting->problem;
    bool has = path_segment_count(path) > problem->run_count;
    for (int run = 0; run < problem->run_count; run++)
        has |= problem->runs[run].condition_count > shooting->system.freedom - shooting->runs[run].free;
    return has;
}

bool shooting_objective(Shooting *shooting, const Path *path, Arena *arena, Objective *objective) {
    const PinnProblem *problem = shooting->problem;
    const Scales *scales = &shooting->scales;
    int count = path_segment_count(path), freedom = shooting->system.freedom;
    Block *blocks = ARENA_NEW(arena, Block, count);
    double *typical = ARENA_NEW(arena, double, path_size(path));
    Rows *rows = ARENA_NEW(arena, Rows, 1);
    if (arena->failed)
        return false;
    for (int i = 0; i < problem->parameter_count; i++)
        typical[i] = scales->unknowns[shooting->unknown_of[i]];
    for (int index = 0; index < count; index++) {
        const Segment *segment = &path_segments(path)[index];
        blocks[index] = (Block){.run = segment->run,
                                .free = free_count(shooting, path, index),
                                .offset = segment->offset,
                                .linked = !segment_is_last(path, index)};
        for (int i = 0, taken = 0; i < freedom; i++)
            if (blocks[index].free == freedom || shooting->runs[segment->run].pins[i] == PINN_NONE)
                typical[segment->offset + taken++] = 10 * scales->components[i];
    }
    for (int i = 0; i < freedom; i++)
        shooting->link_weights[i] = shooting->firmness * shooting->unit / scales->components[i];
    *rows = (Rows){.shooting = shooting, .path = path};
    *objective = (Objective){.linearise = rows_linearise,
                             .context = rows,
                             .blocks = blocks,
                             .block_count = count,
                             .typical = typical,
                             .is_factor = scales->is_factor,
                             .least_damping = shooting->least_damping,
                             .spent = &shooting->marcher.cell.work,
                             .budget = shooting->budget,
                             .has_joints = path_has_joints(shooting, path)};
    return true;
}

// What the journal keeps of a descent, followed by x.
typedef struct {
    Minimum minimum;
    double chi2, growth, work;
} Descended;

void shooting_descend(Shooting *shooting, Path *path, const Stopping *stopping) {
    Arena arena = {0};
    Objective objective;
    WorkMark mark;
    Marcher *marcher = &shooting->marcher;
    size_t size = sizeof(Descended) + path->x.size;
    Descended *result = arena_alloc(&arena, 1, size);
    shooting->failed |= path->x.failed || path->segments.failed;
    shooting->failed |= shooting->failed || !shooting_objective(shooting, path, &arena, &objective);
    if (!shooting->failed && !work_recall(marcher->work, &mark, result, size)) {
        const Rows *rows = objective.context;
        memcpy(result + 1, path->x.data, path->x.size);
        shooting->failed =
            !minimise(shooting->problem, &objective, stopping, marcher->work, (double *)(result + 1), &result->minimum);
        result->chi2 = isfinite(result->minimum.cost) ? rows->kept_chi2 : INFINITY;
        result->growth = rows->kept_growth;
        result->work = marcher->cell.work + result->minimum.work;
        work_record(marcher->work, mark, result, size);
    }
    path->minimum = (Minimum){.stop = PINN_UNDEFINED, .cost = INFINITY};
    if (!shooting->failed) {
        memcpy(path->x.data, result + 1, path->x.size);
        path->minimum = result->minimum;
        path->chi2 = result->chi2;
        path->growth = result->growth;
        marcher->cell.work = result->work;
    }
    arena_free(&arena);
}
