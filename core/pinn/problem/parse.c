// Reads a source's formulas into a problem, and checks the whole.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/problem/names.h"

// What keeps a submission quick, and leaves room in the pool for training.
enum { MAX_TERMS = EXPRESSION_MAX_NODES / 8 };
#define MAX_DERIVATIVE_WORK 3e7

bool pinn_problem_formula(PinnProblem *problem, const char *text, Expression *formula, Error *error) {
    Reading reading = {.problem = problem, .place = IN_FORMULA};
    Scope scope = scope_of(&reading);
    return parse_formula(&problem->pool, text, &scope, formula, error);
}

// The definitions being read, each because the one before it needs it.
typedef struct Chain {
    int definition;
    const struct Chain *outer;
} Chain;

static bool fail_cycle(const PinnProblem *problem, const Chain *chain, int first, Error *error) {
    const PinnFormula *definitions = problem->source.definitions;
    char path[300] = "";
    for (; chain->definition != first; chain = chain->outer)
        text_format(path + strlen(path), sizeof path - strlen(path), "%s%s", path[0] ? ", " : " by way of ",
                    definitions[chain->definition].name);
    error_set(error, ERROR_INVALID, "the definitions form a cycle: %s depends on itself%s", definitions[first].name,
              path);
    return FAIL_AT(error, "/definitions/%s", definitions[first].name);
}

// Reads those that it uses first. A definition has its name once it is read.
static bool read_definition(PinnProblem *problem, int index, const Chain *outer, Error *error) {
    const PinnFormula *given = &problem->source.definitions[index];
    PinnDefinition *definition = &problem->definitions[index];
    if (definition->name)
        return true;
    for (const Chain *link = outer; link; link = link->outer)
        if (link->definition == index)
            return fail_cycle(problem, outer, index, error);
    Tokenizer tokenizer = {.rest = given->formula};
    for (Token token = token_next(&tokenizer); token.kind != TOKEN_END; token = token_next(&tokenizer)) {
        const Name *name = token.kind == TOKEN_NAME ? names_find(problem->names, &token) : NULL;
        if (name && name->kind == NAME_DEFINITION &&
            !read_definition(problem, name->index, &(Chain){.definition = index, .outer = outer}, error))
            return false;
    }
    if (!pinn_problem_formula(problem, given->formula, &definition->formula, error))
        return FAIL_AT(error, "/definitions/%s", given->name);
    VariableRange span = problem->pool.nodes[definition->formula].span;
    definition->is_derived = span.end == 0 || span.first > pinn_blank_variable(problem);
    definition->name = given->name;
    return true;
}

static bool read_definitions(PinnProblem *problem, Error *error) {
    if (!(problem->definitions = ARENA_NEW(&problem->arena, PinnDefinition, problem->definition_count)))
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < problem->definition_count; i++)
        if (!read_definition(problem, i, NULL, error))
            return false;
    return true;
}

static bool read_blank(PinnProblem *problem, int equation, Expression *blank, Error *error) {
    const PinnSource *source = &problem->source;
    Expressions *pool = &problem->pool;
    *blank = expression_variable(pool, pinn_blank_variable(problem));
    for (size_t i = 0; i < source->term_count; i++) {
        Expression term;
        if (source->terms[i].equation != equation)
            continue;
        if (!pinn_problem_formula(problem, source->terms[i].formula, &term, error))
            return false;
        Expression coefficient =
            expression_variable(pool, pinn_unknown_variable(problem, (int)(source->unknown_count + i)));
        *blank = expression_binary(pool, OP_ADD, *blank, expression_binary(pool, OP_MULTIPLY, coefficient, term));
    }
    return true;
}

