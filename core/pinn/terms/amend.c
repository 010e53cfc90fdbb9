#include <string.h>

#include "core/base/buffer.h"
#include "core/pinn/terms/candidates.h"

// Copies a list of texts, with " + name" put into one of them.
static bool insert_name(const char *const **texts, size_t count, int index, size_t position, const char *name,
                        Arena *arena) {
    const char **copy = (const char **)arena_copy(arena, (const void *)*texts, count, sizeof *copy);
    Buffer text = {0};
    buffer_printf(&text, "%.*s + %s%s", (int)position, (*texts)[index], name, (*texts)[index] + position);
    const char *kept = text.failed ? NULL : arena_string(arena, text.data, text.size);
    buffer_free(&text);
    if (!copy || !kept)
        return false;
    copy[index] = kept;
    *texts = copy;
    return true;
}

static bool loosen_condition(const Candidate *it, const char *name, PinnSource *source, Arena *arena) {
    if (it->run == PINN_NONE)
        return insert_name(&source->conditions, source->condition_count, it->target, strlen(it->formula), name, arena);
    PinnRunSource *runs = arena_copy(arena, source->runs, source->run_count, sizeof *runs);
    source->runs = runs;
    return runs && insert_name(&runs[it->run].conditions, runs[it->run].condition_count, it->target,
                               strlen(it->formula), name, arena);
}

// Changes that refer to a place in a text or a list go first, and from the back, so that those places hold.
static bool edit_in_place(const Amendment *amendment, PinnSource *source, const char *const *names, Arena *arena) {
    for (int i = amendment->count - 1; i >= 0; i--) {
        const Candidate *it = &amendment->candidates->items[amendment->chosen[i]];
        bool ok = true;
        if (it->kind == CANDIDATE_PHASE)
            ok = insert_name(&source->equations, source->equation_count, it->target, it->position, names[i], arena);
        else if (it->kind == CANDIDATE_CONDITION)
            ok = amendment->drops_conditions ? pinn_source_drop_condition(source, it->run, it->target, arena)
                                             : loosen_condition(it, names[i], source, arena);
        if (!ok)
            return false;
    }
    return true;
}

bool amend_source(const Amendment *amendment, PinnSource *source, const char **names, Arena *arena) {
    PinnTerm *terms = ARENA_NEW(arena, PinnTerm, source->term_count + amendment->count);
    for (size_t i = 0; terms && i < source->term_count; i++)
        terms[i] = source->terms[i];
    source->terms = terms;
    for (int i = 0; i < amendment->count; i++) {
        const Candidate *it = &amendment->candidates->items[amendment->chosen[i]];
        bool is_named =
            it->kind != CANDIDATE_BLANK && (it->kind != CANDIDATE_CONDITION || !amendment->drops_conditions);
        names[i] = is_named ? pinn_source_add_unknown(source, it->stem, arena) : NULL;
    }
    bool ok = !arena->failed && edit_in_place(amendment, source, names, arena);
    for (int i = 0; ok && i < amendment->count; i++) {
        const Candidate *it = &amendment->candidates->items[amendment->chosen[i]];
        if (it->kind == CANDIDATE_TERM)
            ok = pinn_source_add_term(source, it->target, names[i], it->formula, arena);
        else if (it->kind == CANDIDATE_SENSOR)
            ok = pinn_source_add_to_sensor(source, amendment->problem->observables[it->target].name, names[i],
                                           it->formula, arena);
        else if (it->kind == CANDIDATE_BLANK)
            terms[source->term_count++] = (PinnTerm){.equation = it->target, .formula = it->formula};
    }
    return ok;
}

static int coefficient_of(const PinnProblem *problem, size_t term) {
    int unknown = 0;
    while (problem->unknowns[unknown].role != PINN_COEFFICIENT || (size_t)problem->unknowns[unknown].index != term)
        unknown++;
    return unknown;
}

PinnProblem *amend_problem(const Amendment *amendment, int *unknowns, Error *error) {
    Arena arena = {0};
    PinnSource source = amendment->problem->source;
    size_t term = source.term_count;
    const char **names = ARENA_NEW(&arena, const char *, amendment->count);
    PinnProblem *problem = NULL;
    if (!arena.failed && amend_source(amendment, &source, names, &arena))
        problem = pinn_problem_derive(amendment->problem, &source, error);
    else
        (void)FAIL_NO_MEMORY(error);
    for (int i = 0; problem && i < amendment->count; i++)
        unknowns[i] = names[i] ? pinn_problem_find_unknown(problem, names[i]) : coefficient_of(problem, term++);
    arena_free(&arena);
    return problem;
}
