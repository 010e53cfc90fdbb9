// Formulas as a graph in which equal parts are stored once, with symbolic derivatives.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/arena.h"

enum { EXPRESSION_MAX_NODES = 1 << 20 };

// clang-format off
typedef enum {
    OP_NUMBER, OP_VARIABLE,
    OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_POWER, OP_MIN, OP_MAX,
    OP_NEGATE, OP_SIN, OP_COS, OP_TAN, OP_TANH, OP_SINH, OP_COSH, OP_EXP, OP_LOG, OP_SQRT, OP_ABS, OP_SIGN, OP_ATAN,
} Operation;
// clang-format on

static inline int operation_operands(Operation operation) {
    return operation < OP_ADD ? 0 : operation < OP_NEGATE ? 2 : 1;
}

// An index into Expressions.nodes. A node's operands always come before it.
typedef int Expression;
enum { EXPRESSION_ZERO, EXPRESSION_ONE };

// The variables from `first` to `end` - 1.
typedef struct {
    int first, end;
} VariableRange;

typedef struct {
    Operation operation;
    Expression left, right; // zero where there is no such operand
    int variable;           // of an OP_VARIABLE
    double number;          // of an OP_NUMBER
    VariableRange span;     // from its lowest variable to its highest; empty for a number
    uint64_t last_walk;     // scratch, for walks over the graph
    Expression image;       // scratch: what a walk has made of it
} ExpressionNode;

// Build freely, then check `failed` once: past the node limit, or without memory, every new expression is zero.
typedef struct {
    ExpressionNode *nodes;
    Expression *table; // [2 * capacity], a hash table of the nodes
    int count, capacity;
    uint64_t walks;
    bool failed;
} Expressions;

bool expressions_init(Expressions *pool);
void expressions_free(Expressions *pool);

// These fold constants, and drop terms that add zero or multiply by one.
Expression expression_number(Expressions *pool, double number);
Expression expression_variable(Expressions *pool, int variable);
Expression expression_unary(Expressions *pool, Operation operation, Expression operand);
Expression expression_binary(Expressions *pool, Operation operation, Expression left, Expression right);

// The partial derivative. That of `sign` is zero.
Expression expression_derivative(Expressions *pool, Expression expression, int variable);

// A first-order bound on the rounding error of evaluating the expression, in units of DBL_EPSILON.
Expression expression_rounding(Expressions *pool, Expression expression);

// A list that the caller frees. Without memory it is NULL and empty, and the pool has failed.
typedef struct {
    int *items;
    int count;
} IndexList;

// The expression and all that it is built from, ascending, in time that does not depend on the rest of the pool.
IndexList expression_parts(Expressions *pool, Expression expression);

// The variables that it uses, ascending.
IndexList expression_variables(Expressions *pool, Expression expression);

bool expression_depends(Expressions *pool, Expression expression, VariableRange variables);

static inline VariableRange one_variable(int variable) {
    return (VariableRange){.first = variable, .end = variable + 1};
}

static inline bool range_holds(VariableRange range, int variable) {
    return variable >= range.first && variable < range.end;
}

// derivatives: [variables.count]. Faster than taking them one at a time.
void expression_gradient(Expressions *pool, Expression expression, IndexList variables, Expression *derivatives);

// The expression with `replacement` in place of a variable.
Expression expression_substitute(Expressions *pool, Expression expression, int variable, Expression replacement);

// marked: [pool->count]. Marks everything that the marked expressions are built from.
void expressions_mark_parts(const Expressions *pool, bool *marked);

// One operation on numbers; a unary one ignores `right`.
double operation_apply(Operation operation, double left, double right);

// A flag for each node of the pool: whether it is part of any of these expressions. NULL without memory.
bool *expressions_parts_of(const Expressions *pool, const Expression *wholes, int count, Arena *arena);