// Points at a state such as cx', if there is one that is likely a product.
static bool fail_state_count(const PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    for (size_t i = 0; (size_t)problem->state_count > source->equation_count && i < source->equation_count; i++) {
        Tokenizer tokenizer = {.rest = source->equations[i]};
        for (Token token = token_next(&tokenizer); token.kind != TOKEN_END; token = token_next(&tokenizer)) {
            const Name *name = token.primes > 0 ? names_find(problem->names, &token) : NULL;
            int length = name && name->kind == NAME_STATE ? missing_product(problem, name->text) : 0;
            if (length == 0)
                continue;
            error_set(error, ERROR_INVALID,
                      "%s reads as a state of its own, which has no equation; to multiply, write %.*s*%.*s", name->text,
                      length, name->text, (int)(tokenizer.rest - token.text) - length, token.text + length);
            error->character = token.character;
            return FAIL_AT(error, "/equations/%zu", i);
        }
    }
    return FAIL_FIELD(error, "/equations",
                      "there must be one equation for each state (a name with a prime): states %d, equations %zu",
                      problem->state_count, source->equation_count);
}

static bool read_equations(PinnProblem *problem, Error *error) {
    int count = (int)problem->source.equation_count;
    problem->residuals = ARENA_NEW(&problem->arena, Expression, count);
    problem->has_blank = ARENA_NEW(&problem->arena, bool, count);
    if (problem->arena.failed)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < count; i++) {
        Reading reading = {.problem = problem, .place = IN_EQUATION};
        Scope scope = scope_of(&reading);
        if (!read_blank(problem, i, &reading.blank, error) ||
            !parse_equation(&problem->pool, problem->source.equations[i], &scope, &problem->residuals[i], error))
            return FAIL_AT(error, "/equations/%d", i);
        problem->has_blank[i] = reading.has_blank;
    }
    if (problem->pool.count > MAX_TERMS)
        return FAIL_FIELD(error, "/equations", "the formulas have too many terms between them");
    return problem->state_count == count || fail_state_count(problem, error);
}

// Raises orders[state] to the highest derivative that a formula uses; returns whether it uses a state's highest.
static bool note_orders(PinnProblem *problem, Expression formula, int *orders) {
    IndexList used = expression_variables(&problem->pool, formula);
    bool reaches_order = false;
    for (int i = 0; i < used.count; i++) {
        if (!range_holds(pinn_state_variables(problem), used.items[i]))
            continue;
        int state = (used.items[i] - 1) / problem->orders, order = (used.items[i] - 1) % problem->orders;
        orders[state] = MAX(orders[state], order);
        reaches_order |= order == problem->states[state].order;
    }
    free(used.items);
    return reaches_order;
}

// Orders come from the parsed equations, where a term with a zero constant is gone.
static bool find_orders(PinnProblem *problem, Error *error) {
    int orders[PINN_MAX_FREEDOM] = {0};
    for (int i = 0; i < problem->state_count; i++)
        note_orders(problem, problem->residuals[i], orders);
    for (int i = 0; i < problem->state_count; i++)
        if ((problem->states[i].order = orders[i]) == 0)
            return FAIL_FIELD(error, "/equations", "every derivative of %s is multiplied by zero, or unused",
                              problem->states[i].name);
    if (pinn_problem_freedom(problem) > PINN_MAX_FREEDOM)
        return FAIL_FIELD(error, "/equations", "the orders of the states add up to %d, and can add up to at most %d",
                          pinn_problem_freedom(problem), PINN_MAX_FREEDOM);
    for (int i = 0; i < problem->state_count; i++)
        if (!note_orders(problem, problem->residuals[i], orders))
            return FAIL(error, ERROR_INVALID, "each equation must hold the highest derivative of some state") ||
                   FAIL_AT(error, "/equations/%d", i);
    return true;
}

// A formula beside the equations may use the derivatives that they do, and the second of any state.
static bool check_orders(PinnProblem *problem, Expression formula, Error *error) {
    int orders[PINN_MAX_FREEDOM] = {0};
    if (problem->orders > 3)
        note_orders(problem, formula, orders);
    for (int i = 0; i < problem->state_count; i++)
        if (orders[i] > MAX(problem->states[i].order, 2))
            return FAIL(error, ERROR_INVALID,
                        "the equations go up to derivative %d of %s only, so this cannot use its %d",
                        problem->states[i].order, problem->states[i].name, orders[i]);
    return true;
}

