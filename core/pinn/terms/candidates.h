// Changes to a model that each bring one unknown, which is zero where the model is unchanged.
#pragma once

#include "core/pinn/noise/linearise.h"

typedef enum {
    CANDIDATE_TERM,      // on the left side of an equation
    CANDIDATE_BLANK,     // a term that its `?` stands for
    CANDIDATE_SENSOR,    // added to what a series reads
    CANDIDATE_PHASE,     // inside a drive's sine or cosine
    CANDIDATE_CONDITION, // a condition is off by it
} CandidateKind;

// In the place of a degree. A shape is a rarer function, such as a root; a scaled one has a rough number in it.
enum { SINE = -1, CONSTANT = -2, SHAPE = -3, SCALED_SHAPE = -4 };

typedef struct {
    CandidateKind kind;
    int target;          // the equation, the observable or the condition
    int run;             // of a condition, or PINN_NONE
    size_t position;     // of a phase: the drive's closing bracket in the equation
    const char *formula; // what the unknown multiplies; the drive; the condition
    const char *stem;    // of the unknown's name
    const char *meaning; // such as "air drag", or NULL
    int factor, power;   // a function of one state or input alone has its number, and its degree; other terms have 0
    bool is_unusual;     // it needs more evidence than the terms that physics most often asks for
} Candidate;

typedef struct {
    int count;
    Candidate *items;
} Candidates;

// These allocate in `arena`, and are false without memory.
bool candidates_for_suggestions(PinnProblem *problem, Arena *arena, Candidates *candidates);
bool candidates_for_blanks(PinnProblem *problem, Arena *arena, Candidates *candidates);

// Several terms in one state may be the start of a series for another curve. Appends such curves, for the chosen terms.
bool candidates_add_shapes(PinnProblem *problem, const int *chosen, int count, Arena *arena, Candidates *candidates);

static inline bool candidate_is_in_series(const Candidate *it, int equation, int factor) {
    return it->target == equation && (it->power == CONSTANT || (it->power != 0 && it->factor == factor));
}

// Adds a sinusoid of unknown size, frequency and phase to an equation, and returns its text. NULL without memory.
const char *amend_with_drive(const PinnProblem *problem, int equation, PinnSource *source, Arena *arena);

// Makes some of the changes in a source. chosen: ascending. names: [count], those of the new unknowns, NULL for a
// blank's. With `drops_conditions`, a condition is dropped rather than given an unknown.
typedef struct {
    const PinnProblem *problem;
    const Candidates *candidates;
    const int *chosen;
    int count;
    bool drops_conditions;
} Amendment;

bool amend_source(const Amendment *amendment, PinnSource *source, const char **names, Arena *arena);

// The problem so changed. unknowns: [count], the new ones. NULL, with ERROR_NO_MEMORY or the limit that it passes.
PinnProblem *amend_problem(const Amendment *amendment, int *unknowns, Error *error);
