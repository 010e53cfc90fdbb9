#include "core/pinn/problem/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum { FIRST_CAPACITY = 32, DESCRIPTION_BYTES = 160 };

static const char *const KIND_NOUNS[] = {
    [NAME_NUMBER] = "a constant",   [NAME_CONSTANT] = "a constant",     [NAME_UNKNOWN] = "an unknown",
    [NAME_STATE] = "a state",       [NAME_DEFINITION] = "a definition", [NAME_INPUT] = "an input",
    [NAME_FUNCTION] = "a function",
};

static Name *slot_of(const Names *names, const char *text, size_t length) {
    uint32_t hash = 2166136261U; // FNV-1a
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    for (size_t slot = hash;; slot++) {
        Name *name = &names->slots[slot & (names->capacity - 1)];
        if (!name->text || (strncmp(name->text, text, length) == 0 && name->text[length] == 0))
            return name;
    }
}

Name *names_find_text(const Names *names, const char *text, size_t length) {
    Name *name = slot_of(names, text, length);
    return name->text ? name : NULL;
}

Name *names_find(const Names *names, const Token *token) {
    return names_find_text(names, token->text, token->length);
}

static bool reserve(Names *names, size_t capacity, Arena *arena) {
    Names grown = {.slots = ARENA_NEW(arena, Name, capacity), .count = names->count, .capacity = capacity};
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].text)
            *slot_of(&grown, names->slots[i].text, strlen(names->slots[i].text)) = names->slots[i];
    *names = grown;
    return true;
}

bool read_lone_name(const char *text, Token *name) {
    Tokenizer tokenizer = {.rest = text};
    *name = token_next(&tokenizer);
    return name->kind == TOKEN_NAME && name->length <= NAME_MAX_BYTES && token_next(&tokenizer).kind == TOKEN_END;
}

bool pinn_same_series(const char *a, const char *b) {
    Token first, second;
    return read_lone_name(a, &first) && read_lone_name(b, &second) && first.length == second.length &&
           first.primes == second.primes && memcmp(first.text, second.text, first.length) == 0;
}

static bool declare(PinnProblem *problem, Name name, Error *error) {
    Names *names = problem->names;
    Token token;
    if (!read_lone_name(name.text, &token) || token.primes > 0 || !token_spells(&token, name.text))
        return FAIL(error, ERROR_INVALID,
                    "\"%.80s\" cannot be a name: use up to %d letters, digits and _, a letter first", name.text,
                    NAME_MAX_BYTES);
    if (is_built_in_name(&token) || token_spells(&token, "t"))
        return FAIL(error, ERROR_INVALID, "\"%s\" already has a meaning in equations; choose another name", name.text);
    const Name *earlier = names_find(names, &token);
    if (earlier && earlier->kind == name.kind)
        return FAIL(error, ERROR_INVALID, "%s is listed twice", name.text);
    if (earlier)
        return FAIL(error, ERROR_INVALID, "%s is both %s and %s; remove one", name.text, KIND_NOUNS[earlier->kind],
                    KIND_NOUNS[name.kind]);
    if (2 * ++names->count > names->capacity && !reserve(names, 2 * names->capacity, &problem->arena))
        return FAIL_NO_MEMORY(error);
    *slot_of(names, token.text, token.length) = name;
    return true;
}

static bool check_count(size_t count, int limit, const char *pointer, Error *error) {
    return count <= (size_t)limit || FAIL_FIELD(error, pointer, "there can be at most %d %s", limit, pointer + 1);
}

static bool check_counts(const PinnSource *source, Error *error) {
    if (source->equation_count == 0 || source->equation_count > PINN_MAX_FREEDOM)
        return FAIL_FIELD(error, "/equations", "there must be 1 to %d equations", PINN_MAX_FREEDOM);
    return check_count(source->unknown_count, PINN_MAX_UNKNOWNS, "/unknowns", error) &&
           check_count(source->constant_count, PINN_MAX_CONSTANTS, "/constants", error) &&
           check_count(source->condition_count, PINN_MAX_CONDITIONS, "/conditions", error) &&
           check_count(source->definition_count, PINN_MAX_DEFINITIONS, "/definitions", error) &&
           check_count(source->input_count, PINN_MAX_INPUTS, "/inputs", error) &&
           check_count(source->function_count, PINN_MAX_FUNCTIONS, "/functions", error) &&
           check_count(source->candidate_count, PINN_MAX_CANDIDATES, "/candidates", error) &&
           check_count(source->run_count, PINN_MAX_RUNS, "/runs", error);
}

