#include "core/aether/terms/pair.h"

#include "core/base/numbers.h"

enum { PIECE_BITS = 4, FRACTION_BITS = 52 - PIECE_BITS }; // 16 pieces an octave follow r⁻¹³ to 3e-5

// Blur is ignored when its variance is below this share of s, where it changes r⁻³ by under half a percent.
static const double SHARP = 5e-4;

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

bool radial_table_declare(RadialTable *table, const Space *space, const Term *term, size_t functions, Arena *arena) {
    table->core_squared = square(pair_core(space));
    table->first = bits_of(table->core_squared) >> FRACTION_BITS;
    table->count = (bits_of(square(term->reach) + table->core_squared) >> FRACTION_BITS) - table->first + 1;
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
    return (body->position_blur[0] + body->position_blur[1] + body->position_blur[2]) * (1.0 / space->dims);
}

static void vector_of(PairKind kind, const Body *body, const Body *other, const double *offset, double s,
                      double *vector) {
    double relative[AXES];
    for (int axis = 0; axis < AXES; axis++)
        relative[axis] = other->velocity[axis] - body->velocity[axis];
    const double speeds = dot(body->velocity, body->velocity) * dot(offset, offset);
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
    const double rest = points->s[0] - squared + (space->dims - 1) * blur;
    points->count = 3;
    for (int k = 0; k < 3; k++) {
        const double along = distance + (k - 1) * step;
        points->s[k] = along * along + rest;
        points->weight[k] = weight * (k == 1 ? 2.0 / 3 : 1.0 / 6) * along / distance;
    }
}

static inline __attribute__((always_inline)) bool find_points(const TermView *view, double core_squared,
                                                              const Body *body, const Crowd *crowd, const Edge *edge,
                                                              double *offset, PairPoints *points) {
    const Space *space = view->space;
    const Body *other = &crowd->bodies[edge->other];
    edge_offset(space, body, other, edge, offset);
    memcpy(points->vector, offset, sizeof points->vector);
    const double squared = dot(offset, offset), blur = mean_blur(space, body) + mean_blur(space, other);
    if (!(squared < square(view->term->reach)))
        return false;
    points->count = 1;
    points->group = view->term->coupling == COUPLING_EACH ? space->group[other->class_index] : 0;
    points->s[0] = squared + core_squared;
    points->weight[0] = coupling_of(view, body, other);
    if (view->term->variant != PAIR_RADIAL)
        vector_of(view->term->variant, body, other, offset, points->s[0], points->vector);
    else if (blur > SHARP * points->s[0])
        spread_points(space, squared, blur, points);
    return true;
}

bool pair_points(const TermView *view, double core_squared, const Body *body, const Crowd *crowd, const Edge *edge,
                 PairPoints *points) {
    double offset[AXES];
    return find_points(view, core_squared, body, crowd, edge, offset, points);
}

// With G the derivative of the force by the offset, one's own position has the slope -G, and the other's blur P the
// spread G P Gᵀ.
static inline void add_slopes(const TermView *view, const Body *other, const double *offset, const PairPoints *points,
                              double g, double slope, Force *force) {
    const PairKind kind = view->term->variant;
    const int dims = view->space->dims;
    double matrix[AXES][AXES];
    for (int a = 0; a < AXES; a++)
        for (int b = 0; b < AXES; b++)
            matrix[a][b] = 2 * slope * points->vector[a] * offset[b];
    for (int a = 0; a < dims; a++) {
        matrix[a][a] += kind == PAIR_RADIAL ? g : 0;
        force->slope[a][AXES + a] -= kind == PAIR_ALIGNMENT ? g : 0;
        for (int b = 0; kind == PAIR_DAMPING && b < dims; b++)
            force->slope[a][AXES + b] -= g * offset[a] * offset[b] / points->s[0];
    }
    if (kind == PAIR_SWIRL) {
        matrix[0][1] -= g;
        matrix[1][0] += g;
    }
    const double blur = mean_blur(view->space, other);
    for (int a = 0; a < dims; a++)
        for (int b = 0; b < dims; b++) {
            force->slope[a][b] -= matrix[a][b];
            force->spread[a][b] += blur * dot(matrix[a], matrix[b]);
        }
}

static inline __attribute__((always_inline)) void sum_pairs(const TermView *view, const RadialTable *table,
                                                            size_t first, const Body *body, const Crowd *crowd,
                                                            bool slopes, Force *force) {
    const size_t index = (size_t)(body - crowd->bodies);
    double sum[AXES] = {0};
    for (const Edge *edge = crowd->edges + crowd->first[index]; edge < crowd->edges + crowd->first[index + 1]; edge++) {
        PairPoints points;
        double offset[AXES], g = 0, slope = 0;
        if (!find_points(view, table->core_squared, body, crowd, edge, offset, &points))
            continue;
        const Piece *pieces = table->pieces + (first + points.group) * table->count;
        for (int k = 0; k < points.count; k++)
            g += points.weight[k] * look_up(table, pieces, points.s[k], points.weight[k], slopes ? &slope : NULL);
        for (int axis = 0; axis < AXES; axis++)
            sum[axis] += g * points.vector[axis];
        if (slopes)
            add_slopes(view, &crowd->bodies[edge->other], offset, &points, g, slope, force);
    }
    for (int axis = 0; axis < AXES; axis++)
        force->value[axis] += sum[axis];
}

void pair_forward(const TermView *view, const RadialTable *table, size_t first, const Body *body, const Crowd *crowd,
                  bool slopes, Force *force) {
    if (slopes)
        sum_pairs(view, table, first, body, crowd, true, force);
    else
        sum_pairs(view, table, first, body, crowd, false, force);
}

void pair_design(const TermView *view, const RadialTable *table, size_t function, const Body *body, const Crowd *crowd,
                 double *rows, size_t stride) {
    Force force = {0};
    pair_forward(view, table, function, body, crowd, false, &force);
    for (int axis = 0; axis < view->space->dims; axis++)
        rows[axis * stride] = force.value[axis];
}
