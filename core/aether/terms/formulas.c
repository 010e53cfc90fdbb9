#include "core/aether/terms/formulas.h"

#include <stdlib.h>

#include "core/base/text.h"
#include "core/equation/parser.h"

static const char *const COORDINATES[AXES] = {"x", "y", "z"};

typedef struct {
    Expressions *pool;
    const FormulaSource *source;
    int dims;
    bool in_pair;
} Names;

static int find_symbol(const FormulaSymbol *symbols, size_t count, const Token *name) {
    for (size_t i = 0; i < count; i++)
        if (token_spells(name, symbols[i].name))
            return (int)i;
    return -1;
}

// The variable that a name stands for in this kind of formula, or -1.
static int find_variable(const Names *names, const Token *name) {
    if (names->in_pair)
        return token_spells(name, "r") && name->primes == 0 ? FORMULA_DISTANCE : -1;
    for (int axis = 0; axis < names->dims && axis < AXES; axis++)
        if (token_spells(name, COORDINATES[axis]) && name->primes <= 1)
            return FORMULA_STATE + name->primes * AXES + axis;
    return token_spells(name, "t") && name->primes == 0 ? FORMULA_TIME : -1;
}

// In the field, r is the distance from the origin.
static Expression radius(const Names *names) {
    Expression sum = EXPRESSION_ZERO;
    for (int axis = 0; axis < names->dims; axis++) {
        const Expression x = expression_variable(names->pool, FORMULA_STATE + axis);
        sum = expression_binary(names->pool, OP_ADD, sum, expression_binary(names->pool, OP_MULTIPLY, x, x));
    }
    return expression_unary(names->pool, OP_SQRT, sum);
}

static bool resolve(void *context, const Token *name, const Expression *argument, Expression *result, Error *error) {
    static const char *const FIELD_NAMES[AXES] = {"x, x'", "x, y, x', y'", "x, y, z, x', y', z'"};
    const Names *names = context;
    const FormulaSource *source = names->source;
    const int variable = find_variable(names, name);
    const int unknown = name->primes ? -1 : find_symbol(source->unknowns, source->unknown_count, name);
    const int constant = name->primes ? -1 : find_symbol(source->constants, source->constant_count, name);
    const bool is_radius = token_spells(name, "r") && name->primes == 0;
    if (variable < 0 && unknown < 0 && constant < 0 && !is_radius)
        return FAIL(error, ERROR_INVALID,
                    "\"%.*s%.*s\" is not known here: use %s%s, or list it in unknowns or constants", name->length,
                    name->text, name->primes, "'''", names->in_pair ? "r" : FIELD_NAMES[names->dims - 1],
                    names->in_pair ? "" : ", r and t");
    if (argument)
        return FAIL(error, ERROR_INVALID, "\"%.*s\" is not a function; write * to multiply", name->length, name->text);
    *result = variable >= 0   ? expression_variable(names->pool, variable)
              : unknown >= 0  ? expression_variable(names->pool, FORMULA_UNKNOWNS + unknown)
              : constant >= 0 ? expression_number(names->pool, source->constants[constant].value)
                              : radius(names);
    return true;
}

static bool check_name(const char *text, int dims, Error *error) {
    const Token name = token_next(&(Tokenizer){text});
    if (name.kind != TOKEN_NAME || !token_spells(&name, text))
        return FAIL(error, ERROR_INVALID, "\"%.80s\" cannot be a name: use letters, digits and _, a letter first",
                    text);
    if (is_built_in_name(&name) || token_spells(&name, "r") || find_variable(&(Names){.dims = dims}, &name) >= 0)
        return FAIL(error, ERROR_INVALID, "\"%.80s\" already has a meaning in formulas; choose another name", text);
    return true;
}

static bool check_symbols(const FormulaSource *source, int dims, Error *error) {
    if (source->unknown_count > FORMULA_MAX_UNKNOWNS)
        return FAIL_FIELD(error, "/unknowns", "there can be at most %d unknowns", FORMULA_MAX_UNKNOWNS);
    for (const FormulaSymbol *one = source->unknowns; one < source->unknowns + source->unknown_count; one++) {
        if (!check_name(one->name, dims, error))
            return FAIL_AT(error, "/unknowns");
        if (!(one->min < one->max) || one->value < one->min || one->value > one->max)
            return FAIL_FIELD(error, "/unknowns", "%.80s needs a min below its max, and a guess between them",
                              one->name);
        for (size_t i = 0; i < source->constant_count; i++)
            if (strcmp(one->name, source->constants[i].name) == 0)
                return FAIL_FIELD(error, "/unknowns", "%.80s is both an unknown and a constant", one->name);
    }
    for (size_t i = 0; i < source->constant_count; i++)
        if (!check_name(source->constants[i].name, dims, error))
            return FAIL_AT(error, "/constants");
    return true;
}

