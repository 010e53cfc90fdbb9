#include "core/equation/jacobian.h"

#include <stdlib.h>

#include "core/base/buffer.h"

static bool is_wanted(const JacobianShape *shape, int variable) {
    for (int i = 0; i < shape->range_count; i++)
        if (range_holds(shape->by[i], variable))
            return true;
    return false;
}

static void append_partials(Expressions *pool, Expression formula, const JacobianShape *shape, Buffer *partials) {
    IndexList used = expression_variables(pool, formula), wanted = {.items = used.items};
    for (int i = 0; i < used.count; i++)
        if (is_wanted(shape, used.items[i]))
            wanted.items[wanted.count++] = used.items[i];
    Expression *derivatives = calloc(wanted.count + 1, sizeof *derivatives);
    if (derivatives)
        expression_gradient(pool, formula, wanted, derivatives);
    partials->failed |= !derivatives;
    for (int i = 0; derivatives && i < wanted.count; i++)
        if (derivatives[i] != EXPRESSION_ZERO)
            buffer_append(partials, &(Partial){.variable = wanted.items[i], .expression = derivatives[i]},
                          sizeof(Partial));
    free(derivatives);
    free(used.items);
}

static bool compile(const Expressions *pool, const Expression *formulas, const JacobianShape *shape, Arena *arena,
                    Jacobian *jacobian) {
    int count = jacobian->count, partial_count = jacobian->first[count];
    Expression *outputs = calloc(count + partial_count + 1, sizeof *outputs);
    if (!outputs)
        return false;
    for (int i = 0; i < count + partial_count; i++)
        outputs[i] = i < count ? formulas[i] : jacobian->partials[i - count].expression;
    jacobian->program = program_compile_uniform(pool, outputs, count + partial_count, shape->variables, arena);
    for (int i = 0; jacobian->program && i < partial_count; i++)
        jacobian->partials[i].values = program_output(jacobian->program, count + i);
    free(outputs);
    return jacobian->program != NULL;
}

bool jacobian_compile(Expressions *pool, const Expression *formulas, int count, const JacobianShape *shape,
                      Arena *arena, Jacobian *jacobian) {
    *jacobian = (Jacobian){.count = count, .first = ARENA_NEW(arena, int, count + 1)};
    if (!jacobian->first)
        return false;
    Buffer partials = {0};
    for (int i = 0; i < count; i++) {
        append_partials(pool, formulas[i], shape, &partials);
        jacobian->first[i + 1] = (int)(partials.size / sizeof(Partial));
    }
    if (!partials.failed)
        jacobian->partials = arena_copy(arena, partials.data, jacobian->first[count], sizeof(Partial));
    buffer_free(&partials);
    return jacobian->partials && compile(pool, formulas, shape, arena, jacobian);
}

const double *jacobian_partial(const Jacobian *jacobian, int formula, int variable) {
    for (int i = jacobian->first[formula]; i < jacobian->first[formula + 1]; i++)
        if (jacobian->partials[i].variable == variable)
            return jacobian->partials[i].values;
    return NULL;
}
