// Turns what the user wrote into a problem: finds the states, gives names their meaning, and checks the whole.
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/equation/parser.h"
#include "core/pinn/problem.h"

enum { NAME_MAX_BYTES = 64, NOT_FOUND = -1 };

typedef enum { IN_EQUATION, IN_CONDITION, IN_REFERENCE } Place;

typedef struct {
    PinnProblem *problem;
    const PinnSource *source;
    Place place;
    double time; // of the condition being read, or NAN before its first state
} Names;

static int find_state(const PinnProblem *problem, const Token *name) {
    for (int state = 0; state < problem->state_count; state++)
        if (token_spells(name, problem->states[state].name))
            return state;
    return NOT_FOUND;
}

static int find_unknown(const PinnProblem *problem, const Token *name) {
    for (int unknown = 0; unknown < problem->unknown_count; unknown++)
        if (token_spells(name, problem->unknowns[unknown].name))
            return unknown;
    return NOT_FOUND;
}

static const PinnConstant *find_constant(const PinnSource *source, const Token *name) {
    for (size_t i = 0; i < source->constant_count; i++)
        if (token_spells(name, source->constants[i].name))
            return &source->constants[i];
    return NULL;
}

// Reads a text that should be one name, perhaps with primes.
static bool read_lone_name(const char *text, Token *name) {
    Tokenizer tokenizer = {text};
    *name = token_next(&tokenizer);
    return name->kind == TOKEN_NAME && name->length <= NAME_MAX_BYTES && token_next(&tokenizer).kind == TOKEN_END;
}

static bool fail_unknown_name(const Names *names, const Token *name, Error *error) {
    char word[NAME_MAX_BYTES + 1], hint[2 * NAME_MAX_BYTES] = "";
    text_format(word, sizeof word, "%.*s", name->length, name->text);
    NearestWord nearest = {.word = word};
    for (int state = 0; state < names->problem->state_count; state++)
        nearest_word_offer(&nearest, names->problem->states[state].name);
    for (int unknown = 0; unknown < names->problem->unknown_count; unknown++)
        nearest_word_offer(&nearest, names->problem->unknowns[unknown].name);
    for (size_t i = 0; i < names->source->constant_count; i++)
        nearest_word_offer(&nearest, names->source->constants[i].name);
    if (nearest.best && 2 * nearest.distance <= (size_t)name->length)
        text_format(hint, sizeof hint, " (did you mean \"%s\"?)", nearest.best);
    return FAIL(error, ERROR_INVALID, "\"%s\" is not defined%s; give its value in constants, or list it in unknowns",
                word, hint);
}

static bool note_condition_time(Names *names, const char *state, const Expression *argument, Error *error) {
    const ExpressionNode *time = argument ? &names->problem->pool.nodes[*argument] : NULL;
    if (!time || time->operation != OP_NUMBER)
        return FAIL(error, ERROR_INVALID, "a condition needs a fixed time in brackets, as in %s(0) = 1", state);
    if (!isnan(names->time) && names->time != time->number)
        return FAIL(error, ERROR_INVALID, "a condition can speak of one time only, but this has %g and %g", names->time,
                    time->number);
    names->time = time->number;
    return true;
}

static bool resolve_state(Names *names, const Token *name, const Expression *argument, Expression *result,
                          Error *error) {
    Expressions *pool = &names->problem->pool;
    int index = find_state(names->problem, name);
    const PinnState *state = &names->problem->states[index];
    if (names->place == IN_REFERENCE)
        return FAIL(error, ERROR_INVALID, "a reference is a formula in t and the constants, but %s is a state",
                    state->name);
    if (name->primes >= PINN_ORDERS)
        return FAIL(error, ERROR_INVALID, "derivatives go up to %s''; for a higher one, add a state such as v = %s'",
                    state->name, state->name);
    if (names->place == IN_CONDITION && !note_condition_time(names, state->name, argument, error))
        return false;
    if (names->place == IN_CONDITION && name->primes > state->order)
        return FAIL(error, ERROR_INVALID, "the equations go up to %s' only, so a condition cannot use %s''",
                    state->name, state->name);
    if (names->place == IN_EQUATION && argument && *argument != expression_variable(pool, PINN_TIME))
        return FAIL(
            error, ERROR_INVALID,
            "in an equation, %s is always taken at t; write * to multiply, and put values at one time in conditions",
            state->name);
    *result = expression_variable(pool, pinn_state_variable(index, name->primes));
    return true;
}

