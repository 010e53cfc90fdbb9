// A pair law as a smooth curve in the logarithm of the distance: a sum of cubic B-splines at `size` levels of detail,
// each twice as fine as the last. Distances that are seldom seen then follow the trend of those often seen.
#include "core/aether/terms/pair.h"

#include "core/base/numbers.h"

enum { COARSEST_INTERVALS = 4, MAX_SPLINES = (COARSEST_INTERVALS << (CURVE_MAX_LEVELS - 1)) + 3 };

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
static inline double normalisation(const TermView *view, double s) {
    const PairKind kind = view->term->variant;
    return kind == PAIR_ALIGNMENT || kind == PAIR_DAMPING ? 1 / view->space->speed : 1 / sqrt(s);
}

static double log_span(const Space *space) {
    return log1p(square(space->diameter / pair_core(space)));
}

static int level_of(size_t weight) {
    int level = 0;
    while (level_start(level + 1) <= weight)
        level++;
    return level;
}

// Where a weight acts most.
static double distance_of(const Space *space, size_t weight) {
    const int level = level_of(weight);
    const double place = ((double)(weight - level_start(level)) - 1) / (double)intervals(level);
    return pair_core(space) * sqrt(expm1(CLAMP(place, 0, 1) * log_span(space)));
}

// Finer levels are smaller, and the curve may fall as a power of the distance, or exponentially.
static void priors(const TermView *view, WeightPrior *priors) {
    const Space *space = view->space;
    const size_t count = length(space, view->term);
    for (size_t i = 0; i < term_copy_weights(space, view->term); i++) {
        const double distance = hypot(distance_of(space, i % count), pair_core(space));
        const double ratio = distance / (2 * space->closest);
        priors[i] =
            (WeightPrior){.base = 2 * log(space->force * ratio), .decay = {level_of(i % count), log(ratio), ratio - 1}};
    }
}

static void *declare(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)formulas;
    (void)isa;
    CurveTable *table = ARENA_NEW(arena, CurveTable, 1);
    if (!table || !radial_table_declare(&table->radial, space, term, term_copies(space, term), arena))
        return NULL;
    table->lowest = log(table->radial.core_squared);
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
            table->values[point] = curve_at(weights, view->term->size, place) * normalisation(view, s);
        }
        radial_table_fit(&table->radial, group, table->values);
        weights += length(view->space, view->term);
    }
}

static void forward(const TermView *view, const Body *body, const Crowd *crowd, bool slopes, Force *force) {
    pair_forward(view, &((const CurveTable *)view->table)->radial, 0, body, crowd, slopes, force);
}

// A B-spline is (1, 4, 6, 4, 1) / 8 of five at the next level, so each level's row follows from the finer one.
static void coarsen(double *row, int levels) {
    for (int level = levels - 2; level >= 0; level--) {
        double padded[MAX_SPLINES + 6] = {0};
        const size_t fine = intervals(level + 1) + 3;
        memcpy(padded + 3, row + level_start(level + 1), fine * sizeof *row);
        for (size_t j = 0; j < intervals(level) + 3; j++) {
            const double *near = padded + 2 * j;
            row[level_start(level) + j] = (near[0] + near[4] + 4 * (near[1] + near[3]) + 6 * near[2]) / 8;
        }
    }
}

static void design(const TermView *view, const Body *body, const Crowd *crowd, double *rows, size_t stride) {
    const CurveTable *table = view->table;
    const int dims = view->space->dims, finest = view->term->size - 1;
    const size_t count = length(view->space, view->term), groups = term_copies(view->space, view->term);
    const size_t index = (size_t)(body - crowd->bodies);
    for (int axis = 0; axis < dims; axis++)
        memset(rows + axis * stride, 0, groups * count * sizeof *rows);
    for (const Edge *edge = crowd->edges + crowd->first[index]; edge < crowd->edges + crowd->first[index + 1]; edge++) {
        PairPoints points;
        if (!pair_points(view, table->radial.core_squared, body, crowd, edge, &points))
            continue;
        for (int k = 0; k < points.count; k++) {
            double splines[4];
            const double place = (logf((float)points.s[k]) - table->lowest) / table->span;
            const double weight = points.weight[k] * normalisation(view, points.s[k]);
            double *row = rows + points.group * count + level_start(finest) + splines_at(finest, place, splines);
            for (int axis = 0; axis < dims; axis++, row += stride)
                for (int j = 0; j < 4; j++)
                    row[j] += weight * points.vector[axis] * splines[j];
        }
    }
    for (int axis = 0; axis < dims; axis++)
        for (size_t group = 0; group < groups; group++)
            coarsen(rows + axis * stride + group * count, view->term->size);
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
