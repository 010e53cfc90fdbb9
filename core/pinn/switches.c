#include "core/pinn/switches.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"

enum { FIRST_SCAN = 512, LAST_SCAN = 1 << 19, SAMPLES_PER_CELL = 4, BISECTIONS = 80 };
#define SAME_TIME 1e-12 // of the span
#define LEAST_DIP 1e-9  // of the value nearby; a function that only touches zero may cross it by rounding
#define LEAST_STEP 1e-9 // of a cell

// After a swing of its argument this large, a tanh is a jump to any cell; without a break, a fit would sooner drop it.
#define STEEP_SWING 500

// In e-folds of a bump.
#define HIDING_RISE 10
#define CLIFF_RISE 300
#define CLIFF_TOP 10
#define LOWEST_BUMP (-100)

typedef enum { JUMPS, KINKS, SOFT_JUMPS, PULSES, LANDMARKS, BUMPS } SwitchKind;

// An exponent that peaks where the node changes fastest, or EXPRESSION_ZERO.
static Expression bump_exponent(Expressions *pool, ExpressionNode node) {
    if (node.operation == OP_COSH || node.operation == OP_TANH)
        return expression_unary(pool, OP_NEGATE, expression_binary(pool, OP_MULTIPLY, node.left, node.left));
    return node.operation == OP_EXP ? node.left : EXPRESSION_ZERO;
}

// The function of a node that is a switch of this kind, or EXPRESSION_ZERO.
static Expression watched_function(PinnProblem *problem, ExpressionNode node, SwitchKind kind) {
    Expressions *pool = &problem->pool;
    if (kind == BUMPS)
        return bump_exponent(pool, node);
    if (kind == SOFT_JUMPS)
        return node.operation == OP_TANH && (node.uses & pinn_slope_variables(problem)) ? node.left : EXPRESSION_ZERO;
    switch (node.operation) {
    case OP_SIGN:
        return kind == JUMPS ? node.left : EXPRESSION_ZERO;
    case OP_ABS:
        return kind == KINKS ? node.left : EXPRESSION_ZERO;
    case OP_MIN:
    case OP_MAX:
        return kind == KINKS ? expression_binary(pool, OP_SUBTRACT, node.left, node.right) : EXPRESSION_ZERO;
    case OP_MULTIPLY:
        return kind == LANDMARKS && node.left == node.right ? node.left : EXPRESSION_ZERO;
    case OP_DIVIDE:
        return kind == LANDMARKS ? node.right : EXPRESSION_ZERO;
    case OP_POWER:
    case OP_EXP:
    case OP_TANH:
    case OP_COSH:
        return kind == PULSES ? node.left : EXPRESSION_ZERO;
    case OP_ATAN:
        return kind == LANDMARKS ? node.left : EXPRESSION_ZERO;
    default:
        return EXPRESSION_ZERO;
    }
}

static void collect(Switches *switches, PinnProblem *problem, const bool *used, int node_count, SwitchKind kind,
                    Expression *functions) {
    VariableSet states = pinn_state_variables(problem), time = variable_bit(PINN_TIME);
    for (Expression index = 0; index < node_count && switches->count < MAX_SWITCHES; index++) {
        if (!used[index])
            continue;
        Expression function = watched_function(problem, problem->pool.nodes[index], kind);
        VariableSet uses = problem->pool.nodes[function].uses;
        bool is_break = kind <= SOFT_JUMPS;
        bool wanted = uses & states ? is_break || kind == BUMPS : (uses & time) && kind != BUMPS;
        for (int i = 0; i < switches->count; i++)
            wanted &= functions[i] != function;
        if (!wanted)
            continue;
        functions[switches->count++] = function;
        switches->jump_count += kind == JUMPS;
        switches->break_count += is_break;
        switches->soft_count += kind == SOFT_JUMPS;
        switches->pulse_count += kind == PULSES;
        switches->bump_count += kind == BUMPS;
        switches->on_states |= is_break && (uses & states);
        switches->unknowns |= is_break ? pinn_unknowns_in(problem, uses) : 0;
    }
}

static Expression rate_of_change(PinnProblem *problem, Expression function) {
    Expressions *pool = &problem->pool;
    Expression rate = expression_derivative(pool, function, PINN_TIME);
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order + 1 < PINN_ORDERS; order++) {
            Expression partial = expression_derivative(pool, function, pinn_state_variable(state, order));
            Expression change = expression_variable(pool, pinn_state_variable(state, order + 1));
            rate = expression_binary(pool, OP_ADD, rate, expression_binary(pool, OP_MULTIPLY, partial, change));
        }
    return rate;
}