static bool resolve(void *context, const Token *name, const Expression *argument, Expression *result, Error *error) {
    Names *names = context;
    PinnProblem *problem = names->problem;
    if (find_state(problem, name) != NOT_FOUND)
        return resolve_state(names, name, argument, result, error);
    const PinnConstant *constant = find_constant(names->source, name);
    int unknown = find_unknown(problem, name), length = name->length;
    bool is_time = token_spells(name, "t"), is_known = constant || unknown != NOT_FOUND || is_time;
    if (name->primes > 0 || (argument && !is_known && names->place == IN_CONDITION))
        return FAIL(error, ERROR_INVALID, "\"%.*s\" is not a state of the equations", length, name->text);
    if (argument)
        return FAIL(error, ERROR_INVALID, "\"%.*s\" is not a function; %s", length, name->text,
                    is_known
                        ? "write * to multiply"
                        : "there are sin, cos, tan, tanh, sinh, cosh, exp, log, sqrt, abs, sign, atan, min and max");
    if (!is_known)
        return fail_unknown_name(names, name, error);
    if (is_time && names->place == IN_CONDITION)
        return FAIL(error, ERROR_INVALID, "a condition holds at one time: write that number in place of t");
    if (unknown != NOT_FOUND && names->place == IN_REFERENCE)
        return FAIL(error, ERROR_INVALID, "a reference is a formula in t and the constants, but %.*s is an unknown",
                    length, name->text);
    *result = constant
                  ? expression_number(&problem->pool, constant->value)
                  : expression_variable(&problem->pool, is_time ? PINN_TIME : pinn_unknown_variable(problem, unknown));
    return true;
}

static bool check_new_name(const char *text, Token *name, Error *error) {
    if (!read_lone_name(text, name) || name->primes > 0 || !token_spells(name, text))
        return FAIL(error, ERROR_INVALID,
                    "\"%.80s\" cannot be a name: use up to %d letters, digits and _, a letter first", text,
                    NAME_MAX_BYTES);
    if (is_built_in_name(name) || token_spells(name, "t"))
        return FAIL(error, ERROR_INVALID, "\"%s\" already has a meaning in equations; choose another name", text);
    return true;
}

static bool add_unknown(PinnProblem *problem, const PinnSource *source, PinnUnknown unknown, Error *error) {
    Token name;
    if (!check_new_name(unknown.name, &name, error))
        return false;
    if (find_constant(source, &name))
        return FAIL(error, ERROR_INVALID, "%s is both a constant and an unknown; remove one", unknown.name);
    if (find_unknown(problem, &name) != NOT_FOUND)
        return FAIL(error, ERROR_INVALID, "%s is listed twice", unknown.name);
    if (!(unknown.min < unknown.max))
        return FAIL(error, ERROR_INVALID, "the min of %s must be below its max", unknown.name);
    if (unknown.guess < unknown.min || unknown.guess > unknown.max)
        return FAIL(error, ERROR_INVALID, "the guess for %s must lie between its min and its max", unknown.name);
    if (!(unknown.name = arena_string(&problem->arena, name.text, name.length)))
        return FAIL_NO_MEMORY(error);
    problem->unknowns[problem->unknown_count++] = unknown;
    return true;
}

static bool read_names(PinnProblem *problem, const PinnSource *source, Error *error) {
    Token name;
    for (size_t i = 0; i < source->constant_count; i++)
        if (!check_new_name(source->constants[i].name, &name, error))
            return FAIL_AT(error, "/constants");
    if (source->unknown_count > PINN_MAX_UNKNOWNS)
        return FAIL_FIELD(error, "/unknowns", "there can be at most %d unknowns", PINN_MAX_UNKNOWNS);
    for (size_t i = 0; i < source->unknown_count; i++)
        if (!add_unknown(problem, source, source->unknowns[i], error))
            return FAIL_AT(error, "/unknowns");
    return true;
}

