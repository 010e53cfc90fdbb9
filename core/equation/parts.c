// What an expression is built from.
#include <stdlib.h>

#include "core/base/buffer.h"
#include "core/base/numbers.h"
#include "core/equation/expression.h"

static int compare_indices(const void *left, const void *right) {
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

static void visit(Expressions *pool, Expression expression, Buffer *found) {
    if (pool->nodes[expression].last_walk == pool->walks)
        return;
    pool->nodes[expression].last_walk = pool->walks;
    buffer_append(found, &expression, sizeof expression);
}

IndexList expression_parts(Expressions *pool, Expression expression) {
    Buffer found = {0};
    pool->walks++;
    visit(pool, expression, &found);
    for (size_t i = 0; !found.failed && i < found.size / sizeof expression; i++) {
        const ExpressionNode *node = &pool->nodes[((Expression *)found.data)[i]];
        if (operation_operands(node->operation) > 0)
            visit(pool, node->left, &found);
        if (operation_operands(node->operation) > 1)
            visit(pool, node->right, &found);
    }
    if (found.failed) {
        pool->failed = true;
        buffer_free(&found);
        return (IndexList){0};
    }
    IndexList parts = {.items = (int *)found.data, .count = (int)(found.size / sizeof expression)};
    if (parts.count > 1)
        qsort(parts.items, parts.count, sizeof *parts.items, compare_indices);
    return parts;
}

IndexList expression_variables(Expressions *pool, Expression expression) {
    IndexList parts = expression_parts(pool, expression), variables = {.items = parts.items};
    for (int i = 0; i < parts.count; i++)
        if (pool->nodes[parts.items[i]].operation == OP_VARIABLE)
            variables.items[variables.count++] = pool->nodes[parts.items[i]].variable;
    if (variables.count > 0)
        qsort(variables.items, variables.count, sizeof *variables.items, compare_indices);
    return variables;
}

bool expression_depends(Expressions *pool, Expression expression, VariableRange variables) {
    VariableRange span = pool->nodes[expression].span;
    if (MAX(span.first, variables.first) >= MIN(span.end, variables.end))
        return false;
    if (range_holds(variables, span.first) || range_holds(variables, span.end - 1))
        return true;
    IndexList used = expression_variables(pool, expression);
    bool depends = false;
    for (int i = 0; i < used.count; i++)
        depends |= range_holds(variables, used.items[i]);
    free(used.items);
    return depends;
}

void expressions_mark_parts(const Expressions *pool, bool *marked) {
    for (Expression index = pool->count - 1; index > EXPRESSION_ONE; index--)
        if (marked[index])
            marked[pool->nodes[index].left] = marked[pool->nodes[index].right] = true;
}

bool *expressions_parts_of(const Expressions *pool, const Expression *wholes, int count, Arena *arena) {
    bool *parts = ARENA_NEW(arena, bool, pool->count);
    if (!parts)
        return NULL;
    for (int i = 0; i < count; i++)
        parts[wholes[i]] = true;
    expressions_mark_parts(pool, parts);
    return parts;
}
