#include "core/pinn/switches.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"

enum { FIRST_SCAN = 512, LAST_SCAN = 1 << 19, SAMPLES_PER_CELL = 4, BISECTIONS = 80 };
#define SAME_TIME 1e-12 // of the span

typedef enum { JUMPS, KINKS, LANDMARKS } SwitchKind;

// The function of a node whose zero is a switch of this kind, or EXPRESSION_ZERO.
static Expression watched_function(Expressions *pool, ExpressionNode node, SwitchKind kind) {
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
        Expression function = watched_function(&problem->pool, problem->pool.nodes[index], kind);
        VariableSet uses = problem->pool.nodes[function].uses;
        bool wanted = kind == LANDMARKS ? (uses & (states | time)) == time : (uses & (states | time)) != 0;
        for (int i = 0; i < switches->count; i++)
            wanted &= functions[i] != function;
        if (!wanted)
            continue;
        functions[switches->count++] = function;
        switches->jump_count += kind == JUMPS;
        switches->break_count += kind != LANDMARKS;
        switches->on_states |= (uses & states) != 0;
        switches->unknowns |= kind == LANDMARKS ? 0 : pinn_unknowns_in(problem, uses);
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
    for (SwitchKind kind = JUMPS; kind <= LANDMARKS; kind++)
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

// The last value of a function that was not zero, and when.
typedef struct {
    double time, value;
} Side;

static double bisect(const Switches *switches, const PinnCurve *curve, int index, Side near, double far) {
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = near.time + (far - near.time) / 2;
        if (middle == near.time || middle == far)
            break;
        evaluate(switches, depends_on_state(switches, index) ? curve : NULL, &middle, 1);
        *(law_residual(&switches->law, index)[0] / near.value > 0 ? &near.time : &far) = middle;
    }
    return far;
}

// Carries one function's `side` through a batch of its values. Returns how many zeros it wrote.
static int find_zeros(const Switches *switches, const PinnCurve *curve, int index, const double *times,
                      const double *values, int count, Side *side, double *zeros) {
    int found = 0;
    for (int i = 0; i < count; i++) {
        if (!(fabs(values[i]) > 0))
            continue;
        if (side->value != 0 && (values[i] > 0) != (side->value > 0))
            zeros[found++] = bisect(switches, curve, index, *side, times[i]);
        *side = (Side){times[i], values[i]};
    }
    return found;
}

// values: [count of switches][PROGRAM_BATCH], kept apart because bisection reuses the program.
static void sample(const Switches *switches, const PinnCurve *curve, const double *times, int count,
                   double values[][PROGRAM_BATCH]) {
    evaluate(switches, curve, times, count);
    for (int index = 0; index < switches->count; index++)
        for (int i = 0; i < count; i++)
            values[index][i] = law_residual(&switches->law, index)[i];
}

double switches_first_break(const Switches *switches, const PinnCurve *curve, const double *times, int count) {
    double values[MAX_SWITCHES][PROGRAM_BATCH], zeros[PROGRAM_BATCH], first = NAN;
    sample(switches, curve, times, count, values);
    for (int index = 0; index < switches->count; index++)
        if (depends_on_state(switches, index) &&
            find_zeros(switches, curve, index, times, values[index], count, &(Side){0}, zeros) > 0 &&
            !(fabs(first - times[0]) < fabs(zeros[0] - times[0])))
            first = zeros[0];
    return first;
}

static void scan(const Switches *switches, const PinnCurve *curve, double start, double end, size_t samples,
                 Buffer *marks) {
    Side sides[MAX_SWITCHES] = {0};
    double times[PROGRAM_BATCH], values[MAX_SWITCHES][PROGRAM_BATCH], zeros[PROGRAM_BATCH];
    for (size_t first = 0; first < samples; first += PROGRAM_BATCH) {
        int count = (int)MIN(samples - first, PROGRAM_BATCH);
        for (int i = 0; i < count; i++)
            times[i] = start + (end - start) * ((double)(first + i) / (double)(samples - 1));
        sample(switches, curve, times, count, values);
        for (int index = 0; index < switches->count; index++) {
            if (!curve && depends_on_state(switches, index))
                continue;
            int found = find_zeros(switches, curve, index, times, values[index], count, &sides[index], zeros);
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
    if (switches->count == 0)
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
