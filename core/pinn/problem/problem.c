// Looks things up in a problem, and derives one from another.
#include "core/pinn/problem/problem.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/problem/names.h"

void pinn_problem_free(PinnProblem *problem) {
    if (!problem)
        return;
    expressions_free(&problem->pool);
    arena_free(&problem->arena);
}

int pinn_problem_freedom(const PinnProblem *problem) {
    int freedom = 0;
    for (int state = 0; state < problem->state_count; state++)
        freedom += problem->states[state].order;
    return freedom;
}

bool pinn_problem_has_blank(const PinnProblem *problem) {
    bool found = false;
    for (int i = 0; i < problem->state_count; i++)
        found |= problem->has_blank[i];
    return found;
}

double pinn_problem_spread_chi2(const PinnProblem *problem) {
    double squares = 0;
    for (const PinnRun *run = problem->runs; run < problem->runs + problem->run_count; run++)
        for (const PinnSeries *series = run->series; series < run->series + run->series_count; series++)
            squares += (double)series->count * pow(series->spread / pinn_series_unit(series), 2);
    return squares;
}

size_t pinn_problem_measurements(const PinnProblem *problem) {
    size_t count = 0;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++)
            count += problem->runs[run].series[i].count;
    return count;
}

void pinn_run_anchors(const PinnRun *run, double *first, double *last) {
    *first = INFINITY;
    *last = -INFINITY;
    for (int i = 0; i < run->series_count; i++) {
        *first = fmin(*first, run->series[i].times[0]);
        *last = fmax(*last, run->series[i].times[run->series[i].count - 1]);
    }
    for (int i = 0; i < run->condition_count; i++) {
        *first = fmin(*first, run->conditions[i].time);
        *last = fmax(*last, run->conditions[i].time);
    }
}

int pinn_problem_find_unknown(const PinnProblem *problem, const char *name) {
    const Name *declared = names_find_text(problem->names, name, strlen(name));
    if (declared)
        return declared->kind == NAME_UNKNOWN ? declared->index : PINN_NONE;
    for (int i = (int)problem->source.unknown_count; i < problem->unknown_count; i++)
        if (strcmp(problem->unknowns[i].name, name) == 0)
            return i;
    return PINN_NONE;
}

int pinn_problem_find_input(const PinnProblem *problem, const char *name) {
    const Name *declared = names_find_text(problem->names, name, strlen(name));
    return declared && declared->kind == NAME_INPUT ? declared->index : PINN_NONE;
}

int pinn_problem_first_weight(const PinnProblem *problem, int function) {
    int first = (int)(problem->source.unknown_count + problem->source.term_count);
    for (int i = 0; i < function; i++)
        first += pinn_function_weight_count(&problem->source.functions[i]);
    return first;
}

static void name_run(const PinnProblem *problem, int run, Error *error) {
    Error cause = *error;
    const char *quote = problem->source.runs[run].name ? "\"" : "";
    text_format(error->message, sizeof error->message, "run %s%.80s%s: %s", quote, problem->runs[run].name, quote,
                cause.message);
}

bool pinn_blame_run(const PinnProblem *problem, int run, const char *field, Error *error) {
    char path[sizeof error->pointer]; // `field` may be the error's own pointer
    text_format(path, sizeof path, "%s", field);
    if (problem->source.run_count == 0)
        return FAIL_AT(error, "%s", path);
    name_run(problem, run, error);
    return FAIL_AT(error, "/runs/%d%s", run, path);
}

bool pinn_blame_condition(const PinnProblem *problem, int run, const PinnCondition *condition, Error *error) {
    error_locate(error, "/conditions/%d", condition->index);
    if (condition->run != PINN_NONE)
        return pinn_blame_run(problem, run, error->pointer, error);
    if (problem->source.run_count > 0 && error->character == 0)
        name_run(problem, run, error);
    return false;
}

static bool fail_no_observable(const PinnProblem *problem, const char *name, Error *error) {
    char names[400] = "";
    for (int i = 0; i < problem->state_count; i++)
        text_format(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                    problem->states[i].name);
    for (int i = 0; i < problem->definition_count; i++)
        text_format(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "; the definitions are ",
                    problem->definitions[i].name);
    return FAIL(error, ERROR_INVALID,
                "\"%.80s\" is not a state, a derivative of one, a definition or an input; the states are %s", name,
                names);
}

// With plain primes.
static const char *series_name(PinnProblem *problem, const Token *token) {
    if (token->primes == 0)
        return names_find(problem->names, token)->text;
    char *name = arena_alloc(&problem->arena, token->length + token->primes + 1, 1);
    if (name) {
        memcpy(name, token->text, token->length);
        memset(name + token->length, '\'', token->primes);
    }
    return name;
}