static const char *describe(PinnProblem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

static const char *describe(PinnProblem *problem, const char *format, ...) {
    char text[DESCRIPTION_BYTES];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    return arena_string(&problem->arena, text, strlen(text));
}

static bool make_runs(PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    problem->run_count = (int)MAX(source->run_count, 1);
    if (!(problem->runs = ARENA_NEW(&problem->arena, PinnRun, problem->run_count)))
        return FAIL_NO_MEMORY(error);
    for (int run = 0; run < problem->run_count; run++) {
        const char *name = source->run_count > 0 ? source->runs[run].name : NULL;
        if (!(problem->runs[run].name = name ? name : describe(problem, "%d", run)))
            return FAIL_NO_MEMORY(error);
        for (int earlier = 0; name && earlier < run; earlier++)
            if (source->runs[earlier].name && strcmp(name, source->runs[earlier].name) == 0)
                return FAIL(error, ERROR_INVALID, "two runs are named \"%.80s\"; give each its own name", name) ||
                       FAIL_AT(error, "/runs/%d/name", run);
    }
    return true;
}

// A constant becomes a variable once a run gives it a value of its own. Its `value` stays the top level's, or NAN.
static bool declare_run_constant(PinnProblem *problem, PinnConstant constant, Error *error) {
    Name *name = names_find_text(problem->names, constant.name, strlen(constant.name));
    if (name && (name->kind == NAME_CONSTANT || name->value == constant.value))
        return true;
    if (problem->constant_count == PINN_MAX_CONSTANTS)
        return FAIL(error, ERROR_INVALID, "there can be at most %d constants", PINN_MAX_CONSTANTS);
    Name variable = {.text = constant.name,
                     .kind = NAME_CONSTANT,
                     .index = problem->constant_count++,
                     .value = name ? name->value : NAN};
    if (!name)
        return declare(problem, variable, error);
    *name = variable;
    return true;
}

static bool fill_run_constants(PinnProblem *problem, int run, Error *error) {
    const PinnRunSource *given = &problem->source.runs[run];
    double *values = problem->runs[run].constants = ARENA_NEW(&problem->arena, double, problem->constant_count);
    if (!values)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < problem->names->capacity; i++)
        if (problem->names->slots[i].kind == NAME_CONSTANT)
            values[problem->names->slots[i].index] = problem->names->slots[i].value;
    for (size_t i = 0; i < given->constant_count; i++) {
        const Name *name = names_find_text(problem->names, given->constants[i].name, strlen(given->constants[i].name));
        if (name->kind == NAME_CONSTANT)
            values[name->index] = given->constants[i].value;
    }
    for (int i = 0; i < problem->constant_count; i++)
        if (isnan(values[i]))
            return FAIL(error, ERROR_INVALID,
                        "it lacks the constant %s, which other runs have; give it one, or give "
                        "all runs a default in the top-level constants",
                        problem->constant_names[i]) ||
                   pinn_blame_run(problem, run, "/constants", error);
    return true;
}

static bool declare_constants(PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    for (size_t i = 0; i < source->constant_count; i++) {
        Name name = {.text = source->constants[i].name, .kind = NAME_NUMBER, .value = source->constants[i].value};
        if (!declare(problem, name, error))
            return FAIL_AT(error, "/constants");
    }
    for (int run = 0; run < (int)source->run_count; run++)
        for (size_t i = 0; i < source->runs[run].constant_count; i++)
            if (!declare_run_constant(problem, source->runs[run].constants[i], error))
                return pinn_blame_run(problem, run, "/constants", error);
    if (!(problem->constant_names = ARENA_NEW(&problem->arena, const char *, problem->constant_count)))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < problem->names->capacity; i++)
        if (problem->names->slots[i].kind == NAME_CONSTANT)
            problem->constant_names[problem->names->slots[i].index] = problem->names->slots[i].text;
    for (int run = 0; problem->constant_count > 0 && run < problem->run_count; run++)
        if (!fill_run_constants(problem, run, error))
            return false;
    return true;
}

