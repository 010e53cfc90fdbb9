// Gives the names in a formula their meaning, and says what is wrong with one that has none where it stands.
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/pinn/problem/names.h"

enum { MAX_CALLS = 1000 };

static bool ends_a_state(const PinnProblem *problem, const char *word) {
    for (int state = 0; state < problem->state_count; state++) {
        const char *name = problem->states[state].name;
        if (strlen(name) >= strlen(word) && strcmp(name + strlen(name) - strlen(word), word) == 0)
            return true;
    }
    return false;
}

int missing_product(const PinnProblem *problem, const char *word) {
    const Name *whole = names_find_text(problem->names, word, strlen(word));
    for (int length = 1; word[length]; length++) {
        Token rest;
        if (!read_lone_name(word + length, &rest))
            continue;
        const Name *first = names_find_text(problem->names, word, length), *second = names_find(problem->names, &rest);
        bool after_number = first && first->kind <= NAME_UNKNOWN && ends_a_state(problem, word + length);
        if (after_number || (second && (whole ? second->kind == NAME_STATE : first != NULL)))
            return length;
    }
    return 0;
}

static bool is_set_by_an_equation(const PinnSource *source, const char *word) {
    for (size_t i = 0; i < source->equation_count; i++) {
        Tokenizer tokenizer = {.rest = source->equations[i]};
        Token first = token_next(&tokenizer);
        if (token_spells(&first, word) && token_next(&tokenizer).sign == '=')
            return true;
    }
    return false;
}

static void suggest_name(const PinnProblem *problem, const char *word, char *hint, size_t size) {
    int length = missing_product(problem, word);
    if (length > 0) {
        text_format(hint, size, " (to multiply, write %.*s*%s)", length, word, word + length);
        return;
    }
    for (int state = 0; state < problem->state_count; state++) {
        const char *name = problem->states[state].name;
        if ((length = missing_product(problem, name)) > 0 && strcmp(name + length, word) == 0) {
            text_format(hint, size, " (%s reads as one name: to multiply, write %.*s*%s)", name, length, name, word);
            return;
        }
    }
    if (is_set_by_an_equation(&problem->source, word)) {
        text_format(hint, size, " (move the equation for %s, which has no derivative, to definitions)", word);
        return;
    }
    NearestWord nearest = {.word = word};
    for (size_t i = 0; i < problem->names->capacity; i++)
        if (problem->names->slots[i].text)
            nearest_word_offer(&nearest, problem->names->slots[i].text);
    if (nearest.best && 2 * nearest.distance <= strlen(word))
        text_format(hint, size, " (did you mean \"%s\"?)", nearest.best);
}

static bool fail_undefined(const Reading *reading, const Token *token, bool has_argument, Error *error) {
    char word[NAME_MAX_BYTES + 1], hint[4 * NAME_MAX_BYTES] = "";
    text_format(word, sizeof word, "%.*s", token->length, token->text);
    if (token->primes > 0 || (has_argument && reading->place == IN_CONDITION))
        return FAIL(error, ERROR_INVALID, "\"%s\" is not a state of the equations", word);
    if (has_argument)
        return FAIL(
            error, ERROR_INVALID,
            "\"%s\" is not a function: to multiply, write %s*(…), and to learn it from the data, list it in "
            "functions; there are sin, cos, tan, tanh, sinh, cosh, exp, log, sqrt, abs, sign, atan, min and max",
            word, word);
    suggest_name(reading->problem, word, hint, sizeof hint);
    return FAIL(error, ERROR_INVALID,
                "\"%s\" is not defined%s; give its value in constants, or list it in unknowns or inputs", word, hint);
}