bool pinn_problem_find_observable(PinnProblem *problem, const char *text, PinnObservable *observable, Error *error) {
    Token token;
    const Name *name = read_lone_name(text, &token) ? names_find(problem->names, &token) : NULL;
    Expression meaning;
    if (name && name->kind == NAME_STATE && token.primes <= MAX(problem->states[name->index].order, 2))
        meaning = expression_variable(&problem->pool, pinn_state_variable(problem, name->index, token.primes));
    else if (name && name->kind == NAME_DEFINITION && token.primes == 0)
        meaning = problem->definitions[name->index].formula;
    else
        return fail_no_observable(problem, text, error);
    *observable = (PinnObservable){.name = series_name(problem, &token), .formula = meaning, .state = PINN_NONE};
    if (!observable->name)
        return FAIL_NO_MEMORY(error);
    const ExpressionNode *node = &problem->pool.nodes[meaning];
    if (node->operation == OP_VARIABLE && range_holds(pinn_state_variables(problem), node->variable)) {
        observable->state = (node->variable - 1) / problem->orders;
        observable->order = (node->variable - 1) % problem->orders;
    }
    for (size_t i = 0; i < problem->source.sensor_count; i++)
        if (pinn_same_series(problem->source.sensors[i].name, text) &&
            !pinn_problem_formula(problem, problem->source.sensors[i].formula, &observable->formula, error))
            return FAIL_AT(error, "/sensors/%s", problem->source.sensors[i].name);
    observable->is_direct = observable->state != PINN_NONE && observable->formula == meaning;
    return true;
}

int pinn_enter_observable(PinnProblem *problem, const char *name, Error *error) {
    for (int i = 0; i < problem->observable_count; i++)
        if (strcmp(problem->observables[i].name, name) == 0)
            return i;
    PinnObservable observable = {.name = name};
    if (!pinn_problem_find_observable(problem, name, &observable, error))
        return PINN_NONE;
    if (strcmp(observable.name, name) != 0)
        return pinn_enter_observable(problem, observable.name, error);
    size_t most = 3 * problem->state_count + pinn_problem_freedom(problem) + problem->definition_count;
    if (!problem->observables && !(problem->observables = ARENA_NEW(&problem->arena, PinnObservable, most))) {
        (void)FAIL_NO_MEMORY(error);
        return PINN_NONE;
    }
    problem->observables[problem->observable_count] = observable;
    return problem->observable_count++;
}

static bool share_data(const PinnProblem *from, PinnProblem *to, Error *error) {
    if (to->run_count != from->run_count || to->state_count != from->state_count || to->orders != from->orders ||
        to->input_count != from->input_count)
        return FAIL(error, ERROR_INVALID, "a derived problem must keep its runs, states and inputs");
    for (int i = 0; i < from->observable_count; i++)
        if (pinn_enter_observable(to, from->observables[i].name, error) == PINN_NONE)
            return false;
    for (int run = 0; run < to->run_count; run++) {
        const PinnRun *old = &from->runs[run];
        PinnRun *new = &to->runs[run];
        new->start = old->start;
        new->end = old->end;
        new->has_domain = old->has_domain;
        new->series_count = old->series_count;
        new->series = arena_copy(&to->arena, old->series, old->series_count, sizeof *old->series);
        new->inputs = old->inputs;
    }
    return !to->arena.failed || FAIL_NO_MEMORY(error);
}

PinnProblem *pinn_problem_derive(const PinnProblem *problem, const PinnSource *source, Error *error) {
    PinnProblem *derived = pinn_problem_parse(source, error);
    if (!derived || share_data(problem, derived, error))
        return derived;
    pinn_problem_free(derived);
    return NULL;
}

void pinn_problem_carry(const PinnProblem *from, const double *parameters, const PinnProblem *to, double *carried) {
    for (int unknown = 0; unknown < to->unknown_count; unknown++) {
        const PinnUnknown *it = &to->unknowns[unknown];
        int old = it->role >= PINN_WEIGHT ? PINN_NONE : pinn_problem_find_unknown(from, it->name);
        for (int run = 0; run < (it->per_run ? to->run_count : 1); run++)
            carried[pinn_parameter(to, unknown, run)] =
                old == PINN_NONE ? 0 : parameters[pinn_parameter(from, old, run)];
    }
    for (int i = 0; i < (int)MIN(from->source.function_count, to->source.function_count); i++)
        pinn_function_carry(
            &from->source.functions[i], parameters + pinn_parameter(from, pinn_problem_first_weight(from, i), 0),
            &to->source.functions[i], carried + pinn_parameter(to, pinn_problem_first_weight(to, i), 0));
}
