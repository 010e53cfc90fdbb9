#include "core/aether/terms/pair.h"

#include "core/base/numbers.h"

enum { PIECE_BITS = 4, FRACTION_BITS = 52 - PIECE_BITS }; // 16 pieces an octave follow r⁻¹³ to 3e-5

// Blur is ignored when its variance is below this share of s, where it changes r⁻³ by under half a percent.
static const double SHARP = 5e-4;

// Below this share of the usual speed an object's course fades. Otherwise its bearings would flip as it sways on the
// spot.
static const double SLOW = 0.15;

// Chebyshev's points on [0, 1].
static const double POINTS[PIECE_POINTS] = {0.0380602337443566, 0.3086582838174551, 0.6913417161825449,
                                            0.9619397662556434};

static inline uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline double piece_start(uint64_t leading_bits) {
    const uint64_t bits = leading_bits << FRACTION_BITS;
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

bool radial_table_declare(RadialTable *table, RadialScale scale, const Term *term, size_t functions, Arena *arena) {
    table->scale = scale;
    table->first = bits_of(scale.core_squared) >> FRACTION_BITS;
    table->count = (bits_of(radial_measure(scale, square(term->reach))) >> FRACTION_BITS) - table->first + 1;
    table->pieces = ARENA_NEW(arena, Piece, functions * table->count);
    return table->pieces;
}

double radial_table_point(const RadialTable *table, size_t point) {
    const uint64_t piece = table->first + point / PIECE_POINTS;
    return piece_start(piece) + POINTS[point % PIECE_POINTS] * (piece_start(piece + 1) - piece_start(piece));
}

void radial_table_fit(const RadialTable *table, size_t function, const double *values) {
    Piece *pieces = table->pieces + function * table->count;
    for (Piece *piece = pieces; piece < pieces + table->count; piece++, values += PIECE_POINTS) {
        // Newton's divided differences, then multiplied out.
        double *c = memcpy(piece->coefficients, values, sizeof piece->coefficients);
        for (int order = 1; order < PIECE_POINTS; order++)
            for (int k = PIECE_POINTS - 1; k >= order; k--)
                c[k] = (c[k] - c[k - 1]) / (POINTS[k] - POINTS[k - order]);
        for (int order = PIECE_POINTS - 2; order >= 0; order--)
            for (int k = order; k < PIECE_POINTS - 1; k++)
                c[k] -= POINTS[order] * c[k + 1];
    }
}

// Returns g(s), and adds `weight` times its derivative to `slope` unless that is NULL.
static inline double look_up(const RadialTable *table, const Piece *pieces, double s, double weight, double *slope) {
    const uint64_t bits = bits_of(s), leading = bits >> FRACTION_BITS;
    const double *c = pieces[MIN(leading - table->first, table->count - 1)].coefficients;
    const double x = (double)(int64_t)(bits - (leading << FRACTION_BITS)) / (double)(UINT64_C(1) << FRACTION_BITS);
    if (slope)
        *slope += weight * (c[1] + x * (2 * c[2] + 3 * x * c[3])) / (piece_start(leading + 1) - piece_start(leading));
    return c[0] + x * (c[1] + x * (c[2] + x * c[3]));
}

static inline double coupling_of(const TermView *view, const Body *body, const Body *other) {
    if (view->term->coupling == COUPLING_CHARGE)
        return body->response * other->charge;
    if (view->term->coupling == COUPLING_CONTRAST)
        return other->strength * view->space->contrast[other->class_index];
    return other->strength;
}

static inline double mean_blur(const Space *space, const Body *body) {
    static const double SHARES[AXES] = {1, 1.0 / 2, 1.0 / 3};
    return (body->position_blur[0] + body->position_blur[1] + body->position_blur[2]) * SHARES[space->dims - 1];
}

static void vector_of(const TermView *view, const Body *body, const Body *other, const double *offset, double s,
                      double *vector) {
    const PairKind kind = view->term->variant;
    double relative[AXES];
    for (int axis = 0; axis < AXES; axis++)
        relative[axis] = other->velocity[axis] - body->velocity[axis];
    const double speeds =
        (dot(body->velocity, body->velocity) + square(SLOW * view->space->speed)) * dot(offset, offset);
    const double along = kind == PAIR_DAMPING ? dot(offset, relative) / s
                         : speeds > 0         ? dot(offset, body->velocity) / sqrt(speeds)
                                              : 0;
    const double turned[AXES] = {-offset[1], offset[0], 0};
    for (int axis = 0; axis < AXES; axis++)
        vector[axis] = kind == PAIR_ALIGNMENT ? relative[axis]
                       : kind == PAIR_SWIRL   ? turned[axis]
                                              : along * offset[axis];
}

// Three Gauss-Hermite points along the line between the two. Blur across it only lengthens the distance.
static inline void spread_points(const Space *space, double squared, double blur, PairPoints *points) {
    const double distance = sqrt(squared) + 1e-9, step = sqrt(3 * blur), weight = points->weight[0];
    points->count = 3;
    for (int k = 0; k < 3; k++) {
        const double along = distance + (k - 1) * step;
        points->squared[k] = along * along + (space->dims - 1) * blur;
        points->weight[k] = weight * (k == 1 ? 2.0 / 3 : 1.0 / 6) * along / distance;
    }
}

static inline __attribute__((always_inline)) void find_points(const TermView *view, bool radial, const Body *body,
                                                              const Neighbour *neighbour, PairPoints *points) {
    const Space *space = view->space;
    const Body *other = neighbour->body;
    const double blur = mean_blur(space, body) + mean_blur(space, other);
    points->count = 1;
    points->group = view->term->coupling == COUPLING_EACH ? space->group[other->class_index] : 0;
    points->squared[0] = neighbour->squared;
    points->weight[0] = neighbour->squared < square(view->term->reach) ? coupling_of(view, body, other) : 0;
    for (int axis = 0; axis < AXES; axis++)
        points->vector[axis] = neighbour->offset[axis];
    if (!radial)
        vector_of(view, body, other, neighbour->offset, softened(space, neighbour->squared), points->vector);
    else if (blur > SHARP * (softened(space, neighbour->squared) - square(space->wall)))
        spread_points(space, neighbour->squared, blur, points);
}

void pair_points(const TermView *view, const Body *body, Neighbours near, PairPoints *points) {
    for (size_t j = 0; j < near.count; j++)
        find_points(view, view->term->variant == PAIR_RADIAL, body, &near.items[j], &points[j]);
}

// With G the derivative of the force by the offset, one's own position has the slope -G, and the other's blur P the
// spread G P Gᵀ.
static void add_slopes(const TermView *view, const Neighbour *neighbour, const PairPoints *points, double g,
                       double slope, Force *force) {
    const PairKind kind = view->term->variant;
    const int dims = view->space->dims;
    const double *offset = neighbour->offset;
    double matrix[AXES][AXES];
    for (int a = 0; a < AXES; a++)
        for (int b = 0; b < AXES; b++)
            matrix[a][b] = 2 * slope * points->vector[a] * offset[b];
    for (int a = 0; a < dims; a++) {
        force->slope[a][AXES + a] -= kind == PAIR_ALIGNMENT ? g : 0;
        for (int b = 0; kind == PAIR_DAMPING && b < dims; b++)
            force->slope[a][AXES + b] -= g * offset[a] * offset[b] / softened(view->space, neighbour->squared);
    }
    if (kind == PAIR_SWIRL) {
        matrix[0][1] -= g;
        matrix[1][0] += g;
    }
    const double blur = mean_blur(view->space, neighbour->body);
    for (int a = 0; a < dims; a++)
        for (int b = 0; b < dims; b++) {
            force->slope[a][b] -= matrix[a][b];
            force->spread[a][b] += blur * dot(matrix[a], matrix[b]);
        }
}

// A sum of matrices of the form p I + q d dᵀ, which G and G Gᵀ both have under a radial law.
typedef struct {
    double diagonal, xx, xy, xz, yy, yz, zz;
} RadialSum;

static inline void add_radial(RadialSum *sum, double p, double q, const double *d) {
    const double x = q * d[0], y = q * d[1];
    *sum = (RadialSum){.diagonal = sum->diagonal + p,
                       .xx = sum->xx + x * d[0],
                       .xy = sum->xy + x * d[1],
                       .xz = sum->xz + x * d[2],
                       .yy = sum->yy + y * d[1],
                       .yz = sum->yz + y * d[2],
                       .zz = sum->zz + q * d[2] * d[2]};
}

static inline double radial_entry(const RadialSum *sum, int a, int b) {
    const double outer[AXES][AXES] = {
        {sum->xx, sum->xy, sum->xz}, {sum->xy, sum->yy, sum->yz}, {sum->xz, sum->yz, sum->zz}};
    return outer[a][b] + (a == b ? sum->diagonal : 0);
}

// Returns Σ g(s) weight, and with `slopes` sets its derivative by s.
static inline __attribute__((always_inline)) double weighted_law(const RadialTable *table, size_t first,
                                                                 const PairPoints *points, bool slopes, double *slope) {
    const Piece *pieces = table->pieces + (first + points->group) * table->count;
    double g = 0;
    *slope = 0;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        if (k < points->count)
            g += points->weight[k] * look_up(table, pieces, radial_measure(table->scale, points->squared[k]),
                                             points->squared[k] > table->scale.wall_squared ? points->weight[k] : 0,
                                             slopes ? slope : NULL);
    return g;
}

static inline __attribute__((always_inline)) void sum_pairs(const TermView *view, const RadialTable *table,
                                                            size_t first, const Body *body, Neighbours near,
                                                            bool radial, bool slopes, Force *force) {
    double sum[AXES] = {0};
    RadialSum gradient = {0}, spread = {0};
    for (const Neighbour *neighbour = near.items; neighbour < near.items + near.count; neighbour++) {
        PairPoints points;
        double slope;
        find_points(view, radial, body, neighbour, &points);
        const double g = weighted_law(table, first, &points, slopes, &slope);
#pragma GCC unroll 3
        for (int axis = 0; axis < AXES; axis++)
            sum[axis] += g * points.vector[axis];
        if (slopes && !radial)
            add_slopes(view, neighbour, &points, g, slope, force);
        if (!slopes || !radial)
            continue;
        const double blur = mean_blur(view->space, neighbour->body);
        add_radial(&gradient, g, 2 * slope, neighbour->offset);
        add_radial(&spread, blur * g * g, 4 * blur * slope * (g + slope * neighbour->squared), neighbour->offset);
    }
    for (int a = 0; a < view->space->dims; a++) {
        force->value[a] += sum[a];
        for (int b = 0; slopes && radial && b < view->space->dims; b++) {
            force->slope[a][b] -= radial_entry(&gradient, a, b);
            force->spread[a][b] += radial_entry(&spread, a, b);
        }
    }
}

void pair_forward(const TermView *view, const RadialTable *table, size_t first, const Body *body, Neighbours near,
                  bool slopes, Force *force) {
    if (view->term->variant != PAIR_RADIAL)
        sum_pairs(view, table, first, body, near, false, slopes, force);
    else if (slopes)
        sum_pairs(view, table, first, body, near, true, true, force);
    else
        sum_pairs(view, table, first, body, near, true, false, force);
}

void pair_design(const TermView *view, const RadialTable *table, size_t function, const Body *body, Neighbours near,
                 double *rows, size_t stride) {
    Force force = {0};
    pair_forward(view, table, function, body, near, false, &force);
    for (int axis = 0; axis < view->space->dims; axis++)
        rows[axis * stride] = force.value[axis];
}