static bool check_other_formulas(PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    for (int i = 0; i < problem->definition_count; i++)
        if (!check_orders(problem, problem->definitions[i].formula, error))
            return FAIL_AT(error, "/definitions/%s", problem->definitions[i].name);
    for (size_t i = 0; i < source->sensor_count; i++) {
        PinnObservable observable;
        if (!pinn_problem_find_observable(problem, source->sensors[i].name, &observable, error) ||
            !check_orders(problem, observable.formula, error))
            return error->pointer[0] ? false : FAIL_AT(error, "/sensors");
    }
    Expression candidate;
    for (size_t i = 0; i < source->candidate_count; i++)
        if (!pinn_problem_formula(problem, source->candidates[i], &candidate, error) ||
            !check_orders(problem, candidate, error))
            return FAIL_AT(error, "/candidates/%zu", i);
    return true;
}

static bool read_condition(PinnProblem *problem, int run, PinnCondition *condition, Error *error) {
    Reading reading = {.problem = problem, .place = IN_CONDITION, .run = run, .time = NAN};
    Scope scope = scope_of(&reading);
    bool read = parse_equation(&problem->pool, condition->text, &scope, &condition->residual, error);
    if (read && !expression_depends(&problem->pool, condition->residual, pinn_state_variables(problem)))
        read = FAIL(error, ERROR_INVALID, "a condition must give a state at some time, as in %s(0) = 1",
                    problem->states[0].name);
    condition->time = reading.time;
    return read || pinn_blame_condition(problem, run, condition, error);
}

// The sum of the derivatives of states that a formula uses, which is one expression for one set of them.
static Expression quantities_of(PinnProblem *problem, Expression formula) {
    IndexList used = expression_variables(&problem->pool, formula);
    Expression sum = EXPRESSION_ZERO;
    for (int i = 0; i < used.count; i++)
        if (range_holds(pinn_state_variables(problem), used.items[i]))
            sum = expression_binary(&problem->pool, OP_ADD, sum, expression_variable(&problem->pool, used.items[i]));
    free(used.items);
    return sum;
}

// A run's own conditions come first.
static bool read_conditions(PinnProblem *problem, int index, Error *error) {
    const PinnSource *source = &problem->source;
    PinnRun *run = &problem->runs[index];
    size_t own = source->run_count > 0 ? source->runs[index].condition_count : 0;
    if (own > PINN_MAX_CONDITIONS)
        return FAIL(error, ERROR_INVALID, "there can be at most %d conditions", PINN_MAX_CONDITIONS) ||
               pinn_blame_run(problem, index, "/conditions", error);
    if (!(run->conditions = ARENA_NEW(&problem->arena, PinnCondition, own + source->condition_count)))
        return FAIL_NO_MEMORY(error);
    Expression quantities[PINN_MAX_CONDITIONS];
    for (size_t i = 0; i < own + source->condition_count; i++) {
        PinnCondition condition = {.run = i < own ? index : PINN_NONE, .index = (int)(i < own ? i : i - own)};
        condition.text = (i < own ? source->runs[index].conditions : source->conditions)[condition.index];
        if (!read_condition(problem, index, &condition, error))
            return false;
        Expression speaks_of = own > 0 ? quantities_of(problem, condition.residual) : EXPRESSION_ZERO;
        bool replaced = false;
        if (i < own)
            quantities[i] = speaks_of;
        for (size_t j = 0; i >= own && j < own; j++)
            replaced |= quantities[j] == speaks_of && run->conditions[j].time == condition.time;
        if (!replaced)
            run->conditions[run->condition_count++] = condition;
    }
    return run->condition_count <= PINN_MAX_CONDITIONS ||
           FAIL(error, ERROR_INVALID, "there can be at most %d conditions", PINN_MAX_CONDITIONS) ||
           pinn_blame_run(problem, index, "/conditions", error);
}

static bool read_references(PinnProblem *problem, Error *error) {
    Reading reading = {.problem = problem, .place = IN_REFERENCE};
    Scope scope = scope_of(&reading);
    for (size_t i = 0; i < problem->source.reference_count; i++) {
        const PinnFormula *reference = &problem->source.references[i];
        PinnObservable named;
        if (!pinn_problem_find_observable(problem, reference->name, &named, error))
            return FAIL_AT(error, "/reference");
        if (named.state == PINN_NONE || named.order > 0)
            return FAIL_FIELD(error, "/reference", "give the reference for a state, not for %s", named.name);
        PinnState *state = &problem->states[named.state];
        if (!parse_formula(&problem->pool, reference->formula, &scope, &state->reference, error))
            return FAIL_AT(error, "/reference/%s", state->name);
        state->has_reference = true;
    }
    return true;
}

