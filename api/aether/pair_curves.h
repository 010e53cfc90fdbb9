// The pair law as curves against distance, one set for each ordered pair of classes.
#pragma once

#include "api/aether/loaded_job.h"

enum { PAIR_DISTANCES = 256 };

// By PairKind. The radial curve goes by its units instead.
extern const char *const PAIR_KIND_NAMES[PAIR_KIND_COUNT];

typedef struct {
    double *values, *errors; // [count]; NULL for a kind that was not found, and where errors are not known
} Curve;

typedef struct {
    int receiver, sender;
    Curve curves[PAIR_KIND_COUNT];
    double *truth; // of the radial curve, or NULL
} ClassPair;

typedef struct {
    size_t count;
    double distances[PAIR_DISTANCES];
    bool found;
    size_t pair_count;
    ClassPair *pairs;
} PairCurves;

// In the loaded job's arena. Refuses a model that can have no pair law.
bool pair_curves_evaluate(PairCurves *curves, LoadedJob *loaded, Error *error);
