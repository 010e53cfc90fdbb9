#include <math.h>
#include <stdlib.h>

#include "core/base/buffer.h"
#include "core/pinn/windows/system.h"

#define SHARP_POWER 16 // from here on, a power of a sine is a train of pulses

typedef struct {
    Expression argument;
    bool jumps;
} Found;

typedef struct {
    PinnProblem *problem;
    Expressions *pool;
    Buffer switches, pulses, poles; // of Found
} Finder;

static Found *items(const Buffer *list) {
    return (Found *)list->data;
}

static int count_of(const Buffer *list) {
    return (int)(list->size / sizeof(Found));
}

static int note(Buffer *list, Expression argument, bool jumps) {
    for (int i = 0; i < count_of(list); i++)
        if (items(list)[i].argument == argument) {
            items(list)[i].jumps |= jumps;
            return i;
        }
    buffer_append(list, &(Found){.argument = argument, .jumps = jumps}, sizeof(Found));
    return list->failed ? 0 : count_of(list) - 1;
}

// Whether it changes along a run, and follows from the components alone.
static bool can_be_watched(const Finder *finder, Expression argument) {
    const PinnProblem *problem = finder->problem;
    for (int state = 0; state < problem->state_count; state++)
        if (expression_depends(finder->pool, argument,
                               one_variable(pinn_state_variable(problem, state, problem->states[state].order))))
            return false;
    return expression_depends(finder->pool, argument, (VariableRange){.end = pinn_blank_variable(problem)});
}

static Expression with_mode(Finder *finder, Operation operation, Expression left, Expression right) {
    Expressions *pool = finder->pool;
    bool is_unary = operation == OP_SIGN || operation == OP_ABS;
    Expression argument = is_unary ? left : expression_binary(pool, OP_SUBTRACT, left, right);
    if (!can_be_watched(finder, argument))
        return is_unary ? expression_unary(pool, operation, left) : expression_binary(pool, operation, left, right);
    int index = note(&finder->switches, argument, operation == OP_SIGN);
    Expression mode = expression_variable(pool, mode_variable(finder->problem, index));
    if (is_unary)
        return operation == OP_SIGN ? mode : expression_binary(pool, OP_MULTIPLY, mode, argument);
    Expression half = expression_number(pool, 0.5), swing = expression_binary(pool, OP_MULTIPLY, half, mode);
    Expression share = expression_binary(pool, operation == OP_MAX ? OP_ADD : OP_SUBTRACT, half, swing);
    Expression rest = expression_binary(pool, OP_SUBTRACT, EXPRESSION_ONE, share);
    return expression_binary(pool, OP_ADD, expression_binary(pool, OP_MULTIPLY, share, left),
                             expression_binary(pool, OP_MULTIPLY, rest, right));
}

// Near |b| = 1, b^n is exp(n (b² - 1) / 2).
static void note_pulse(Finder *finder, Operation operation, Expression left, Expression right) {
    Expressions *pool = finder->pool;
    bool is_sharp =
        operation == OP_POWER && pool->nodes[right].operation == OP_NUMBER && pool->nodes[right].number >= SHARP_POWER;
    if (!(is_sharp || operation == OP_EXP || operation == OP_TANH || operation == OP_COSH) ||
        !can_be_watched(finder, left))
        return;
    if (is_sharp) {
        Expression square = expression_binary(pool, OP_MULTIPLY, left, left);
        left = expression_binary(pool, OP_MULTIPLY, expression_number(pool, pool->nodes[right].number / 2),
                                 expression_binary(pool, OP_SUBTRACT, square, EXPRESSION_ONE));
    }
    note(&finder->pulses, left, false);
}

// Under a root or a logarithm, a mode held past its switch would give no number. Those parts stay as they are.
static bool is_left_alone(const Expressions *pool, const ExpressionNode *node) {
    const ExpressionNode *exponent = &pool->nodes[node->right];
    return node->operation <= OP_VARIABLE || node->operation == OP_SQRT || node->operation == OP_LOG ||
           (node->operation == OP_POWER &&
            (exponent->operation != OP_NUMBER || exponent->number != round(exponent->number)));
}