bool switches_init(Switches *switches, PinnProblem *problem, Arena *arena) {
    *switches = (Switches){0};
    int node_count = problem->pool.count;
    bool *used = expressions_parts_of(&problem->pool, problem->residuals, problem->state_count, arena);
    if (!used)
        return false;
    Expression functions[2 * MAX_SWITCHES] = {0};
    for (SwitchKind kind = JUMPS; kind <= BUMPS; kind++)
        collect(switches, problem, used, node_count, kind, functions);
    for (int i = 0; i < switches->count; i++)
        functions[switches->count + i] = rate_of_change(problem, functions[i]);
    return law_init(&switches->law, problem, functions, 2 * switches->count, arena);
}

static bool depends_on_state(const Switches *switches, int index) {
    return switches->law.uses[index] & pinn_state_variables(switches->law.problem);
}

static void evaluate(const Switches *switches, const PinnCurve *curve, const double *times, int count) {
    double values[PROGRAM_BATCH * PINN_MAX_STATES * PINN_ORDERS];
    if (curve)
        curve->evaluate(curve->model, times, count, values);
    law_set_points(&switches->law, times, curve ? values : NULL, count);
    law_run(&switches->law, count, LAW_NO_BRANCH);
}

typedef struct {
    double time, value, rate;
} Sample;

static double bisect(const Switches *switches, const PinnCurve *curve, int index, Sample near, double far) {
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = near.time + (far - near.time) / 2;
        if (middle == near.time || middle == far)
            break;
        evaluate(switches, depends_on_state(switches, index) ? curve : NULL, &middle, 1);
        *(law_residual(&switches->law, index)[0] / near.value > 0 ? &near.time : &far) = middle;
    }
    return far;
}

// Whether a function that has one sign at two samples heads for zero from both, steeply enough to get there.
static bool may_dip_through_zero(Sample from, Sample to) {
    double step = to.time - from.time;
    double onward = -from.rate * step / from.value, backward = to.rate * step / to.value;
    return from.value / to.value > 0 && onward > 0 && backward > 0 && fmax(onward, backward) >= 1;
}

// Where a function turns between two samples.
static Sample find_turn(const Switches *switches, const PinnCurve *curve, int index, Sample from, double to) {
    double time = bisect(switches, curve, switches->count + index, (Sample){from.time, from.rate}, to);
    evaluate(switches, depends_on_state(switches, index) ? curve : NULL, &time, 1);
    return (Sample){time, law_residual(&switches->law, index)[0]};
}

// One function, followed from batch to batch.
typedef struct {
    Sample last;  // that was not zero
    double swing; // its largest size since `zero`
    double zero;
    bool pending; // `zero` is not listed yet: that of a soft jump waits for a steep swing on either side
} Trail;

// Carries a trail through a batch. Returns how many zeros it wrote: up to two a sample.
static int find_zeros(const Switches *switches, const PinnCurve *curve, int index, const Sample *samples, int count,
                      Trail *trail, double *zeros) {
    int found = 0, hard_count = switches->break_count - switches->soft_count;
    bool is_soft = index >= hard_count && index < switches->break_count;
    Sample *last = &trail->last;
    for (const Sample *next = samples; next < samples + count; next++) {
        if (!(fabs(next->value) > 0))
            continue;
        if (index < hard_count && may_dip_through_zero(*last, *next)) {
            Sample turn = find_turn(switches, curve, index, *last, next->time);
            if (turn.value / last->value < -LEAST_DIP) {
                zeros[found++] = bisect(switches, curve, index, *last, turn.time);
                *last = turn;
            }
        }
        bool crosses = last->value != 0 && (next->value > 0) != (last->value > 0);
        if (crosses) {
            trail->zero = bisect(switches, curve, index, *last, next->time);
            trail->pending = true;
        }
        if (trail->pending && (!is_soft || fmax(trail->swing, fabs(next->value)) > STEEP_SWING)) {
            zeros[found++] = trail->zero;
            trail->pending = false;
        }
        trail->swing = fmax(crosses ? 0 : trail->swing, fabs(next->value));
        *last = *next;
    }
    return found;
}

// samples: [2 * count of switches][PROGRAM_BATCH], of each function and then of its rate. They are kept apart because
// bisection reuses the program.
static void sample(const Switches *switches, const PinnCurve *curve, const double *times, int count,
                   Sample samples[][PROGRAM_BATCH]) {
    evaluate(switches, curve, times, count);
    for (int index = 0; index < switches->count; index++)
        for (int i = 0; i < count; i++) {
            double rate = law_residual(&switches->law, switches->count + index)[i];
            samples[index][i] = (Sample){times[i], law_residual(&switches->law, index)[i], rate};
            samples[switches->count + index][i] = (Sample){times[i], rate};
        }
}

double switches_first_break(const Switches *switches, const PinnCurve *curve, const double *times, int count) {
    Sample samples[2 * MAX_SWITCHES][PROGRAM_BATCH];
    double zeros[2 * PROGRAM_BATCH], first = NAN;
    sample(switches, curve, times, count, samples);
    for (int index = 0; index < switches->count; index++)
        if (index < switches->break_count && depends_on_state(switches, index) &&
            find_zeros(switches, curve, index, samples[index], count, &(Trail){0}, zeros) > 0 &&
            !(fabs(first - times[0]) < fabs(zeros[0] - times[0])))
            first = zeros[0];
    return first;
}

