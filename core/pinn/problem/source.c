#include "core/pinn/problem/source.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/equation/parser.h"
#include "core/pinn/problem/names.h"

static const char *copy_text(Arena *arena, const char *text) {
    return text ? arena_string(arena, text, strlen(text)) : NULL;
}

// Copies an array of structs together with the text that each has at `offset`.
static void *copy_named(Arena *arena, const void *items, size_t count, size_t size, size_t offset) {
    char *copy = count > 0 ? arena_copy(arena, items, count, size) : NULL;
    for (size_t i = 0; copy && i < count; i++) {
        const char **text = (const char **)(copy + i * size + offset);
        *text = copy_text(arena, *text);
    }
    return copy;
}

#define COPY_NAMED(arena, items, count, Type, member)                                                                  \
    ((Type *)copy_named(arena, items, count, sizeof(Type), offsetof(Type, member)))

static const char *const *copy_texts(Arena *arena, const char *const *texts, size_t count) {
    return (const char *const *)copy_named(arena, (const void *)texts, count, sizeof *texts, 0);
}

static const PinnFormula *copy_formulas(Arena *arena, const PinnFormula *formulas, size_t count) {
    PinnFormula *copy = COPY_NAMED(arena, formulas, count, PinnFormula, name);
    for (size_t i = 0; copy && i < count; i++)
        copy[i].formula = copy_text(arena, copy[i].formula);
    return copy;
}

bool pinn_source_copy(const PinnSource *source, Arena *arena, PinnSource *copy) {
    *copy = *source;
    copy->equations = copy_texts(arena, source->equations, source->equation_count);
    copy->conditions = copy_texts(arena, source->conditions, source->condition_count);
    copy->candidates = copy_texts(arena, source->candidates, source->candidate_count);
    copy->constants = COPY_NAMED(arena, source->constants, source->constant_count, PinnConstant, name);
    copy->unknowns = COPY_NAMED(arena, source->unknowns, source->unknown_count, PinnUnknownSource, name);
    copy->definitions = copy_formulas(arena, source->definitions, source->definition_count);
    copy->references = copy_formulas(arena, source->references, source->reference_count);
    copy->sensors = copy_formulas(arena, source->sensors, source->sensor_count);
    copy->inputs = COPY_NAMED(arena, source->inputs, source->input_count, PinnInputSource, name);
    copy->terms = COPY_NAMED(arena, source->terms, source->term_count, PinnTerm, formula);
    PinnFunction *functions = COPY_NAMED(arena, source->functions, source->function_count, PinnFunction, name);
    for (size_t i = 0; functions && i < source->function_count; i++)
        functions[i].units = arena_copy(arena, functions[i].units, functions[i].unit_count, sizeof(PinnHiddenUnit));
    PinnRunSource *runs = COPY_NAMED(arena, source->runs, source->run_count, PinnRunSource, name);
    for (size_t i = 0; runs && i < source->run_count; i++) {
        runs[i].constants = COPY_NAMED(arena, runs[i].constants, runs[i].constant_count, PinnConstant, name);
        runs[i].conditions = copy_texts(arena, runs[i].conditions, runs[i].condition_count);
    }
    copy->functions = functions;
    copy->runs = runs;
    return !arena->failed;
}

// A copy with room for one more.
static void *extended(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count + 1, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

static bool mentions(const char *text, const char *word) {
    if (!strstr(text, word))
        return false;
    Tokenizer tokenizer = {.rest = text};
    for (Token token = token_next(&tokenizer); token.kind != TOKEN_END; token = token_next(&tokenizer))
        if (token.kind == TOKEN_NAME && token_spells(&token, word))
            return true;
    return false;
}

static bool has_constant(const PinnConstant *constants, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(constants[i].name, word) == 0)
            return true;
    return false;
}

// States and functions show in the equations or the definitions.
static bool has_word(const PinnSource *source, const char *word) {
    bool found = strcmp(word, "t") == 0 || has_constant(source->constants, source->constant_count, word);
    for (size_t i = 0; i < source->equation_count; i++)
        found |= mentions(source->equations[i], word);
    for (size_t i = 0; i < source->definition_count; i++)
        found |= strcmp(source->definitions[i].name, word) == 0 || mentions(source->definitions[i].formula, word);
    for (size_t i = 0; i < source->unknown_count; i++)
        found |= strcmp(source->unknowns[i].name, word) == 0;
    for (size_t i = 0; i < source->input_count; i++)
        found |= strcmp(source->inputs[i].name, word) == 0;
    for (size_t i = 0; i < source->run_count; i++)
        found |= has_constant(source->runs[i].constants, source->runs[i].constant_count, word);
    return found;
}