static bool add_state(PinnProblem *problem, const PinnSource *source, const Token *name, Error *error) {
    char *text = arena_string(&problem->arena, name->text, name->length);
    Token checked;
    if (!text)
        return FAIL_NO_MEMORY(error);
    if (!check_new_name(text, &checked, error))
        return false;
    if (find_constant(source, name) || find_unknown(problem, name) != NOT_FOUND)
        return FAIL(error, ERROR_INVALID, "%s has a prime, so it is a state; remove it from constants and unknowns",
                    text);
    if (problem->state_count == PINN_MAX_STATES)
        return FAIL(error, ERROR_INVALID, "there can be at most %d states", PINN_MAX_STATES);
    problem->states[problem->state_count++].name = text;
    return true;
}

static bool find_states(PinnProblem *problem, const PinnSource *source, Error *error) {
    for (size_t i = 0; i < source->equation_count; i++) {
        Tokenizer tokenizer = {source->equations[i]};
        for (Token token;
             token = token_next(&tokenizer), token.kind != TOKEN_END && token.character <= FORMULA_MAX_BYTES;)
            if (token.primes > 0 && find_state(problem, &token) == NOT_FOUND &&
                !add_state(problem, source, &token, error)) {
                error->character = token.character;
                return FAIL_AT(error, "/equations/%zu", i);
            }
    }
    return true;
}

// Orders come from the parsed equations, where a term with a zero constant is gone.
static bool find_orders(PinnProblem *problem, Error *error) {
    VariableSet used = 0, highest = 0;
    for (int i = 0; i < problem->state_count; i++)
        used |= problem->pool.nodes[problem->residuals[i]].uses;
    for (int i = 0; i < problem->state_count; i++) {
        PinnState *state = &problem->states[i];
        state->order = used & variable_bit(pinn_state_variable(i, 2)) ? 2 : 1;
        highest |= variable_bit(pinn_state_variable(i, state->order));
        if (highest & ~used)
            return FAIL_FIELD(error, "/equations", "every derivative of %s is multiplied by zero", state->name);
    }
    for (int i = 0; i < problem->state_count; i++)
        if (!expression_uses(&problem->pool, problem->residuals[i], highest))
            return FAIL(error, ERROR_INVALID, "each equation must hold the highest derivative of some state") ||
                   FAIL_AT(error, "/equations/%d", i);
    return true;
}

static bool read_equations(PinnProblem *problem, const PinnSource *source, Error *error) {
    if (source->equation_count == 0 || source->equation_count > PINN_MAX_STATES)
        return FAIL_FIELD(error, "/equations", "there must be 1 to %d equations", PINN_MAX_STATES);
    if (!find_states(problem, source, error))
        return false;
    if (problem->state_count == 0)
        return FAIL_FIELD(error, "/equations/0", "there is no derivative: write them with primes, as in x'' + 4*x = 0");
    Scope scope = {&(Names){problem, source, IN_EQUATION}, resolve};
    for (size_t i = 0; i < source->equation_count; i++)
        if (!parse_equation(&problem->pool, source->equations[i], &scope, &problem->residuals[i], error))
            return FAIL_AT(error, "/equations/%zu", i);
    if ((size_t)problem->state_count != source->equation_count)
        return FAIL_FIELD(error, "/equations",
                          "there must be one equation for each state (a name with a prime): states %d, equations %zu",
                          problem->state_count, source->equation_count);
    return find_orders(problem, error);
}

