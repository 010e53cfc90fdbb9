// What all pair terms share. A pair's force is g(s) times a vector that its PairKind names, with s the squared distance
// plus a squared core. Each g is tabulated as cubic pieces that the bits of s index, so it costs one look-up.
#pragma once

#include <string.h>

#include "core/aether/terms/term.h"

typedef struct {
    double coefficients[4]; // in the fraction of the piece, from 0 to 1
} Piece;

typedef struct {
    double core_squared;
    uint64_t first; // the leading bits of the lowest s
    size_t count;
    Piece *pieces; // [functions][count]
} RadialTable;

// False when the arena fails.
bool radial_table_declare(RadialTable *table, const Space *space, const Term *term, size_t functions, Arena *arena);

// A piece is fitted at PIECE_POINTS values of s. radial_table_fit takes the function at those of every piece.
enum { PIECE_POINTS = 4 };
double radial_table_point(const RadialTable *table, size_t point);
void radial_table_fit(const RadialTable *table, size_t function, const double *values);

// Adds to the force. Function `first` serves every other body, or with COUPLING_EACH the first group of them.
void pair_forward(const TermView *view, const RadialTable *table, size_t first, const Body *body, Neighbours near,
                  bool slopes, Force *force);

// Sets one column of rows [dims][stride] to the force of that function.
void pair_design(const TermView *view, const RadialTable *table, size_t function, const Body *body, Neighbours near,
                 double *rows, size_t stride);

// A pair's force, averaged over their blur, is Σ g(s) weight × vector over these points.
typedef struct {
    int count, group;
    double s[3], weight[3], vector[AXES];
} PairPoints;

// Sets points [near.count].
void pair_points(const TermView *view, double core_squared, const Body *body, Neighbours near, PairPoints *points);

// The radius within which a pair term's detail stops growing finer.
static inline double pair_core(const Space *space) {
    return space->closest / 2;
}

// Pair curves have 4 × 2^level intervals at each level.
enum { CURVE_MAX_LEVELS = 6 };
