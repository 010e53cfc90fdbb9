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

enum { SINE = -1 };

typedef struct {
    CandidateKind kind;
    int target;          // the equation, the observable or the condition
    int run;             // of a condition, or PINN_NONE
    size_t position;     // of a phase: the drive's closing bracket in the equation
    const char *formula; // what the unknown multiplies; the drive; the condition
    const char *stem;    // of the unknown's name
    const char *meaning; // such as "air drag", or NULL
    int factor, power;   // a power of one state or input has its number and its degree; its sine has the degree SINE
    bool is_unusual;     // it needs more evidence than the terms that physics most often asks for
} Candidate;

typedef struct {
    int count;
    Candidate *items;
} Candidates;

// These allocate in `arena`, and are false without memory.
bool candidates_for_suggestions(PinnProblem *problem, Arena *arena, Candidates *candidates);
bool candidates_for_blanks(PinnProblem *problem, Arena *arena, Candidates *candidates);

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
