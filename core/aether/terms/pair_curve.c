// A pair law as a smooth curve in the logarithm of the distance: a sum of cubic B-splines at `size` levels of detail,
// each twice as fine as the last. Distances that are seldom seen then follow the trend of those often seen.
#include "core/aether/terms/pair.h"

#include "core/base/numbers.h"

enum { COARSEST_INTERVALS = 4, MAX_SPLINES = (COARSEST_INTERVALS << (CURVE_MAX_LEVELS - 1)) + 3, PAIRS_AT_ONCE = 64 };

enum { SMOOTH_LEVELS = 3 };

typedef struct {
    RadialTable radial;
    double lowest, span; // of ln s
    double *values;      // scratch, for fitting the table
} CurveTable;

static size_t intervals(int level) {
    return (size_t)COARSEST_INTERVALS << level;
}

static size_t level_start(int level) {
    return intervals(level) - COARSEST_INTERVALS + 3 * (size_t)level;
}

static size_t length(const Space *space, const Term *term) {
    (void)space;
    return level_start(term->size);
}

// Returns the first of the four B-splines that are not zero at `place`, from 0 to 1, and sets their values.
static inline size_t splines_at(int level, double place, double *values) {
    const double scaled = CLAMP(place, 0, 1) * (double)intervals(level);
    const size_t first = MIN((size_t)scaled, intervals(level) - 1);
    const double x = scaled - (double)first, y = 1 - x;
    values[0] = y * y * y / 6;
    values[1] = 2.0 / 3 - x * x * (1 - x / 2);
    values[2] = 2.0 / 3 - y * y * (1 - y / 2);
    values[3] = x * x * x / 6;
    return first;
}

// What turns the curve into g: vectors that are an offset become about unit long, and those that are a velocity too.
static inline double normalisation(const TermView *view, double squared) {
    const PairKind kind = view->term->variant;
    return kind == PAIR_ALIGNMENT || kind == PAIR_DAMPING ? 1 / view->space->speed
                                                          : 1 / sqrt(softened(view->space, squared));
}

static double log_span(const Space *space) {
    const RadialScale scale = radial_scale(space, space->wall);
    return log(radial_measure(scale, square(space->diameter)) / scale.core_squared);
}

int pair_curve_levels(const Space *space, double width) {
    return (int)CLAMP(1 + ceil(log2(log_span(space) / width / COARSEST_INTERVALS)), 1, CURVE_MAX_LEVELS);
}

// The finest level there, made smaller as the prior makes each level, and at least as a level does beside a kink.
// Coarse levels hold the smooth part, which falls with the fourth power of the intervals.
double pair_curve_next_level(const Space *space, const Term *term, const double *weights, const double *row) {
    const size_t count = length(space, term), finest = level_start(term->size - 1);
    double sum = 0;
    for (size_t i = 0, all = term_weights(space, term); i < all; i++)
        sum += i % count >= finest ? fabs(weights[term->first + i] * row[term->first + i]) : 0;
    return sum * fmin(exp(-term->hyper[1 + DECAY_LEVEL] / 2), term->size > SMOOTH_LEVELS ? 1.0 / 2 : 1.0 / 16);
}

static int level_of(size_t weight) {
    int level = 0;
    while (level_start(level + 1) <= weight)
        level++;
    return level;
}

// Where a weight acts most: √s, over four times the core.
static double distance_of(const Space *space, size_t weight) {
    const int level = level_of(weight);
    const double place = ((double)(weight - level_start(level)) - 1) / (double)intervals(level);
    return exp(CLAMP(place, 0, 1) * log_span(space) / 2) / 4;
}

// Finer levels are smaller, and the curve may fall as a power of the distance, or exponentially.
static void priors(const TermView *view, WeightPrior *priors) {
    const Space *space = view->space;
    const size_t count = length(space, view->term);
    for (size_t i = 0; i < term_copy_weights(space, view->term); i++) {
        const double ratio = distance_of(space, i % count);
        priors[i] = (WeightPrior){
            .base = 2 * log(space->force * ratio),
            .decay = {
                [DECAY_LEVEL] = level_of(i % count), [DECAY_LOG_DISTANCE] = log(ratio), [DECAY_DISTANCE] = ratio - 1}};
    }
}

static void *declare(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)formulas;
    (void)isa;
    CurveTable *table = ARENA_NEW(arena, CurveTable, 1);
    if (!table ||
        !radial_table_declare(&table->radial, radial_scale(space, space->wall), term, term_copies(space, term), arena))
        return NULL;
    table->lowest = log(table->radial.scale.core_squared);
    table->span = log_span(space);
    table->values = ARENA_NEW(arena, double, table->radial.count *PIECE_POINTS);
    return table->values ? table : NULL;
}