static bool declare_unknown(PinnProblem *problem, int index, Error *error) {
    const PinnUnknownSource *unknown = &problem->source.unknowns[index];
    if (!declare(problem, (Name){.text = unknown->name, .kind = NAME_UNKNOWN, .index = index}, error))
        return FAIL_AT(error, "/unknowns");
    if (!(unknown->min < unknown->max))
        return FAIL(error, ERROR_INVALID, "the min of %s must be below its max", unknown->name) ||
               FAIL_AT(error, "/unknowns/%s/min", unknown->name);
    if (unknown->guess < unknown->min || unknown->guess > unknown->max)
        return FAIL(error, ERROR_INVALID, "the guess for %s must lie between its min and its max", unknown->name) ||
               FAIL_AT(error, "/unknowns/%s/guess", unknown->name);
    return true;
}

static bool declare_listed(PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    for (int i = 0; i < (int)source->unknown_count; i++)
        if (!declare_unknown(problem, i, error))
            return false;
    for (int i = 0; i < (int)source->definition_count; i++)
        if (!declare(problem, (Name){.text = source->definitions[i].name, .kind = NAME_DEFINITION, .index = i}, error))
            return FAIL_AT(error, "/definitions");
    for (int i = 0; i < (int)source->input_count; i++)
        if (!declare(problem, (Name){.text = source->inputs[i].name, .kind = NAME_INPUT, .index = i}, error))
            return FAIL_AT(error, "/inputs");
    for (int i = 0; i < (int)source->function_count; i++)
        if (!declare(problem, (Name){.text = source->functions[i].name, .kind = NAME_FUNCTION, .index = i}, error))
            return FAIL_AT(error, "/functions");
    problem->definition_count = (int)source->definition_count;
    problem->input_count = (int)source->input_count;
    return true;
}

static bool note_prime(PinnProblem *problem, const Token *token, Error *error) {
    const Name *name = names_find(problem->names, token);
    if (name && name->kind <= NAME_UNKNOWN)
        return FAIL(error, ERROR_INVALID, "%s has a prime, so it is a state; remove it from constants and unknowns",
                    name->text);
    if (name && name->kind != NAME_STATE)
        return true; // an input may have one; for the others the parser says what is wrong
    if (token->primes > PINN_MAX_FREEDOM || (!name && problem->state_count == PINN_MAX_FREEDOM))
        return FAIL(error, ERROR_INVALID, "the orders of the states can add up to at most %d", PINN_MAX_FREEDOM);
    problem->orders = MAX(problem->orders, token->primes + 1);
    if (name)
        return true;
    const char *text = problem->states[problem->state_count].name =
        arena_string(&problem->arena, token->text, token->length);
    if (!text)
        return FAIL_NO_MEMORY(error);
    return declare(problem, (Name){.text = text, .kind = NAME_STATE, .index = problem->state_count++}, error);
}

// How many arguments stand in the brackets that come next; the parser refuses more than two.
static int count_arguments(Tokenizer tokenizer) {
    int depth = 0, count = 1;
    do {
        Token token = token_next(&tokenizer);
        depth = token.kind == TOKEN_END ? 0 : depth + (token.sign == '(') - (token.sign == ')');
        count += depth == 1 && token.sign == ',';
    } while (depth > 0 && count < PINN_MAX_ARGUMENTS);
    return count;
}

// Finds the states, where the text may bring them in, and how many arguments each function takes.
static bool scan(PinnProblem *problem, const char *text, bool finds_states, Error *error) {
    PinnFunction *functions = (PinnFunction *)problem->source.functions;
    Tokenizer tokenizer = {.rest = text};
    for (Token token;
         token = token_next(&tokenizer), token.kind != TOKEN_END && token.character <= FORMULA_MAX_BYTES;) {
        if (finds_states && token.primes > 0 && !note_prime(problem, &token, error)) {
            error->character = token.character;
            return false;
        }
        const Name *name = token.kind == TOKEN_NAME ? names_find(problem->names, &token) : NULL;
        if (name && name->kind == NAME_FUNCTION && functions[name->index].arguments == 0)
            functions[name->index].arguments = count_arguments(tokenizer);
    }
    return true;
}

