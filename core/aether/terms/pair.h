// What all pair terms share. A pair's force is g(s) times a vector that its PairKind names, with s a measure of the
// squared distance. Each g is tabulated as cubic pieces that the bits of s index, so it costs one look-up.
#pragma once

#include <string.h>

#include "core/aether/terms/term.h"

typedef struct {
    double coefficients[4]; // in the fraction of the piece, from 0 to 1
} Piece;

// s = max(r² - wall², 0) + core². Equal steps in ln s are fine beside a hard core's wall, and no finer within `core`.
typedef struct {
    double wall_squared, core_squared;
} RadialScale;

static inline RadialScale radial_scale(const Space *space, double wall) {
    return (RadialScale){.wall_squared = square(wall), .core_squared = (square(space->closest) - square(wall)) / 4};
}

static inline double radial_measure(RadialScale scale, double squared) {
    const double beyond = squared - scale.wall_squared;
    return (beyond > 0 ? beyond : 0) + scale.core_squared;
}

typedef struct {
    RadialScale scale;
    uint64_t first; // the leading bits of the lowest s
    size_t count;
    Piece *pieces; // [functions][count]
} RadialTable;

// False when the arena fails.
bool radial_table_declare(RadialTable *table, RadialScale scale, const Term *term, size_t functions, Arena *arena);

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
    double squared[3], weight[3], vector[AXES];
} PairPoints;

// Sets points [near.count].
void pair_points(const TermView *view, const Body *body, Neighbours near, PairPoints *points);

// What stands in for a squared distance in a divisor.
static inline double softened(const Space *space, double squared) {
    return squared + square(space->closest / 2);
}

// Pair curves have 4 × 2^level intervals at each level.
enum { CURVE_MAX_LEVELS = 6 };
enum { DECAY_LEVEL, DECAY_LOG_DISTANCE, DECAY_DISTANCE }; // of a curve's priors

// The fewest levels whose intervals are at most this wide in ln s.
int pair_curve_levels(const Space *space, double width);

// About what a further level would add to a force whose derivative by all the model's weights is `row`.
double pair_curve_next_level(const Space *space, const Term *term, const double *weights, const double *row);
