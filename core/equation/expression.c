#include "core/equation/expression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { FIRST_CAPACITY = 64, EMPTY_SLOT = -1, LARGEST_UNROLLED_POWER = 16 };

static uint64_t number_bits(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static bool same_node(const ExpressionNode *a, const ExpressionNode *b) {
    return a->operation == b->operation && a->left == b->left && a->right == b->right && a->variable == b->variable &&
           number_bits(a->number) == number_bits(b->number);
}

// The slot that holds this node, or the empty one where it belongs.
static Expression *find_slot(const Expressions *pool, const ExpressionNode *node) {
    uint64_t key = number_bits(node->number) ^ (uint64_t)node->operation ^ (uint64_t)node->variable << 8 ^
                   (uint64_t)node->left << 16 ^ (uint64_t)node->right << 32;
    size_t mask = 2 * (size_t)pool->capacity - 1;
    size_t slot = ((key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 40) & mask;
    while (pool->table[slot] != EMPTY_SLOT && !same_node(&pool->nodes[pool->table[slot]], node))
        slot = (slot + 1) & mask;
    return &pool->table[slot];
}

static bool reserve(Expressions *pool, int capacity) {
    ExpressionNode *nodes = capacity <= EXPRESSION_MAX_NODES ? realloc(pool->nodes, capacity * sizeof *nodes) : NULL;
    if (!nodes)
        return false;
    pool->nodes = nodes;
    Expression *table = realloc(pool->table, 2 * capacity * sizeof *table);
    if (!table)
        return false;
    pool->table = table;
    pool->capacity = capacity;
    for (int slot = 0; slot < 2 * capacity; slot++)
        table[slot] = EMPTY_SLOT;
    for (Expression index = 0; index < pool->count; index++)
        *find_slot(pool, &nodes[index]) = index;
    return true;
}

static Expression intern(Expressions *pool, ExpressionNode node) {
    if (pool->failed || (pool->count == pool->capacity && !reserve(pool, 2 * pool->capacity))) {
        pool->failed = true;
        return EXPRESSION_ZERO;
    }
    Expression *slot = find_slot(pool, &node);
    if (*slot == EMPTY_SLOT) {
        pool->nodes[pool->count] = node;
        *slot = pool->count++;
    }
    return *slot;
}

bool expressions_init(Expressions *pool) {
    *pool = (Expressions){0};
    return reserve(pool, FIRST_CAPACITY) && expression_number(pool, 0) == EXPRESSION_ZERO &&
           expression_number(pool, 1) == EXPRESSION_ONE;
}

void expressions_free(Expressions *pool) {
    free(pool->nodes);
    free(pool->table);
    *pool = (Expressions){0};
}

double operation_apply(Operation operation, double left, double right) {
    static double (*const FUNCTIONS[])(double) = {
        [OP_SIN] = sin, [OP_COS] = cos, [OP_TAN] = tan,   [OP_TANH] = tanh, [OP_SINH] = sinh, [OP_COSH] = cosh,
        [OP_EXP] = exp, [OP_LOG] = log, [OP_SQRT] = sqrt, [OP_ABS] = fabs,  [OP_ATAN] = atan};
    switch (operation) {
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_MULTIPLY:
        return left * right;
    case OP_DIVIDE:
        return left / right;
    case OP_POWER:
        return pow(left, right);
    case OP_MIN: // unlike fmin, these pass a NaN on
        return left < right || isnan(left) ? left : right;
    case OP_MAX:
        return left > right || isnan(left) ? left : right;
    case OP_NEGATE:
        return -left;
    case OP_SIGN:
        return left > 0 ? 1 : left < 0 ? -1 : left;
    default:
        return FUNCTIONS[operation](left);
    }
}

Expression expression_number(Expressions *pool, double number) {
    return intern(pool, (ExpressionNode){OP_NUMBER, .number = number == 0 ? 0 : number});
}

Expression expression_variable(Expressions *pool, int variable) {
    return intern(pool, (ExpressionNode){OP_VARIABLE, .variable = variable, .span = one_variable(variable)});
}

static VariableRange joined(VariableRange a, VariableRange b) {
    if (a.end == 0 || b.end == 0)
        return a.end == 0 ? b : a;
    return (VariableRange){.first = MIN(a.first, b.first), .end = MAX(a.end, b.end)};
}

Expression expression_unary(Expressions *pool, Operation operation, Expression operand) {
    ExpressionNode node = pool->nodes[operand];
    if (node.operation == OP_NUMBER)
        return expression_number(pool, operation_apply(operation, node.number, 0));
    if (operation == OP_NEGATE && node.operation == OP_NEGATE)
        return node.left;
    return intern(pool, (ExpressionNode){operation, operand, .span = node.span});
}

static Expression whole_power(Expressions *pool, Expression base, int exponent) {
    if (exponent < 0)
        return expression_binary(pool, OP_DIVIDE, EXPRESSION_ONE, whole_power(pool, base, -exponent));
    if (exponent == 0)
        return EXPRESSION_ONE;
    Expression root = whole_power(pool, base, exponent / 2), square = expression_binary(pool, OP_MULTIPLY, root, root);
    return exponent % 2 ? expression_binary(pool, OP_MULTIPLY, square, base) : square;
}

Expression expression_binary(Expressions *pool, Operation operation, Expression left, Expression right) {
    // Zero and one come first in the pool, so sorting the operands leaves only the left one to test.
    if ((operation == OP_ADD || operation == OP_MULTIPLY) && left > right)
        return expression_binary(pool, operation, right, left);
    ExpressionNode a = pool->nodes[left], b = pool->nodes[right];
    if (a.operation == OP_NUMBER && b.operation == OP_NUMBER)
        return expression_number(pool, operation_apply(operation, a.number, b.number));
    if ((operation == OP_ADD && left == EXPRESSION_ZERO) || (operation == OP_MULTIPLY && left == EXPRESSION_ONE))
        return right;
    if ((operation == OP_SUBTRACT && right == EXPRESSION_ZERO) || (operation == OP_DIVIDE && right == EXPRESSION_ONE))
        return left;
    if ((operation == OP_MULTIPLY || operation == OP_DIVIDE) && left == EXPRESSION_ZERO)
        return EXPRESSION_ZERO;
    if (operation == OP_SUBTRACT && left == EXPRESSION_ZERO)
        return expression_unary(pool, OP_NEGATE, right);
    if (operation == OP_POWER && b.operation == OP_NUMBER && fabs(b.number) <= LARGEST_UNROLLED_POWER &&
        b.number == floor(b.number))
        return whole_power(pool, left, (int)b.number);
    return intern(pool, (ExpressionNode){operation, left, right, .span = joined(a.span, b.span)});
}