static double curve_at(const double *weights, int levels, double place) {
    double sum = 0;
    for (int level = 0; level < levels; level++) {
        double splines[4];
        const double *near = weights + level_start(level) + splines_at(level, place, splines);
        for (int k = 0; k < 4; k++)
            sum += near[k] * splines[k];
    }
    return sum;
}

static void weigh(const TermView *view, const double *weights) {
    const CurveTable *table = view->table;
    for (size_t group = 0; group < term_copies(view->space, view->term); group++) {
        for (size_t point = 0; point < table->radial.count * PIECE_POINTS; point++) {
            const double s = radial_table_point(&table->radial, point), place = (log(s) - table->lowest) / table->span;
            const double squared = s - table->radial.scale.core_squared + table->radial.scale.wall_squared;
            table->values[point] = curve_at(weights, view->term->size, place) * normalisation(view, squared);
        }
        radial_table_fit(&table->radial, group, table->values);
        weights += length(view->space, view->term);
    }
}

static void forward(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    pair_forward(view, &((const CurveTable *)view->table)->radial, 0, body, near, slopes, force);
}

// A B-spline is (1, 4, 6, 4, 1) / 8 of five at the next level, so each level's row follows from the finer one.
static void coarsen(double *row, int levels) {
    for (int level = levels - 2; level >= 0; level--) {
        const double *fine = row + level_start(level + 1);
        double *coarse = row + level_start(level);
        const size_t last = intervals(level) + 2, end = 2 * last - 1;
        coarse[0] = (4 * fine[0] + fine[1]) / 8;
        coarse[1] = (4 * (fine[0] + fine[2]) + 6 * fine[1] + fine[3]) / 8;
        for (size_t j = 2; j + 1 < last; j++) {
            const double *near = fine + 2 * j - 3;
            coarse[j] = (near[0] + near[4] + 4 * (near[1] + near[3]) + 6 * near[2]) / 8;
        }
        coarse[last - 1] = (4 * (fine[end - 1] + fine[end - 3]) + 6 * fine[end - 2] + fine[end - 4]) / 8;
        coarse[last] = (4 * fine[end - 1] + fine[end - 2]) / 8;
    }
}

// A spline's sums along each axis lie together, so that additions to neighbouring splines never overlap in memory.
typedef struct {
    double axes[AXES + 1];
} SplineSums;

static void add_points(const TermView *view, const PairPoints *points, size_t count, SplineSums *sums) {
    const CurveTable *table = view->table;
    const int finest = view->term->size - 1;
    const double lowest = table->lowest, scale = 1 / table->span;
    for (const PairPoints *pair = points; pair < points + count; pair++)
        for (int k = 0; k < pair->count; k++) {
            double splines[4];
            const double place = (logf((float)radial_measure(table->radial.scale, pair->squared[k])) - lowest) * scale;
            const double weight = pair->weight[k] * normalisation(view, pair->squared[k]);
            const SplineSums force = {{weight * pair->vector[0], weight * pair->vector[1], weight * pair->vector[2]}};
            SplineSums *near = sums + pair->group * (intervals(finest) + 3) + splines_at(finest, place, splines);
#pragma GCC unroll 4
            for (int j = 0; j < 4; j++)
                for (int axis = 0; axis <= AXES; axis++)
                    near[j].axes[axis] += splines[j] * force.axes[axis];
        }
}

static void design(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    const int finest = view->term->size - 1;
    const size_t count = length(view->space, view->term), groups = term_copies(view->space, view->term);
    const size_t splines = intervals(finest) + 3;
    SplineSums sums[MAX_GROUPS * MAX_SPLINES];
    memset(sums, 0, groups * splines * sizeof *sums);
    for (size_t first = 0; first < near.count; first += PAIRS_AT_ONCE) {
        PairPoints points[PAIRS_AT_ONCE];
        const Neighbours some = {.items = near.items + first, .count = MIN(near.count - first, PAIRS_AT_ONCE)};
        pair_points(view, body, some, points);
        add_points(view, points, some.count, sums);
    }
    for (int axis = 0; axis < view->space->dims; axis++)
        for (size_t group = 0; group < groups; group++) {
            double *row = rows + axis * stride + group * count;
            for (size_t j = 0; j < splines; j++)
                row[level_start(finest) + j] = sums[group * splines + j].axes[axis];
            coarsen(row, view->term->size);
        }
}

const TermOperations PAIR_CURVE_TERM = {
    .name = "pair curve",
    .pair = true,
    .runs = term_copies,
    .length = length,
    .priors = priors,
    .declare = declare,
    .weigh = weigh,
    .forward = forward,
    .design = design,
};
