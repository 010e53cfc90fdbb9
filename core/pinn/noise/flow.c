#include "core/pinn/noise/flow.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define STEP_TURN 0.15 // radians in a Runge-Kutta step, which then misjudges a frequency by four parts in a million
enum { MOST_STEPS = 64, VECTORS = 6, MATRICES = 4 };

bool flow_init(Flow *flow, const Rates *rates, Arena *arena) {
    PinnProblem *problem = rates->problem;
    int size = rates->size;
    if (size > KALMAN_MAX_SIZE || !rates->is_explicit)
        return false;
    *flow = (Flow){.rates = rates,
                   .conditions = ARENA_NEW(arena, Jacobian, problem->run_count),
                   .scratch =
                       ARENA_NEW(arena, Lanes, VECTORS * size + (MATRICES + 1 + problem->state_count) * size * size)};
    VariableRange states = pinn_state_variables(problem);
    JacobianShape shape = {
        .by = &states,
        .range_count = 1,
        .variables = {.count = pinn_variable_count(problem), .first_uniform = pinn_blank_variable(problem)}};
    for (int run = 0; run < problem->run_count; run++)
        if (arena->failed || !rates_compile_conditions(rates, run, arena, &flow->conditions[run]))
            return false;
    return jacobian_compile(&problem->pool, rates->highest, problem->state_count, &shape, arena, &flow->slopes);
}

// Each lane is one interval between nodes.
typedef struct {
    const Flow *flow;
    int run, size, count;
    Lanes start, end, step;
    Lanes *state, *trial, *slope, *change; // [size]
    Lanes *bend, *jump; // [size]: k1 - k2 - k3 + k4, which is tiny where f is smooth; its largest magnitude
    Lanes *slopes;      // [size][size]: df/dz in the middle of the step, times half the step
    Lanes *half, *whole, *spare, *transition; // [size][size]; the first two carry over half a step and a whole one
    Lanes *diffusions;                        // [states][size][size]
} Batch;

static inline void add_product(double *restrict sum, const double *restrict a, const double *restrict b) {
    for (int i = 0; i < PROGRAM_BATCH; i++)
        sum[i] += a[i] * b[i];
}

static inline void add_multiple(double *restrict sum, double factor, const double *restrict a) {
    for (int i = 0; i < PROGRAM_BATCH; i++)
        sum[i] += factor * a[i];
}

static inline void set_product(double *restrict product, const double *restrict a, const double *restrict b) {
    for (int i = 0; i < PROGRAM_BATCH; i++)
        product[i] = a[i] * b[i];
}

// out = a b, or a b' if transposed.
static void multiply(int n, Lanes *a, Lanes *b, bool transposed, Lanes *out) {
    int across = transposed ? n : 1, down = transposed ? 1 : n;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            set_product(out[i * n + j], a[i * n], b[j * across]);
            for (int k = 1; k < n; k++)
                add_product(out[i * n + j], a[i * n + k], b[k * down + j * across]);
        }
}

static void add_identity(int n, Lanes *matrix, double factor) {
    for (int i = 0; i < n; i++)
        for (int lane = 0; lane < PROGRAM_BATCH; lane++)
            matrix[i * n + i][lane] += factor;
}

// An interval's ends are read from within, where an input or a switch may jump.
static void set_time(const Batch *batch, double steps) {
    Lanes times;
    for (int lane = 0; lane < PROGRAM_BATCH; lane++) {
        double time = batch->start[lane] + steps * batch->step[lane], margin = 1e-7 * batch->step[lane];
        time = MAX(time, batch->start[lane] + margin);
        times[lane] = MIN(time, batch->end[lane] - margin);
    }
    pinn_set_times(batch->flow->rates->problem, batch->run, times, batch->count, batch->flow->slopes.program);
}

