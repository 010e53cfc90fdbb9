#include "api/pinn/source.h"

#include <math.h>
#include <string.h>

#include "api/spec/build.h"
#include "api/spec/json.h"
#include "api/symbols.h"

const char *const PINN_BETWEEN_NAMES[] = {
    [PINN_SMOOTH] = "smooth", [PINN_LINEAR] = "linear", [PINN_HOLD] = "hold", NULL};

// Texts in a list, or the keys of an object with their values.
typedef struct {
    size_t count;
    const char **names;
    const json_t **values; // NULL for those of a list
} Entries;

static Entries entries_of(const json_t *parent, const char *key, Arena *arena) {
    json_t *given = json_object_get(parent, key), *value;
    size_t most = json_array_size(given) + json_object_size(given);
    if (most == 0)
        return (Entries){0};
    Entries entries = {.names = ARENA_NEW(arena, const char *, most), .values = ARENA_NEW(arena, const json_t *, most)};
    if (arena->failed)
        return entries;
    for (; entries.count < json_array_size(given); entries.count++)
        entries.names[entries.count] = json_string_value(json_array_get(given, entries.count));
    const char *name;
    json_object_foreach(given, name, value) {
        entries.names[entries.count] = name;
        entries.values[entries.count++] = value;
    }
    return entries;
}

static const char *const *read_texts(const json_t *parent, const char *key, size_t *count, Arena *arena) {
    Entries entries = entries_of(parent, key, arena);
    *count = entries.count;
    return entries.names;
}

static const PinnConstant *read_constants(const json_t *parent, size_t *count, Arena *arena) {
    Entries entries = entries_of(parent, "constants", arena);
    PinnConstant *constants = ARENA_NEW(arena, PinnConstant, *count = entries.count);
    for (size_t i = 0; constants && i < entries.count; i++)
        constants[i] = (PinnConstant){.name = entries.names[i], .value = json_number_value(entries.values[i])};
    return constants;
}

static const PinnFormula *read_formulas(const json_t *spec, const char *key, size_t *count, Arena *arena) {
    Entries entries = entries_of(spec, key, arena);
    PinnFormula *formulas = ARENA_NEW(arena, PinnFormula, *count = entries.count);
    for (size_t i = 0; formulas && i < entries.count; i++)
        formulas[i] = (PinnFormula){.name = entries.names[i], .formula = json_string_value(entries.values[i])};
    return formulas;
}

static const PinnUnknownSource *read_unknowns(const json_t *spec, size_t *count, Arena *arena) {
    Entries entries = entries_of(spec, "unknowns", arena);
    PinnUnknownSource *unknowns = ARENA_NEW(arena, PinnUnknownSource, *count = entries.count);
    for (size_t i = 0; unknowns && i < entries.count; i++)
        unknowns[i] = (PinnUnknownSource){.name = entries.names[i],
                                          .guess = json_number_at(entries.values[i], "guess", NAN),
                                          .min = json_number_at(entries.values[i], "min", -INFINITY),
                                          .max = json_number_at(entries.values[i], "max", INFINITY),
                                          .per_run = json_is_true(json_object_get(entries.values[i], "per_run"))};
    return unknowns;
}

static const PinnInputSource *read_inputs(const json_t *spec, size_t *count, Arena *arena) {
    Entries entries = entries_of(spec, "inputs", arena);
    PinnInputSource *inputs = ARENA_NEW(arena, PinnInputSource, *count = entries.count);
    for (size_t i = 0; inputs && i < entries.count; i++) {
        inputs[i].name = entries.names[i];
        for (PinnBetween between = PINN_SMOOTH; between <= PINN_HOLD; between++)
            if (json_equals_at(entries.values[i], "between", PINN_BETWEEN_NAMES[between]))
                inputs[i].between = between;
    }
    return inputs;
}

static const PinnFunction *read_functions(const json_t *spec, size_t *count, Arena *arena) {
    Entries entries = entries_of(spec, "functions", arena);
    PinnFunction *functions = ARENA_NEW(arena, PinnFunction, *count = entries.count);
    for (size_t i = 0; functions && i < entries.count; i++)
        functions[i].name = entries.names[i];
    return functions;
}

static const PinnRunSource *read_runs(const json_t *spec, size_t *count, Arena *arena) {
    const json_t *given = json_object_get(spec, "runs");
    PinnRunSource *runs = ARENA_NEW(arena, PinnRunSource, *count = json_array_size(given));
    for (size_t i = 0; runs && i < *count; i++) {
        const json_t *run = json_array_get(given, i);
        runs[i].name = json_string_value(json_object_get(run, "name"));
        runs[i].constants = read_constants(run, &runs[i].constant_count, arena);
        runs[i].conditions = read_texts(run, "conditions", &runs[i].condition_count, arena);
    }
    return runs;
}