// Whether an exponent peaks sharply between two samples, or is near zero at one and falls away too fast to be followed.
static bool is_too_steep(Sample from, Sample to) {
    double step = to.time - from.time, rise = from.rate * step, fall = -to.rate * step;
    return (fmin(rise, fall) > HIDING_RISE && fmin(from.value + rise, to.value + fall) > LOWEST_BUMP) ||
           (rise > CLIFF_RISE && fabs(to.value) < CLIFF_TOP) || (fall > CLIFF_RISE && fabs(from.value) < CLIFF_TOP);
}

bool switches_hide_bump(const Switches *switches, const PinnCurve *curve, const double *times, int count) {
    evaluate(switches, curve, times, count);
    for (int index = switches->count - switches->bump_count; index < switches->count; index++) {
        const double *exponents = law_residual(&switches->law, index);
        const double *rates = law_residual(&switches->law, switches->count + index);
        for (int i = 1; i < count; i++)
            if (is_too_steep((Sample){times[i - 1], exponents[i - 1], rates[i - 1]},
                             (Sample){times[i], exponents[i], rates[i]}))
                return true;
    }
    return false;
}

void switches_close_in_on_bumps(const Switches *switches, const PinnCurve *curve, double start, double end,
                                Buffer *times) {
    double width = end - start, least = fmax(LEAST_STEP, 1e3 * DBL_EPSILON * fabs(start) / width), done = 0, step = 1;
    while (switches->bump_count > 0 && width > 0 && done < 1) {
        step = fmin(step, 1 - done);
        double ends[2] = {start + width * done, start + width * (done + step)};
        if (step > least && switches_hide_bump(switches, curve, ends, 2)) {
            step /= 2;
            continue;
        }
        done += step;
        step *= 2;
        if (done < 1)
            list_add(times, ends[1]);
    }
}

// Whether the zeros of a function, or from `switches->count` on those of its rate, are marks.
static bool gives_marks(const Switches *switches, const PinnCurve *curve, int index) {
    int function = index % switches->count;
    if (function < switches->break_count)
        return index == function && (curve || !depends_on_state(switches, index));
    return function <
           (index == function ? switches->count - switches->bump_count : switches->break_count + switches->pulse_count);
}

static void scan(const Switches *switches, const PinnCurve *curve, double start, double end, size_t points,
                 Buffer *marks) {
    Trail trails[2 * MAX_SWITCHES] = {0};
    Sample samples[2 * MAX_SWITCHES][PROGRAM_BATCH];
    double times[PROGRAM_BATCH], zeros[2 * PROGRAM_BATCH];
    for (size_t first = 0; first < points; first += PROGRAM_BATCH) {
        int count = (int)MIN(points - first, PROGRAM_BATCH);
        for (int i = 0; i < count; i++)
            times[i] = start + (end - start) * ((double)(first + i) / (double)(points - 1));
        sample(switches, curve, times, count, samples);
        for (int index = 0; index < 2 * switches->count; index++) {
            if (!gives_marks(switches, curve, index))
                continue;
            int found = find_zeros(switches, curve, index, samples[index], count, &trails[index], zeros);
            for (int i = 0; i < found; i++)
                buffer_append(marks, &(Mark){zeros[i], index < switches->break_count}, sizeof(Mark));
        }
    }
}

// Sorts the marks, merges those at one time, and drops those at the ends.
static void tidy(Buffer *marks, double start, double end) {
    Mark *items = (Mark *)marks->data;
    size_t count = marks->size / sizeof *items, kept = 0;
    if (count == 0)
        return;
    qsort(items, count, sizeof *items, compare_doubles); // a Mark begins with its time
    for (size_t i = 0; i < count; i++) {
        double gap = fmax(SAME_TIME * (end - start), 64 * DBL_EPSILON * fabs(items[i].time));
        if (kept > 0 && items[i].time - items[kept - 1].time <= gap)
            items[kept - 1].is_break |= items[i].is_break;
        else if (items[i].time - start > gap && end - items[i].time > gap)
            items[kept++] = items[i];
    }
    buffer_truncate(marks, kept * sizeof *items);
}

void switches_locate(const Switches *switches, const PinnCurve *curve, double start, double end, Buffer *marks) {
    if (switches->count == switches->bump_count)
        return;
    if (!switches->on_states)
        curve = NULL;
    // Samples more finely until that shows nothing new: a square wave can switch any number of times.
    size_t samples = MAX(FIRST_SCAN, curve ? SAMPLES_PER_CELL * curve->knot_count : 0), before;
    do {
        before = marks->size;
        buffer_truncate(marks, 0);
        scan(switches, curve, start, end, samples, marks);
        samples = 3 * samples + 1;
    } while (!curve && samples < LAST_SCAN && marks->size != before);
    tidy(marks, start, end);
}
