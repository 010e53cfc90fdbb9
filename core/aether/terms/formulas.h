// A user's formulas for the field and the pair law, parsed. They work in the data's units.
#pragma once

#include "core/aether/terms/term.h"
#include "core/equation/expression.h"

// The formulas' variables.
enum {
    FORMULA_STATE,                            // the position, then from AXES the velocity
    FORMULA_BLUR = FORMULA_STATE + MAX_STATE, // the variance of each of those
    FORMULA_TIME = FORMULA_BLUR + MAX_STATE,
    FORMULA_DISTANCE,
    FORMULA_UNKNOWNS,
};

// For each axis of the field: its value, its derivatives by the state, and those by the unknowns.
enum { FORMULA_SLOPES = 1, FORMULA_PARTIALS = FORMULA_SLOPES + MAX_STATE };
enum { FORMULA_OUTPUTS = FORMULA_PARTIALS + FORMULA_MAX_UNKNOWNS };

struct Formulas {
    Expressions pool;
    bool has_field, has_pair, uses_velocity, uses_time;
    size_t unknown_count;
    FormulaSymbol unknowns[FORMULA_MAX_UNKNOWNS];
    char names[FORMULA_MAX_UNKNOWNS][64]; // theirs, cut to fit
    Expression field[AXES][FORMULA_OUTPUTS];
    Expression pair[1 + FORMULA_MAX_UNKNOWNS]; // its value, then its derivatives by the unknowns
};

Formulas *formulas_parse(const FormulaSource *source, int dims, Error *error);
void formulas_destroy(Formulas *formulas);