static bool note_condition_time(Reading *reading, const char *name, const Expression *argument, Error *error) {
    PinnProblem *problem = reading->problem;
    Expression time = argument ? *argument : expression_variable(&problem->pool, PINN_TIME);
    for (int i = 0; i < problem->constant_count; i++)
        time = expression_substitute(&problem->pool, time, pinn_constant_variable(problem, i),
                                     expression_number(&problem->pool, problem->runs[reading->run].constants[i]));
    const ExpressionNode *node = &problem->pool.nodes[time];
    if (node->operation != OP_NUMBER || !isfinite(node->number))
        return FAIL(error, ERROR_INVALID, "a condition needs a fixed time in brackets, as in %s(0) = 1", name);
    if (!isnan(reading->time) && reading->time != node->number)
        return FAIL(error, ERROR_INVALID, "a condition can speak of one time only, but this has %g and %g",
                    reading->time, node->number);
    reading->time = node->number;
    return true;
}

// For what changes with time: a state, an input, or a definition that holds one.
static bool check_moment(Reading *reading, const char *name, const Expression *argument, Error *error) {
    if (reading->place == IN_CONDITION)
        return note_condition_time(reading, name, argument, error);
    if (argument && *argument != expression_variable(&reading->problem->pool, PINN_TIME))
        return FAIL(
            error, ERROR_INVALID,
            "in an equation, %s is always taken at t; write * to multiply, and put values at one time in conditions",
            name);
    return true;
}

static bool resolve_state(Reading *reading, const Name *name, int primes, Expression *result, Error *error) {
    PinnProblem *problem = reading->problem;
    int order = problem->states[name->index].order;
    if (primes >= problem->orders || (reading->place == IN_CONDITION && primes > order))
        return FAIL(error, ERROR_INVALID, "the equations go up to derivative %d of %s only, so this cannot use its %d",
                    order, name->text, primes);
    *result = expression_variable(&problem->pool, pinn_state_variable(problem, name->index, primes));
    return true;
}

static bool resolve_input(PinnProblem *problem, const Name *name, int primes, Expression *result, Error *error) {
    PinnBetween between = problem->source.inputs[name->index].between;
    if (primes > (between == PINN_SMOOTH ? 2 : between == PINN_LINEAR))
        return FAIL(error, ERROR_INVALID,
                    "the input %s has no such derivative: a smooth input has two, a linear one has one, and a held one "
                    "none",
                    name->text);
    *result = expression_variable(&problem->pool, pinn_input_variable(problem, name->index, primes));
    return true;
}

static bool note_call(PinnProblem *problem, PinnCall call, Error *error) {
    if (!problem->calls && !(problem->calls = ARENA_NEW(&problem->arena, PinnCall, MAX_CALLS)))
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < problem->call_count; i++)
        if (memcmp(&problem->calls[i], &call, sizeof call) == 0)
            return true;
    if (problem->call_count == MAX_CALLS)
        return FAIL(error, ERROR_INVALID, "functions can be used in at most %d different ways", MAX_CALLS);
    problem->calls[problem->call_count++] = call;
    return true;
}

static bool resolve_call(PinnProblem *problem, const Name *name, const Expression *arguments, int count,
                         Expression *result, Error *error) {
    const PinnFunction *function = &problem->source.functions[name->index];
    if (count == 0)
        return FAIL(error, ERROR_INVALID, "%s is a function: write %s(…)", name->text, name->text);
    if (count != function->arguments)
        return FAIL(error, ERROR_INVALID, "the function %s has %d argument%s here and %d elsewhere", name->text, count,
                    count == 1 ? "" : "s", function->arguments);
    PinnCall call = {.function = name->index};
    memcpy(call.arguments, arguments, count * sizeof *arguments);
    int first_weight = pinn_unknown_variable(problem, pinn_problem_first_weight(problem, name->index));
    *result = pinn_function_formula(function, arguments, first_weight, &problem->pool);
    return note_call(problem, call, error);
}