static bool declare_states(PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    problem->orders = 3;
    if (!(problem->states = ARENA_NEW(&problem->arena, PinnState, PINN_MAX_FREEDOM)))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < source->equation_count; i++)
        if (!scan(problem, source->equations[i], true, error))
            return FAIL_AT(error, "/equations/%zu", i);
    for (size_t i = 0; i < source->definition_count; i++)
        if (!scan(problem, source->definitions[i].formula, true, error))
            return FAIL_AT(error, "/definitions/%s", source->definitions[i].name);
    for (size_t i = 0; i < source->sensor_count; i++)
        scan(problem, source->sensors[i].formula, false, error);
    for (size_t i = 0; i < source->function_count; i++)
        if (source->functions[i].arguments == 0)
            return FAIL_FIELD(error, "/functions", "no formula uses the function %s; write %s(x), or remove it",
                              source->functions[i].name, source->functions[i].name);
    return problem->state_count > 0 ||
           FAIL_FIELD(error, "/equations/0", "there is no derivative: write them with primes, as in x'' + 4*x = 0");
}

static void append_unknown(PinnProblem *problem, PinnUnknownSource given, PinnRole role, int index) {
    problem->unknowns[problem->unknown_count++] =
        (PinnUnknown){.name = given.name,
                      .guess = given.guess,
                      .min = given.min,
                      .max = given.max,
                      .per_run = given.per_run,
                      .role = role,
                      .index = index,
                      .slot = given.per_run ? problem->per_run_count++ : problem->shared_count++};
}

static PinnUnknownSource unbounded(const char *name) {
    return (PinnUnknownSource){.name = name, .guess = NAN, .min = -INFINITY, .max = INFINITY};
}

static const char *coefficient_name(PinnProblem *problem, const PinnTerm *term) {
    if (problem->source.equation_count == 1)
        return describe(problem, "the coefficient of %s", term->formula);
    return describe(problem, "in equation %d, the coefficient of %s", term->equation + 1, term->formula);
}

static const char *weight_name(PinnProblem *problem, const PinnFunction *function, int weight) {
    int index = weight + function->is_zero_at_zero;
    if (index == 0 || (index == 1 && function->arguments == 1))
        return describe(problem, "the %s of %s", index == 0 ? "level" : "slope", function->name);
    if (index <= function->arguments)
        return describe(problem, "the slope of %s in its %s argument", function->name, index == 1 ? "first" : "second");
    return describe(problem, "bend %d of %s", index - function->arguments, function->name);
}

static bool make_unknowns(PinnProblem *problem, Error *error) {
    const PinnSource *source = &problem->source;
    size_t count = source->unknown_count + source->term_count;
    for (size_t i = 0; i < source->function_count; i++)
        count += pinn_function_weight_count(&source->functions[i]);
    if (!(problem->unknowns = ARENA_NEW(&problem->arena, PinnUnknown, count)))
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < (int)source->unknown_count; i++)
        append_unknown(problem, source->unknowns[i], PINN_DECLARED, i);
    for (int i = 0; i < (int)source->term_count; i++)
        append_unknown(problem, unbounded(coefficient_name(problem, &source->terms[i])), PINN_COEFFICIENT, i);
    for (int i = 0; i < (int)source->function_count; i++) {
        const PinnFunction *function = &source->functions[i];
        int weights = pinn_function_weight_count(function);
        for (int weight = 0; weight < weights; weight++)
            append_unknown(problem, unbounded(weight_name(problem, function, weight)),
                           weight < weights - function->unit_count ? PINN_WEIGHT : PINN_HIDDEN, i);
    }
    problem->parameter_count = problem->shared_count + problem->run_count * problem->per_run_count;
    if (problem->parameter_count > PINN_MAX_PARAMETERS)
        return FAIL_FIELD(error, "/unknowns", "with each run's own there are %d unknowns, and there can be at most %d",
                          problem->parameter_count, PINN_MAX_PARAMETERS);
    return !problem->arena.failed || FAIL_NO_MEMORY(error);
}

bool names_declare(PinnProblem *problem, Error *error) {
    problem->names = ARENA_NEW(&problem->arena, Names, 1);
    if (!problem->names || !reserve(problem->names, FIRST_CAPACITY, &problem->arena))
        return FAIL_NO_MEMORY(error);
    return check_counts(&problem->source, error) && make_runs(problem, error) && declare_constants(problem, error) &&
           declare_listed(problem, error) && declare_states(problem, error) && make_unknowns(problem, error);
}