PinnProblem *pinn_spec_problem(const json_t *spec, Error *error) {
    Arena arena = {0};
    PinnSource source = {0};
    source.equations = read_texts(spec, "equations", &source.equation_count, &arena);
    source.conditions = read_texts(spec, "conditions", &source.condition_count, &arena);
    source.candidates = read_texts(spec, "candidates", &source.candidate_count, &arena);
    source.constants = read_constants(spec, &source.constant_count, &arena);
    source.unknowns = read_unknowns(spec, &source.unknown_count, &arena);
    source.definitions = read_formulas(spec, "definitions", &source.definition_count, &arena);
    source.references = read_formulas(spec, "reference", &source.reference_count, &arena);
    source.sensors = read_formulas(spec, "sensors", &source.sensor_count, &arena);
    source.inputs = read_inputs(spec, &source.input_count, &arena);
    source.functions = read_functions(spec, &source.function_count, &arena);
    source.runs = read_runs(spec, &source.run_count, &arena);
    PinnProblem *problem = !arena.failed || FAIL_NO_MEMORY(error) ? pinn_problem_parse(&source, error) : NULL;
    if (!problem)
        error_name_character(error);
    arena_free(&arena);
    return problem;
}

static json_t *write_texts(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = json_appended(list, json_string(texts[i]));
    return list;
}

static json_t *write_formulas(const PinnFormula *formulas, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        object = json_with(object, formulas[i].name, json_string(formulas[i].formula));
    return object;
}

// json_real is NULL for a number that is not finite, and "o*" then leaves the member out.
static json_t *write_unknowns(const PinnSource *source) {
    json_t *object = json_object();
    for (size_t i = 0; i < source->unknown_count; i++) {
        const PinnUnknownSource *unknown = &source->unknowns[i];
        object =
            json_with(object, unknown->name,
                      json_pack("{so* so* so* so*}", "guess", json_real(unknown->guess), "min", json_real(unknown->min),
                                "max", json_real(unknown->max), "per_run", unknown->per_run ? json_true() : NULL));
    }
    return object;
}

// Each run's conditions, which are all that can be edited in a run.
static json_t *write_run_conditions(const PinnSource *source) {
    json_t *lists = json_array();
    for (size_t i = 0; i < source->run_count; i++)
        lists = json_appended(lists, write_texts(source->runs[i].conditions, source->runs[i].condition_count));
    return lists;
}

static json_t *write_editable(const PinnSource *source) {
    // clang-format off
    return json_pack("{so so so so so so}",
        "equations", write_texts(source->equations, source->equation_count),
        "unknowns", write_unknowns(source),
        "conditions", write_texts(source->conditions, source->condition_count),
        "definitions", write_formulas(source->definitions, source->definition_count),
        "sensors", write_formulas(source->sensors, source->sensor_count),
        "runs", write_run_conditions(source));
    // clang-format on
}

// A merge patch replaces a list whole, so it must carry the runs' data along.
static json_t *runs_with_conditions(const json_t *spec, const json_t *conditions) {
    json_t *runs = json_array();
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        json_t *run = json_copy(json_array_get(json_object_get(spec, "runs"), i));
        runs = json_appended(runs, json_with(run, "conditions", json_incref(json_array_get(conditions, i))));
    }
    return runs;
}

// Merging keeps the keys that a patch leaves out, so those that are gone become null.
static json_t *with_removals(json_t *old, json_t *edited) {
    const char *key;
    json_t *value;
    json_object_foreach(old, key, value) {
        if (!json_object_get(edited, key))
            edited = json_with(edited, key, json_null());
    }
    return edited;
}

json_t *pinn_spec_patch(const json_t *spec, const PinnSource *old, const PinnSource *edited) {
    json_t *before = write_editable(old), *after = write_editable(edited), *value;
    json_t *patch = before && after ? json_object() : NULL;
    const char *key;
    json_object_foreach(after, key, value) {
        if (json_equal(value, json_object_get(before, key)))
            continue;
        patch = json_with(patch, key,
                          strcmp(key, "runs") == 0 ? runs_with_conditions(spec, value)
                                                   : with_removals(json_object_get(before, key), json_incref(value)));
    }
    json_decref(before);
    json_decref(after);
    return patch;
}
