// A model as the user wrote it. To try another, copy the struct, edit the copy, and call pinn_problem_derive.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/pinn/problem/function.h"
#include "core/pinn/problem/input.h"

typedef struct {
    const char *name;
    double value;
} PinnConstant;

typedef struct {
    const char *name;
    double guess;    // NAN for none
    double min, max; // -INFINITY and INFINITY for none
    bool per_run;
} PinnUnknownSource;

typedef struct {
    const char *name, *formula;
} PinnFormula;

typedef struct {
    const char *name;
    PinnBetween between;
} PinnInputSource;

// One of the terms that the `?` of an equation stands for. The problem gives it an unknown coefficient.
typedef struct {
    int equation;
    const char *formula;
} PinnTerm;

// A run's constants replace those of the same name; its conditions, those on the same quantities at the same time.
typedef struct {
    const char *name; // NULL for its number, from 0
    const PinnConstant *constants;
    const char *const *conditions;
    size_t constant_count, condition_count;
} PinnRunSource;

typedef struct {
    const char *const *equations, *const *conditions, *const *candidates;
    const PinnConstant *constants;
    const PinnUnknownSource *unknowns;
    const PinnFormula *definitions;
    const PinnFormula *references; // a state's true solution, in t and the constants
    const PinnFormula *sensors;    // what a series reads, where that is more than its name: {"x", "x + drift*t"}
    const PinnInputSource *inputs;
    const PinnFunction *functions;
    const PinnTerm *terms;
    const PinnRunSource *runs; // none is one run without a name
    size_t equation_count, condition_count, candidate_count, constant_count, unknown_count, definition_count,
        reference_count, sensor_count, input_count, function_count, term_count, run_count;
} PinnSource;

// Appends "*term", in brackets if it needs them, and nothing for the term "1".
void pinn_write_factor(Buffer *out, const char *term);

// Everything that these make lives in `arena`; they never write to the arrays that `source` pointed at before.
// Each returns false or NULL without memory.

bool pinn_source_copy(const PinnSource *source, Arena *arena, PinnSource *copy);

// Appends an unknown called `stem`, or stem2, stem3, … if the source has that word already, and returns the name.
const char *pinn_source_add_unknown(PinnSource *source, const char *stem, Arena *arena);

// Appends " + coefficient*term" to an equation's left side.
bool pinn_source_add_term(PinnSource *source, int equation, const char *coefficient, const char *term, Arena *arena);

// Appends " + coefficient*term" to what a series reads. The term "1" makes an offset, and "t" a drift.
bool pinn_source_add_to_sensor(PinnSource *source, const char *series, const char *coefficient, const char *term,
                               Arena *arena);

// Drops a condition of the top level (`run` is PINN_NONE) or of a run.
bool pinn_source_drop_condition(PinnSource *source, int run, int condition, Arena *arena);

bool pinn_source_make_per_run(PinnSource *source, int unknown, Arena *arena);

// Replaces a function's hidden layer, as made by pinn_function_place.
bool pinn_source_set_function(PinnSource *source, int index, const PinnFunction *function, Arena *arena);