// One stage of Runge-Kutta: slope = step * f(state + reach * slope), change += weight * slope.
static void take_stage(const Batch *batch, double reach, double weight) {
    const Rates *rates = batch->flow->rates;
    Program *program = batch->flow->slopes.program;
    memcpy(batch->trial, batch->state, batch->size * sizeof(Lanes));
    for (int state = 0; state < rates->problem->state_count; state++)
        for (int i = rates->first[state]; i < rates->first[state + 1]; i++) {
            if (reach > 0)
                add_multiple(batch->trial[i], reach, batch->slope[i]);
            memcpy(program_input(program, pinn_state_variable(rates->problem, state, i - rates->first[state])),
                   batch->trial[i], sizeof(Lanes));
        }
    program_run(program, batch->count);
    for (int state = 0; state < rates->problem->state_count; state++)
        for (int i = rates->first[state]; i < rates->first[state + 1]; i++) {
            const double *rate = i < rates_top(rates, state) ? batch->trial[i + 1] : program_output(program, state);
            set_product(batch->slope[i], batch->step, rate);
            add_multiple(batch->change[i], weight, batch->slope[i]);
            add_multiple(batch->bend[i], reach == 0.5 ? -1 : 1, batch->slope[i]);
        }
}

static void keep_slopes(const Batch *batch) {
    const Rates *rates = batch->flow->rates;
    const Jacobian *slopes = &batch->flow->slopes;
    int n = batch->size;
    memset(batch->slopes, 0, sizeof(Lanes) * n * n);
    for (int state = 0; state < slopes->count; state++) {
        int top = rates_top(rates, state);
        for (int i = rates->first[state]; i < top; i++)
            add_multiple(batch->slopes[i * n + i + 1], 0.5, batch->step);
        for (int k = slopes->first[state]; k < slopes->first[state + 1]; k++) {
            double *entry = batch->slopes[top * n + rates->component[slopes->partials[k].variable]];
            for (int lane = 0; lane < batch->count; lane++)
                entry[lane] = finite_or_zero(slopes->partials[k].values[lane]) * batch->step[lane] / 2;
        }
    }
}

// half = exp(S) = I + S (6 I + S (3 I + S)) / 6, to the third order.
static void exponentiate(const Batch *batch) {
    int n = batch->size;
    memcpy(batch->whole, batch->slopes, sizeof(Lanes) * n * n);
    add_identity(n, batch->whole, 3);
    multiply(n, batch->slopes, batch->whole, false, batch->spare);
    add_identity(n, batch->spare, 6);
    multiply(n, batch->slopes, batch->spare, false, batch->half);
    for (int i = 0; i < n * n; i++)
        for (int lane = 0; lane < PROGRAM_BATCH; lane++)
            batch->half[i][lane] *= 1.0 / 6;
    add_identity(n, batch->half, 1);
    multiply(n, batch->half, batch->half, false, batch->whole);
}

// Q = E Q E' + the integral over the step of exp(A s) g g' exp(A s)', by Simpson's rule. g picks one component.
static void diffuse(const Batch *batch, int component, bool is_first, Lanes *diffusion) {
    int n = batch->size;
    if (is_first)
        memset(diffusion, 0, sizeof(Lanes) * n * n);
    else {
        multiply(n, batch->whole, diffusion, false, batch->spare);
        multiply(n, batch->spare, batch->whole, true, diffusion);
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            Lanes sum, middle;
            set_product(sum, batch->whole[i * n + component], batch->whole[j * n + component]);
            set_product(middle, batch->half[i * n + component], batch->half[j * n + component]);
            double begun = i == component && j == component;
            for (int lane = 0; lane < PROGRAM_BATCH; lane++)
                sum[lane] = (sum[lane] + 4 * middle[lane] + begun) * (1.0 / 6);
            add_product(diffusion[i * n + j], batch->step, sum);
        }
}

