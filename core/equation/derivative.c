#include <stdlib.h>

#include "core/equation/expression.h"

static Expression plus(Expressions *pool, Expression a, Expression b) {
    return expression_binary(pool, OP_ADD, a, b);
}

static Expression minus(Expressions *pool, Expression a, Expression b) {
    return expression_binary(pool, OP_SUBTRACT, a, b);
}

static Expression times(Expressions *pool, Expression a, Expression b) {
    return expression_binary(pool, OP_MULTIPLY, a, b);
}

static Expression over(Expressions *pool, Expression a, Expression b) {
    return expression_binary(pool, OP_DIVIDE, a, b);
}

// f'(a), where `self` is f(a).
static Expression function_slope(Expressions *pool, Operation function, Expression self, Expression a) {
    switch (function) {
    case OP_NEGATE:
        return expression_number(pool, -1);
    case OP_SIN:
        return expression_unary(pool, OP_COS, a);
    case OP_COS:
        return expression_unary(pool, OP_NEGATE, expression_unary(pool, OP_SIN, a));
    case OP_TAN:
        return plus(pool, EXPRESSION_ONE, times(pool, self, self));
    case OP_TANH:
        return minus(pool, EXPRESSION_ONE, times(pool, self, self));
    case OP_SINH:
        return expression_unary(pool, OP_COSH, a);
    case OP_COSH:
        return expression_unary(pool, OP_SINH, a);
    case OP_EXP:
        return self;
    case OP_LOG:
        return over(pool, EXPRESSION_ONE, a);
    case OP_SQRT:
        return over(pool, expression_number(pool, 0.5), self);
    case OP_ABS:
        return expression_unary(pool, OP_SIGN, a);
    case OP_ATAN:
        return over(pool, EXPRESSION_ONE, plus(pool, EXPRESSION_ONE, times(pool, a, a)));
    default:
        return EXPRESSION_ZERO;
    }
}

// The derivative of one node, given those of its operands.
static Expression chain(Expressions *pool, Expression self, Expression da, Expression db) {
    ExpressionNode node = pool->nodes[self];
    Expression a = node.left, b = node.right;
    switch (node.operation) {
    case OP_VARIABLE:
        return EXPRESSION_ONE;
    case OP_ADD:
    case OP_SUBTRACT:
        return expression_binary(pool, node.operation, da, db);
    case OP_MULTIPLY: {
        if (a == b && da == db)
            return times(pool, times(pool, expression_number(pool, 2), da), a);
        Expression first = times(pool, da, b);
        return plus(pool, first, times(pool, a, db));
    }
    case OP_DIVIDE:
        return over(pool, minus(pool, da, times(pool, self, db)), b);
    case OP_POWER: {
        Expression lower = expression_binary(pool, OP_POWER, a, minus(pool, b, EXPRESSION_ONE));
        Expression by_base = times(pool, times(pool, b, lower), da);
        return plus(pool, by_base, times(pool, times(pool, self, expression_unary(pool, OP_LOG, a)), db));
    }
    case OP_MIN:
    case OP_MAX: { // (a + b ± |a - b|) / 2
        Expression side = expression_unary(pool, OP_SIGN, minus(pool, a, b));
        Expression gap = times(pool, side, minus(pool, da, db));
        Expression sum =
            expression_binary(pool, node.operation == OP_MAX ? OP_ADD : OP_SUBTRACT, plus(pool, da, db), gap);
        return times(pool, expression_number(pool, 0.5), sum);
    }
    default:
        return times(pool, function_slope(pool, node.operation, self, a), da);
    }
}

static Expression magnitude(Expressions *pool, Expression a) {
    return expression_unary(pool, OP_ABS, a);
}

// The rounding error of one node, given those of its operands.
static Expression chain_rounding(Expressions *pool, Expression self, Expression error_a, Expression error_b) {
    Expression from_a = magnitude(pool, chain(pool, self, error_a, EXPRESSION_ZERO));
    Expression from_b = magnitude(pool, chain(pool, self, EXPRESSION_ZERO, error_b));
    Expression own = magnitude(pool, self);
    return pool->nodes[self].operation == OP_VARIABLE ? own : plus(pool, own, plus(pool, from_a, from_b));
}

typedef Expression Rule(Expressions *pool, Expression self, Expression of_left, Expression of_right);

// Applies a rule from the leaves up, without recursion. Parts that use none of `variables` give zero.
static Expression propagate(Expressions *pool, IndexList parts, VariableRange variables, Rule *rule) {
    Expression image = EXPRESSION_ZERO;
    for (int i = 0; i < parts.count; i++) {
        const ExpressionNode *node = &pool->nodes[parts.items[i]];
        Expression left = pool->nodes[node->left].image, right = pool->nodes[node->right].image;
        bool varies = node->operation == OP_VARIABLE ? range_holds(variables, node->variable)
                                                     : left != EXPRESSION_ZERO || right != EXPRESSION_ZERO;
        image = varies ? rule(pool, parts.items[i], left, right) : EXPRESSION_ZERO;
        pool->nodes[parts.items[i]].image = image;
    }
    return image;
}

void expression_gradient(Expressions *pool, Expression expression, IndexList variables, Expression *derivatives) {
    IndexList parts = expression_parts(pool, expression);
    for (int i = 0; i < variables.count; i++)
        derivatives[i] = propagate(pool, parts, one_variable(variables.items[i]), chain);
    free(parts.items);
}

Expression expression_derivative(Expressions *pool, Expression expression, int variable) {
    Expression derivative = EXPRESSION_ZERO;
    if (range_holds(pool->nodes[expression].span, variable))
        expression_gradient(pool, expression, (IndexList){.items = &variable, .count = 1}, &derivative);
    return derivative;
}

Expression expression_rounding(Expressions *pool, Expression expression) {
    IndexList parts = expression_parts(pool, expression);
    Expression rounding = propagate(pool, parts, pool->nodes[expression].span, chain_rounding);
    free(parts.items);
    return rounding;
}

Expression expression_substitute(Expressions *pool, Expression expression, int variable, Expression replacement) {
    if (!range_holds(pool->nodes[expression].span, variable))
        return expression;
    IndexList parts = expression_parts(pool, expression);
    Expression image = EXPRESSION_ZERO;
    for (int i = 0; i < parts.count; i++) {
        ExpressionNode node = pool->nodes[parts.items[i]];
        Expression left = pool->nodes[node.left].image, right = pool->nodes[node.right].image;
        if (operation_operands(node.operation) == 0)
            image = node.operation == OP_VARIABLE && node.variable == variable ? replacement : parts.items[i];
        else if (operation_operands(node.operation) == 1)
            image = expression_unary(pool, node.operation, left);
        else
            image = expression_binary(pool, node.operation, left, right);
        pool->nodes[parts.items[i]].image = image;
    }
    free(parts.items);
    return image;
}
