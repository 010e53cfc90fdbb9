// The little that the rest of the project knows of terms: the kinds of pair curve, and the formulas that users give.
#pragma once

#include "core/aether/tracks/tracks.h"

// What a pair curve multiplies. With d the offset to the other object, u the other's velocity less one's own, and v
// one's own:
typedef enum {
    PAIR_RADIAL,    // d / |d|: the pull towards the other
    PAIR_ALIGNMENT, // u
    PAIR_DAMPING,   // d (d · u) / |d|²
    PAIR_BEARING,   // d / |d| times the cosine of the angle between v and d
    PAIR_SWIRL,     // d / |d| turned a quarter anticlockwise, in 2-D
    PAIR_KIND_COUNT,
} PairKind;

enum { FORMULA_MAX_UNKNOWNS = 32 };

typedef struct {
    const char *name;
    double value;    // of a constant; an unknown's guess, or NAN
    double min, max; // of an unknown; infinite for none
} FormulaSymbol;

// In x, y, z, x', y', z' and t for the field, and in r for the pair law. Errors are located as in a job's spec.
typedef struct {
    const char *field[TRACKS_MAX_DIMS], *pair; // NULL where that part is learned
    const FormulaSymbol *unknowns, *constants;
    size_t unknown_count, constant_count;
} FormulaSource;

// Quick enough to run at submission.
bool formulas_check(const FormulaSource *source, int dims, Error *error);