static bool check_reference(Reading *reading, const Name *name, Expression meaning, Error *error) {
    PinnProblem *problem = reading->problem;
    VariableRange changing = {.first = 1, .end = pinn_blank_variable(problem)};
    if (reading->place != IN_REFERENCE ||
        !(expression_depends(&problem->pool, meaning, changing) ||
          expression_depends(&problem->pool, meaning, pinn_unknown_variables(problem))))
        return true;
    return FAIL(error, ERROR_INVALID, "a reference is a formula in t and the constants, but %s is %s", name->text,
                name->kind == NAME_STATE     ? "a state"
                : name->kind == NAME_UNKNOWN ? "an unknown"
                                             : "more than that");
}

static bool resolve_name(Reading *reading, const Name *name, int primes, const Expression *argument, Expression *result,
                         Error *error) {
    PinnProblem *problem = reading->problem;
    if (name->kind == NAME_STATE)
        return check_moment(reading, name->text, argument, error) &&
               resolve_state(reading, name, primes, result, error);
    if (name->kind == NAME_INPUT)
        return check_moment(reading, name->text, argument, error) &&
               resolve_input(problem, name, primes, result, error);
    if (primes > 0)
        return FAIL(error, ERROR_INVALID, "\"%s\" is not a state of the equations, so it takes no prime", name->text);
    if (name->kind == NAME_FUNCTION)
        return resolve_call(problem, name, argument, argument != NULL, result, error);
    if (name->kind == NAME_DEFINITION) {
        *result = problem->definitions[name->index].formula;
        if (!problem->definitions[name->index].is_derived)
            return check_moment(reading, name->text, argument, error);
    } else if (name->kind == NAME_NUMBER) {
        *result = expression_number(&problem->pool, name->value);
    } else {
        *result = expression_variable(&problem->pool, name->kind == NAME_UNKNOWN
                                                          ? pinn_unknown_variable(problem, name->index)
                                                          : pinn_constant_variable(problem, name->index));
    }
    return !argument ||
           FAIL(error, ERROR_INVALID, "\"%s\" is not a function; write * to multiply: %s*(…)", name->text, name->text);
}

static bool resolve(void *context, const Token *token, const Expression *argument, Expression *result, Error *error) {
    Reading *reading = context;
    const Name *name = names_find(reading->problem->names, token);
    if (name)
        return resolve_name(reading, name, token->primes, argument, result, error) &&
               check_reference(reading, name, *result, error);
    if (!token_spells(token, "t") || token->primes > 0)
        return fail_undefined(reading, token, argument != NULL, error);
    if (argument)
        return FAIL(error, ERROR_INVALID, "\"t\" is not a function; write * to multiply: t*(…)");
    if (reading->place == IN_CONDITION)
        return FAIL(error, ERROR_INVALID, "a condition holds at one time: write that number in place of t");
    *result = expression_variable(&reading->problem->pool, PINN_TIME);
    return true;
}

static bool resolve_pair(void *context, const Token *token, const Expression arguments[2], Expression *result,
                         Error *error) {
    Reading *reading = context;
    const Name *name = names_find(reading->problem->names, token);
    if (!name)
        return fail_undefined(reading, token, true, error);
    if (name->kind != NAME_FUNCTION || token->primes > 0)
        return FAIL(error, ERROR_INVALID, "%s does not take two arguments; write decimals with a point", name->text);
    return resolve_call(reading->problem, name, arguments, 2, result, error) &&
           check_reference(reading, name, *result, error);
}

static bool resolve_blank(void *context, Expression *result, Error *error) {
    Reading *reading = context;
    if (reading->place != IN_EQUATION)
        return FAIL(error, ERROR_INVALID, "a ? can stand in an equation only");
    if (reading->has_blank)
        return FAIL(error, ERROR_INVALID, "an equation can have one ?, which stands for any number of terms");
    reading->has_blank = true;
    *result = reading->blank;
    return true;
}

Scope scope_of(Reading *reading) {
    return (Scope){
        .context = reading, .resolve = resolve, .resolve_pair = resolve_pair, .resolve_blank = resolve_blank};
}