static Expression rewrite(Finder *finder, ExpressionNode node, Expression left, Expression right) {
    Operation operation = node.operation;
    if (operation == OP_SIGN || operation == OP_ABS || operation == OP_MIN || operation == OP_MAX)
        return with_mode(finder, operation, left, right);
    note_pulse(finder, operation, left, right);
    if (operation == OP_DIVIDE && can_be_watched(finder, right) &&
        expression_depends(finder->pool, right, pinn_unknown_variables(finder->problem)))
        note(&finder->poles, right, false);
    return operation >= OP_NEGATE ? expression_unary(finder->pool, operation, left)
                                  : expression_binary(finder->pool, operation, left, right);
}

// rewritten: [pool->count], filled in for the equations' parts.
static void rewrite_equations(Finder *finder, bool *needed, Expression *rewritten) {
    Expressions *pool = finder->pool;
    int count = pool->count;
    for (int i = 0; i < finder->problem->state_count; i++)
        needed[finder->problem->residuals[i]] = true;
    for (Expression index = count - 1; index >= 0; index--)
        if (needed[index] && !is_left_alone(pool, &pool->nodes[index]))
            needed[pool->nodes[index].left] = needed[pool->nodes[index].right] = true;
    for (Expression index = 0; index < count; index++) {
        ExpressionNode node = pool->nodes[index];
        rewritten[index] = !needed[index] || is_left_alone(pool, &node)
                               ? index
                               : rewrite(finder, node, rewritten[node.left], rewritten[node.right]);
    }
}

// The rate of change along the curve. Each derivative of a state or an input is the variable after it.
static Expression total_derivative(PinnProblem *problem, Expression formula) {
    Expressions *pool = &problem->pool;
    IndexList variables = expression_variables(pool, formula);
    Expression sum = EXPRESSION_ZERO;
    for (int i = 0; i < variables.count && variables.items[i] < pinn_blank_variable(problem); i++) {
        int variable = variables.items[i], into_inputs = variable - pinn_input_variable(problem, 0, 0);
        if (into_inputs >= 0 && into_inputs % PINN_INPUT_ORDERS == PINN_INPUT_ORDERS - 1)
            continue;
        Expression rate = variable == PINN_TIME ? EXPRESSION_ONE : expression_variable(pool, variable + 1);
        Expression partial = expression_derivative(pool, formula, variable);
        sum = expression_binary(pool, OP_ADD, sum, expression_binary(pool, OP_MULTIPLY, partial, rate));
    }
    free(variables.items);
    return sum;
}

static bool collect(const Finder *finder, const Expression *rewritten, Arena *arena, Switches *switches) {
    PinnProblem *problem = finder->problem;
    int count = count_of(&finder->switches), pulses = count_of(&finder->pulses), states = problem->state_count;
    int poles = count_of(&finder->poles), variables = mode_variable(problem, count);
    *switches = (Switches){
        .equations = ARENA_NEW(arena, Expression, states + count),
        .watched = ARENA_NEW(arena, Expression, count + pulses + poles),
        .jumps = ARENA_NEW(arena, bool, count),
        .switch_count = count,
        .pulse_count = pulses,
        .pole_count = poles,
        .variables = {.count = variables, .first_uniform = count ? variables : pinn_blank_variable(problem)}};
    if (arena->failed || finder->switches.failed || finder->pulses.failed || finder->poles.failed)
        return false;
    for (int i = 0; i < states; i++)
        switches->equations[i] = rewritten[problem->residuals[i]];
    for (int i = 0; i < count; i++) {
        switches->watched[i] = items(&finder->switches)[i].argument;
        switches->jumps[i] = items(&finder->switches)[i].jumps;
        switches->equations[states + i] = total_derivative(problem, switches->watched[i]);
    }
    for (int i = 0; i < pulses; i++)
        switches->watched[count + i] = items(&finder->pulses)[i].argument;
    for (int i = 0; i < poles; i++)
        switches->watched[count + pulses + i] = items(&finder->poles)[i].argument;
    return !problem->pool.failed;
}

bool switches_find(PinnProblem *problem, Arena *arena, Switches *switches) {
    Arena scratch = {0};
    Finder finder = {.problem = problem, .pool = &problem->pool};
    bool *needed = ARENA_NEW(&scratch, bool, problem->pool.count);
    Expression *rewritten = ARENA_NEW(&scratch, Expression, problem->pool.count);
    if (!scratch.failed)
        rewrite_equations(&finder, needed, rewritten);
    bool found = !scratch.failed && collect(&finder, rewritten, arena, switches);
    buffer_free(&finder.switches);
    buffer_free(&finder.pulses);
    buffer_free(&finder.poles);
    arena_free(&scratch);
    return found;
}