static PinnProblem *read_source(const PinnSource *source, Error *error) {
    Arena arena = {0};
    PinnProblem *problem = ARENA_NEW(&arena, PinnProblem, 1);
    if (problem)
        problem->arena = arena;
    bool read =
        ((problem && expressions_init(&problem->pool) && pinn_source_copy(source, &problem->arena, &problem->source)) ||
         FAIL_NO_MEMORY(error)) &&
        names_declare(problem, error) && read_definitions(problem, error) && read_equations(problem, error) &&
        find_orders(problem, error) && check_other_formulas(problem, error) && read_references(problem, error);
    for (int run = 0; read && run < problem->run_count; run++)
        read = read_conditions(problem, run, error);
    if (!read)
        pinn_problem_free(problem);
    return read ? problem : NULL;
}

// What multiplies a function's constant weight, if it acts in one equation only; else PINN_NONE.
static Expression constant_effect(PinnProblem *problem, int function, int *equation) {
    int variable = pinn_unknown_variable(problem, pinn_problem_first_weight(problem, function));
    Expression effect = PINN_NONE;
    for (int i = 0; i < problem->state_count; i++) {
        Expression slope = expression_derivative(&problem->pool, problem->residuals[i], variable);
        if (slope != EXPRESSION_ZERO && effect != PINN_NONE)
            return PINN_NONE;
        if (slope != EXPRESSION_ZERO) {
            effect = problem->pool.nodes[slope].operation == OP_NUMBER ? EXPRESSION_ONE : slope;
            *equation = i;
        }
    }
    return effect;
}

// In f(x) + g(x') a constant could move from one function to the other, so the later is held to zero at zero.
static bool anchor_functions(PinnProblem *problem) {
    PinnFunction *functions = (PinnFunction *)problem->source.functions;
    Expression effects[PINN_MAX_FUNCTIONS];
    int equations[PINN_MAX_FUNCTIONS] = {0}, count = (int)problem->source.function_count;
    for (int i = 0; i < count; i++)
        effects[i] = functions[i].is_zero_at_zero ? PINN_NONE : constant_effect(problem, i, &equations[i]);
    bool changed = false;
    for (int i = 0; i < count; i++)
        for (int earlier = 0; earlier < i && effects[i] != PINN_NONE; earlier++)
            if (effects[earlier] == effects[i] && equations[earlier] == equations[i])
                changed = functions[i].is_zero_at_zero = true;
    return changed;
}

// Takes the equations' derivatives now, so that formulas too large for the pool are refused here and not in training.
static bool check_size(PinnProblem *problem, Error *error) {
    double work = 0;
    for (int i = 0; i < problem->state_count && work <= MAX_DERIVATIVE_WORK; i++) {
        IndexList parts = expression_parts(&problem->pool, problem->residuals[i]);
        IndexList used = expression_variables(&problem->pool, problem->residuals[i]);
        work += (double)parts.count * used.count;
        if (work <= MAX_DERIVATIVE_WORK)
            expression_gradient(&problem->pool, problem->residuals[i], used, parts.items);
        free(parts.items);
        free(used.items);
    }
    if (work > MAX_DERIVATIVE_WORK || problem->pool.failed || problem->pool.count > MAX_TERMS)
        return FAIL_FIELD(error, "/equations", "the formulas and their derivatives have too many terms between them");
    return true;
}

PinnProblem *pinn_problem_parse(const PinnSource *source, Error *error) {
    PinnProblem *problem = read_source(source, error);
    if (problem && anchor_functions(problem)) {
        PinnProblem *anchored = read_source(&problem->source, error);
        pinn_problem_free(problem);
        problem = anchored;
    }
    if (!problem || check_size(problem, error))
        return problem;
    pinn_problem_free(problem);
    return NULL;
}