// To second order, the mean of f over a blur P is f + Σ P ∂²f / 2.
static Expression averaged(Expressions *pool, Expression formula) {
    Expression sum = formula;
    for (int k = 0; k < MAX_STATE; k++) {
        const Expression slope = expression_derivative(pool, formula, FORMULA_STATE + k);
        const Expression half_blur = expression_binary(pool, OP_MULTIPLY, expression_number(pool, 0.5),
                                                       expression_variable(pool, FORMULA_BLUR + k));
        const Expression curvature = expression_derivative(pool, slope, FORMULA_STATE + k);
        sum = expression_binary(pool, OP_ADD, sum, expression_binary(pool, OP_MULTIPLY, half_blur, curvature));
    }
    return sum;
}

static bool parse_axis(Formulas *formulas, const Scope *scope, const char *text, Expression *outputs, Error *error) {
    Expressions *pool = &formulas->pool;
    Expression formula;
    if (!parse_formula(pool, text, scope, &formula, error))
        return false;
    outputs[0] = averaged(pool, formula);
    for (int k = 0; k < MAX_STATE; k++)
        outputs[FORMULA_SLOPES + k] = expression_derivative(pool, formula, FORMULA_STATE + k);
    for (size_t u = 0; u < formulas->unknown_count; u++)
        outputs[FORMULA_PARTIALS + u] = expression_derivative(pool, outputs[0], FORMULA_UNKNOWNS + (int)u);
    formulas->uses_velocity |= expression_depends(pool, formula, (VariableRange){FORMULA_STATE + AXES, FORMULA_BLUR});
    formulas->uses_time |= expression_depends(pool, formula, one_variable(FORMULA_TIME));
    return true;
}

static bool is_used(const Formulas *formulas, size_t unknown) {
    bool used = formulas->pair[1 + unknown] != EXPRESSION_ZERO;
    for (int axis = 0; axis < AXES; axis++)
        used |= formulas->field[axis][FORMULA_PARTIALS + unknown] != EXPRESSION_ZERO;
    return used;
}

static bool parse_all(Formulas *formulas, const FormulaSource *source, int dims, Error *error) {
    Names names = {.pool = &formulas->pool, .source = source, .dims = dims};
    const Scope scope = {.context = &names, .resolve = resolve};
    formulas->has_field = source->field[0];
    formulas->has_pair = source->pair;
    for (int axis = 0; formulas->has_field && axis < AXES; axis++) {
        if ((source->field[axis] != NULL) != (axis < dims))
            return FAIL_FIELD(error, "/model/formulas/field", "the field needs a formula for each of its %d axes",
                              dims);
        if (axis < dims && !parse_axis(formulas, &scope, source->field[axis], formulas->field[axis], error))
            return FAIL_AT(error, "/model/formulas/field/%d", axis);
    }
    names.in_pair = true;
    if (source->pair && !parse_formula(names.pool, source->pair, &scope, formulas->pair, error))
        return FAIL_AT(error, "/model/formulas/pair");
    for (size_t u = 0; u < source->unknown_count; u++) {
        formulas->pair[1 + u] = expression_derivative(names.pool, formulas->pair[0], FORMULA_UNKNOWNS + (int)u);
        if (!formulas->pool.failed && !is_used(formulas, u))
            return FAIL_FIELD(error, "/unknowns", "no formula depends on the unknown %.80s", source->unknowns[u].name);
        formulas->unknowns[u] = source->unknowns[u];
        text_format(formulas->names[u], sizeof formulas->names[u], "%s", source->unknowns[u].name);
        formulas->unknowns[u].name = formulas->names[u];
    }
    return !formulas->pool.failed ||
           FAIL_FIELD(error, "/model/formulas", "the formulas are too large to differentiate");
}

Formulas *formulas_parse(const FormulaSource *source, int dims, Error *error) {
    if (!check_symbols(source, dims, error))
        return NULL;
    Formulas *formulas = calloc(1, sizeof *formulas);
    if (formulas)
        formulas->unknown_count = source->unknown_count;
    if (((formulas && expressions_init(&formulas->pool)) || FAIL_NO_MEMORY(error)) &&
        parse_all(formulas, source, dims, error))
        return formulas;
    formulas_destroy(formulas);
    return NULL;
}

void formulas_destroy(Formulas *formulas) {
    if (formulas)
        expressions_free(&formulas->pool);
    free(formulas);
}

bool formulas_check(const FormulaSource *source, int dims, Error *error) {
    Formulas *formulas = formulas_parse(source, dims, error);
    const bool valid = formulas;
    formulas_destroy(formulas);
    return valid;
}