const char *pinn_source_add_unknown(PinnSource *source, const char *stem, Arena *arena) {
    char name[NAME_MAX_BYTES + 1];
    text_format(name, sizeof name, "%s", stem);
    for (int number = 2; has_word(source, name); number++)
        text_format(name, sizeof name, "%.*s%d", NAME_MAX_BYTES - 8, stem, number);
    PinnUnknownSource *unknowns = extended(arena, source->unknowns, source->unknown_count, sizeof *unknowns);
    const char *kept = copy_text(arena, name);
    if (!unknowns || !kept)
        return NULL;
    unknowns[source->unknown_count++] =
        (PinnUnknownSource){.name = kept, .guess = NAN, .min = -INFINITY, .max = INFINITY};
    source->unknowns = unknowns;
    return kept;
}

static bool is_sum(const char *term) {
    Tokenizer tokenizer = {.rest = term};
    int depth = 0;
    for (Token token = token_next(&tokenizer); token.kind != TOKEN_END; token = token_next(&tokenizer)) {
        depth += (token.sign == '(') - (token.sign == ')');
        if (depth == 0 && (token.sign == '+' || token.sign == '-'))
            return true;
    }
    return false;
}

void pinn_write_factor(Buffer *out, const char *term) {
    if (strcmp(term, "1") != 0)
        buffer_printf(out, is_sum(term) ? "*(%s)" : "*%s", term);
}

// `text` with " + coefficient*term" after its first `length` bytes.
static const char *with_term(const char *text, size_t length, const char *coefficient, const char *term, Arena *arena) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    Buffer sum = {0};
    buffer_printf(&sum, "%.*s + %s", (int)length, text, coefficient);
    pinn_write_factor(&sum, term);
    buffer_puts(&sum, text + length);
    const char *kept = sum.failed ? NULL : arena_string(arena, sum.data, sum.size);
    buffer_free(&sum);
    return kept;
}

bool pinn_source_add_term(PinnSource *source, int equation, const char *coefficient, const char *term, Arena *arena) {
    const char **equations =
        (const char **)arena_copy(arena, (const void *)source->equations, source->equation_count, sizeof *equations);
    if (!equations)
        return false;
    equations[equation] = with_term(equations[equation], strcspn(equations[equation], "="), coefficient, term, arena);
    source->equations = equations;
    return equations[equation] != NULL;
}

bool pinn_source_add_to_sensor(PinnSource *source, const char *series, const char *coefficient, const char *term,
                               Arena *arena) {
    PinnFormula *sensors = extended(arena, source->sensors, source->sensor_count, sizeof *sensors);
    if (!sensors)
        return false;
    size_t index = 0;
    while (index < source->sensor_count && !pinn_same_series(sensors[index].name, series))
        index++;
    const char *formula = index < source->sensor_count ? sensors[index].formula : series;
    sensors[index].formula = with_term(formula, strlen(formula), coefficient, term, arena);
    if (index == source->sensor_count)
        sensors[source->sensor_count++].name = copy_text(arena, series);
    source->sensors = sensors;
    return sensors[index].name && sensors[index].formula;
}

static bool drop_text(const char *const **texts, size_t *count, int index, Arena *arena) {
    const char **kept = ARENA_NEW(arena, const char *, *count);
    if (!kept)
        return false;
    --*count;
    for (size_t i = 0; i < *count; i++)
        kept[i] = (*texts)[i + (i >= (size_t)index)];
    *texts = kept;
    return true;
}

bool pinn_source_drop_condition(PinnSource *source, int run, int condition, Arena *arena) {
    if (run == PINN_NONE)
        return drop_text(&source->conditions, &source->condition_count, condition, arena);
    PinnRunSource *runs = arena_copy(arena, source->runs, source->run_count, sizeof *runs);
    if (!runs)
        return false;
    source->runs = runs;
    return drop_text(&runs[run].conditions, &runs[run].condition_count, condition, arena);
}

bool pinn_source_make_per_run(PinnSource *source, int unknown, Arena *arena) {
    PinnUnknownSource *unknowns = arena_copy(arena, source->unknowns, source->unknown_count, sizeof *unknowns);
    if (!unknowns)
        return false;
    unknowns[unknown].per_run = true;
    source->unknowns = unknowns;
    return true;
}

bool pinn_source_set_function(PinnSource *source, int index, const PinnFunction *function, Arena *arena) {
    PinnFunction *functions = arena_copy(arena, source->functions, source->function_count, sizeof *functions);
    if (!functions)
        return false;
    functions[index] = *function;
    source->functions = functions;
    return true;
}