static bool add_condition(PinnProblem *problem, const PinnSource *source, const char *text, Error *error) {
    Names names = {problem, source, IN_CONDITION, NAN};
    PinnCondition *condition = &problem->conditions[problem->condition_count++];
    if (!parse_equation(&problem->pool, text, &(Scope){&names, resolve}, &condition->residual, error))
        return false;
    if (!expression_uses(&problem->pool, condition->residual, pinn_state_variables(problem)))
        return FAIL(error, ERROR_INVALID, "a condition must give a state at some time, as in %s(0) = 1",
                    problem->states[0].name);
    condition->time = names.time;
    condition->text = arena_string(&problem->arena, text, strlen(text));
    return condition->text || FAIL_NO_MEMORY(error);
}

static bool read_conditions(PinnProblem *problem, const PinnSource *source, Error *error) {
    if (source->condition_count > PINN_MAX_CONDITIONS)
        return FAIL_FIELD(error, "/conditions", "there can be at most %d conditions", PINN_MAX_CONDITIONS);
    for (size_t i = 0; i < source->condition_count; i++)
        if (!add_condition(problem, source, source->conditions[i], error))
            return FAIL_AT(error, "/conditions/%zu", i);
    return true;
}

static bool read_references(PinnProblem *problem, const PinnSource *source, Error *error) {
    Scope scope = {&(Names){problem, source, IN_REFERENCE}, resolve};
    for (size_t i = 0; i < source->reference_count; i++) {
        const PinnReference *reference = &source->references[i];
        int index, order;
        if (!pinn_problem_find_series(problem, reference->state, &index, &order, error))
            return FAIL_AT(error, "/reference");
        PinnState *state = &problem->states[index];
        if (order > 0)
            return FAIL_FIELD(error, "/reference", "give the reference for %s, not for its derivative", state->name);
        if (!parse_formula(&problem->pool, reference->formula, &scope, &state->reference, error))
            return FAIL_AT(error, "/reference/%s", state->name);
        state->has_reference = true;
    }
    return true;
}

// Takes every derivative now, so that formulas too large for the pool are refused here and not in training.
static bool check_variables(PinnProblem *problem, Error *error) {
    VariableSet used = 0;
    for (int i = 0; i < problem->state_count + problem->condition_count; i++) {
        Expression residual =
            i < problem->state_count ? problem->residuals[i] : problem->conditions[i - problem->state_count].residual;
        used |= problem->pool.nodes[residual].uses;
        for (int variable = 1; variable < pinn_variable_count(problem); variable++)
            expression_derivative(&problem->pool, residual, variable);
        if (problem->pool.failed || problem->pool.count > 4096)
            return FAIL_FIELD(error, "/equations", "the equations and conditions have too many terms between them");
    }
    for (int unknown = 0; unknown < problem->unknown_count; unknown++)
        if (!(used & variable_bit(pinn_unknown_variable(problem, unknown))))
            return FAIL_FIELD(error, "/unknowns", "%s plays no part in any equation or condition; use it or remove it",
                              problem->unknowns[unknown].name);
    return true;
}

PinnProblem *pinn_problem_parse(const PinnSource *source, Error *error) {
    Arena arena = {0};
    PinnProblem *problem = ARENA_NEW(&arena, PinnProblem, 1);
    if (problem)
        problem->arena = arena;
    bool parsed = ((problem && expressions_init(&problem->pool)) || FAIL_NO_MEMORY(error)) &&
                  read_names(problem, source, error) && read_equations(problem, source, error) &&
                  read_conditions(problem, source, error) && read_references(problem, source, error) &&
                  check_variables(problem, error);
    if (!parsed)
        pinn_problem_free(problem);
    return parsed ? problem : NULL;
}

bool pinn_problem_find_series(const PinnProblem *problem, const char *name, int *state, int *order, Error *error) {
    Token token;
    if (read_lone_name(name, &token) && token.primes < PINN_ORDERS &&
        (*state = find_state(problem, &token)) != NOT_FOUND) {
        *order = token.primes;
        return true;
    }
    char states[256] = "";
    for (int i = 0; i < problem->state_count; i++)
        text_format(states + strlen(states), sizeof states - strlen(states), "%s%s", i ? ", " : "",
                    problem->states[i].name);
    return FAIL(error, ERROR_INVALID, "\"%.80s\" is neither a state nor a derivative of one; the states are %s", name,
                states);
}
