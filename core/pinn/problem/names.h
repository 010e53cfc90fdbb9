// What each name in a problem's formulas stands for. For the files of this folder.
#pragma once

#include "core/equation/parser.h"
#include "core/pinn/problem/problem.h"

enum { NAME_MAX_BYTES = 64 };

typedef enum {
    NAME_NUMBER,   // a constant that is the same in every run
    NAME_CONSTANT, // one that is not
    NAME_UNKNOWN,
    NAME_STATE,
    NAME_DEFINITION,
    NAME_INPUT,
    NAME_FUNCTION,
} NameKind;

typedef struct {
    const char *text; // NULL in an empty slot
    NameKind kind;
    int index;
    double value; // of a NAME_NUMBER
} Name;

typedef struct Names {
    Name *slots; // a hash table
    size_t count, capacity;
} Names;

// Enters every name that the source declares, and the states that its primes show. Sets the problem's counts, and
// makes its states, unknowns and runs.
bool names_declare(PinnProblem *problem, Error *error);

// NULL for a name that is not there. Primes are ignored.
Name *names_find(const Names *names, const Token *token);
Name *names_find_text(const Names *names, const char *text, size_t length);

// Reads a text that should be one name, perhaps with primes.
bool read_lone_name(const char *text, Token *name);

// Where a formula stands decides what it may hold.
typedef enum { IN_EQUATION, IN_FORMULA, IN_CONDITION, IN_REFERENCE } Place;

typedef struct {
    PinnProblem *problem;
    Place place;
    int run;          // of a condition
    double time;      // of a condition, or NAN before its first state
    Expression blank; // what an equation's `?` stands for
    bool has_blank;   // whether it has had one
} Reading;

Scope scope_of(Reading *reading);

// For a name that may be two run together, as in cx': the length of the first, or 0.
int missing_product(const PinnProblem *problem, const char *word);

// Locates an error at a condition of a run, which may come from the top level. False.
bool pinn_blame_condition(const PinnProblem *problem, int run, const PinnCondition *condition, Error *error);

// Its number among the problem's observables, which it joins if it is new; PINN_NONE on an error.
int pinn_enter_observable(PinnProblem *problem, const char *name, Error *error);