static void take_step(const Batch *batch, int step) {
    const Rates *rates = batch->flow->rates;
    int n = batch->size;
    memset(batch->change, 0, n * sizeof(Lanes));
    memset(batch->bend, 0, n * sizeof(Lanes));
    if (step == 0)
        set_time(batch, 0);
    take_stage(batch, 0, 1.0 / 6);
    set_time(batch, step + 0.5);
    take_stage(batch, 0.5, 1.0 / 3);
    take_stage(batch, 0.5, 1.0 / 3);
    keep_slopes(batch);
    set_time(batch, step + 1);
    take_stage(batch, 1, 1.0 / 6);
    for (int i = 0; i < n; i++) {
        add_multiple(batch->state[i], 1, batch->change[i]);
        for (int lane = 0; lane < PROGRAM_BATCH; lane++)
            batch->jump[i][lane] = MAX(fabs(batch->bend[i][lane]), batch->jump[i][lane]);
    }
    exponentiate(batch);
    if (step > 0)
        multiply(n, batch->whole, batch->transition, false, batch->spare);
    memcpy(batch->transition, step > 0 ? batch->spare : batch->whole, sizeof(Lanes) * n * n);
    for (int state = 0; state < rates->problem->state_count; state++)
        diffuse(batch, rates_top(rates, state), step == 0, batch->diffusions + state * n * n);
}

static void scatter(Lanes *lanes, int entries, int count, double *rows) {
    for (int i = 0; i < entries; i++)
        for (int lane = 0; lane < count; lane++)
            rows[lane * entries + i] = lanes[i][lane];
}

// Notes the jumps in the path, and takes its boosts into the diffusions.
static void exchange_jumps(const Batch *batch, NominalPath *path, size_t first) {
    int area = batch->size * batch->size, states = path->space.force_count;
    for (int state = 0; state < states; state++) {
        Lanes factor = {0};
        for (int lane = 0; lane < batch->count; lane++) {
            size_t entry = (first + lane) * states + state;
            path->jumps[entry] = batch->jump[rates_top(batch->flow->rates, state)][lane];
            factor[lane] = 1 + path->boosts[entry];
        }
        for (int i = state * area; i < (state + 1) * area; i++)
            for (int lane = 0; lane < PROGRAM_BATCH; lane++)
                batch->diffusions[i][lane] *= factor[lane];
    }
}

void flow_advance(const Flow *flow, NominalPath *path, size_t first, int count) {
    StateSpace *space = &path->space;
    int n = space->size, area = n * n;
    Lanes *vectors = flow->scratch, *matrices = vectors + VECTORS * n;
    Batch batch = {.flow = flow,
                   .run = path->run,
                   .size = n,
                   .count = count,
                   .state = vectors,
                   .trial = vectors + n,
                   .slope = vectors + 2 * n,
                   .change = vectors + 3 * n,
                   .bend = vectors + 4 * n,
                   .jump = vectors + 5 * n,
                   .slopes = matrices,
                   .half = matrices + area,
                   .whole = matrices + 2 * area,
                   .spare = matrices + 3 * area,
                   .transition = matrices + MATRICES * area,
                   .diffusions = matrices + (MATRICES + 1) * area};
    double widest = 0;
    for (int lane = 0; lane < count; lane++) {
        batch.start[lane] = space->times[first + lane];
        batch.end[lane] = space->times[first + lane + 1];
        widest = MAX(widest, batch.end[lane] - batch.start[lane]);
        for (int i = 0; i < n; i++)
            batch.state[i][lane] = path->states[(first + lane) * n + i];
    }
    int steps = (int)fmin(fmax(ceil(widest * path->rate / STEP_TURN), 1), MOST_STEPS);
    for (int lane = 0; lane < PROGRAM_BATCH; lane++)
        batch.step[lane] = (batch.end[lane] - batch.start[lane]) / steps;
    memset(batch.jump, 0, n * sizeof(Lanes));
    for (int step = 0; step < steps; step++)
        take_step(&batch, step);
    exchange_jumps(&batch, path, first);
    scatter(batch.transition, area, count, space->transitions + first * area);
    scatter(batch.diffusions, area * space->force_count, count, space->diffusions + first * area * space->force_count);
    scatter(batch.state, n, count, space->defects + first * n);
    for (size_t i = first * n; i < (first + count) * n; i++)
        space->defects[i] -= path->states[i + n];
}
