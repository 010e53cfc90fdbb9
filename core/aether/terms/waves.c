// A smooth field as a Fourier series, which with a prior on its spectrum is a Gaussian process (Solin and Särkkä,
// 2020). Waves that point along their wave vector are a gradient, and those across it circulate (Helmholtz).
#include "core/aether/terms/waves.h"

#include <stdlib.h>

#include "core/base/numbers.h"

static const double PADDING = 1.3; // the lattice's period, over the span of the data

typedef struct {
    Waves waves;
    const WaveKernels *kernels;
    float *cosines, *sines; // scratch
} WaveTable;

static double period(const Space *space, int axis) {
    return space->box[axis] > 0 ? space->box[axis] : PADDING * (space->high[axis] - space->low[axis]);
}

double waves_window(const Space *space, const double *position) {
    double window = 1;
    for (int axis = 0; axis < space->dims; axis++) {
        const double margin = (PADDING - 1) / 2 * (space->high[axis] - space->low[axis]);
        const double beyond = fmax(space->low[axis] - position[axis], position[axis] - space->high[axis]) - margin / 2;
        const double fade = space->box[axis] > 0 ? 0 : CLAMP(beyond / margin, 0, 1);
        window *= 1 - fade * fade * (3 - 2 * fade);
    }
    return window;
}

typedef struct {
    double square, k[AXES];
} LatticePoint;

static int by_frequency(const void *a, const void *b) {
    const LatticePoint *one = a, *other = b;
    int order = compare_doubles(&one->square, &other->square);
    for (int axis = 0; order == 0 && axis < AXES; axis++)
        order = compare_doubles(&one->k[axis], &other->k[axis]);
    return order;
}

// The wave vectors up to this length, of which only one of k and -k. Returns how many; `points` may be NULL.
static size_t lattice_within(const Space *space, double radius, LatticePoint *points) {
    int most[AXES] = {0};
    double unit[AXES] = {0};
    for (int axis = 0; axis < space->dims; axis++) {
        unit[axis] = 2 * M_PI / period(space, axis);
        most[axis] = (int)(radius / unit[axis]);
    }
    size_t count = 0;
    for (int x = 0; x <= most[0]; x++)
        for (int y = x ? -most[1] : 0; y <= most[1]; y++)
            for (int z = x || y ? -most[2] : 1; z <= most[2]; z++) {
                LatticePoint point = {.k = {x * unit[0], y * unit[1], z * unit[2]}};
                point.square = dot(point.k, point.k);
                if (point.square <= radius * radius && points)
                    points[count] = point;
                count += point.square <= radius * radius;
            }
    return count;
}

// At least the `count` longest waves, in order.
static LatticePoint *longest_waves(const Space *space, size_t count, Arena *arena) {
    double radius = 2 * M_PI / fmax(period(space, 0), fmax(space->dims > 1 ? period(space, 1) : 0, 1));
    while (lattice_within(space, radius, NULL) < count)
        radius *= 1.25;
    LatticePoint *points = ARENA_NEW(arena, LatticePoint, lattice_within(space, radius, NULL) + 1);
    if (points)
        qsort(points, lattice_within(space, radius, points), sizeof *points, by_frequency);
    return points;
}

// In 3-D, a wave vector has two directions across it, and a turn is about any of three axes.
static size_t directions(const Space *space, const Term *term) {
    return space->dims < 3 ? 1 : term->variant == SHAPE_CIRCULATING ? 2 : term->variant == SHAPE_TURN ? 3 : 1;
}

static void cross(const double *a, const double *b, double *product) {
    for (int axis = 0; axis < AXES; axis++)
        product[axis] = a[(axis + 1) % AXES] * b[(axis + 2) % AXES] - a[(axis + 2) % AXES] * b[(axis + 1) % AXES];
}

// Waves that multiply the velocity hold a scalar in their first component, or in 3-D the axis of a turn.
static void direction_of(const Term *term, const double *k, size_t which, double *direction) {
    const double upward[AXES] = {k[0] == 0 && k[1] == 0, 0, k[0] != 0 || k[1] != 0};
    double across[AXES];
    cross(upward, k, across);
    for (size_t axis = 0; axis < AXES; axis++)
        direction[axis] = term->variant == SHAPE_GRADIENT      ? k[axis]
                          : term->variant == SHAPE_CIRCULATING ? across[axis]
                                                               : axis == which;
    if (term->variant == SHAPE_CIRCULATING && which == 1)
        cross(k, across, direction);
    const double norm = sqrt(dot(direction, direction));
    for (int axis = 0; axis < AXES; axis++)
        direction[axis] /= norm;
}

static size_t runs(const Space *space, const Term *term) {
    (void)space;
    (void)term;
    return 2;
}

static size_t length(const Space *space, const Term *term) {
    return (size_t)term->size * directions(space, term);
}

static void *declare(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)formulas;
    const size_t count = length(space, term), padded = round_up(count, WAVE_BLOCK), each = directions(space, term);
    WaveTable *table = ARENA_NEW(arena, WaveTable, 1);
    float *arrays = ARENA_NEW(arena, float, (2 * AXES + 4) * padded);
    const LatticePoint *points = longest_waves(space, (size_t)term->size, arena);
    if (arena->failed)
        return NULL;
    *table = (WaveTable){.waves = {.count = count, .cosine = arrays, .sine = arrays + padded},
                         .kernels = ISA_PICK(wave_kernels, isa),
                         .cosines = arrays + 2 * padded,
                         .sines = arrays + 3 * padded};
    for (int axis = 0; axis < AXES; axis++) {
        table->waves.wave_vector[axis] = arrays + (4 + axis) * padded;
        table->waves.direction[axis] = arrays + (4 + AXES + axis) * padded;
    }
    for (size_t j = 0; j < count; j++) {
        double direction[AXES];
        direction_of(term, points[j / each].k, j % each, direction);
        for (int axis = 0; axis < AXES; axis++) {
            table->waves.wave_vector[axis][j] = (float)points[j / each].k[axis];
            table->waves.direction[axis][j] = (float)direction[axis];
        }
    }
    return table;
}

// The spectrum of a potential or a stream function: a power law with a Gaussian cut-off.
static void priors(const TermView *view, WeightPrior *priors) {
    const Waves *waves = &((const WaveTable *)view->table)->waves;
    for (size_t j = 0; j < waves->count; j++) {
        const double k[AXES] = {waves->wave_vector[0][j], waves->wave_vector[1][j], waves->wave_vector[2][j]};
        const double squared = dot(k, k), gradient = term_depends_on_velocity(view->term) ? 1 : squared;
        priors[j] =
            (WeightPrior){.base = log(gradient * square(view->space->force) / 100), .decay = {log1p(squared), squared}};
        priors[waves->count + j] = priors[j];
    }
}

static void weigh(const TermView *view, const double *weights) {
    const Waves *waves = &((const WaveTable *)view->table)->waves;
    for (size_t j = 0; j < waves->count; j++) {
        waves->cosine[j] = (float)weights[j];
        waves->sine[j] = (float)weights[waves->count + j];
    }
}

// The matrix that takes the waves' sum to the force. It is linear in the velocity, or else the identity.
static void mixing(const TermView *view, const double *velocity, double scale, double matrix[AXES][AXES]) {
    const Space *space = view->space;
    for (int b = 0; b < AXES; b++) {
        double column[AXES] = {b == 0, b == 1, b == 2};
        if (view->term->variant == SHAPE_TURN)
            cross(space->dims == 3 ? (double[]){b == 0, b == 1, b == 2} : (double[]){0, 0, b == 0}, velocity, column);
        for (int a = 0; a < AXES; a++) {
            const double entry = view->term->variant == SHAPE_DRAG ? (b == 0) * velocity[a] : column[a];
            matrix[a][b] = scale * (view->term->variant >= SHAPE_DRAG ? entry / space->speed : entry);
        }
    }
}

static void add_velocity_slopes(const TermView *view, const double *sum, double window, Force *force) {
    for (int by = 0; by < view->space->dims; by++) {
        double matrix[AXES][AXES];
        mixing(view, (double[]){by == 0, by == 1, by == 2}, window, matrix);
        for (int a = 0; a < AXES; a++)
            force->slope[a][AXES + by] += dot(matrix[a], sum);
    }
}

static void forward(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    (void)near;
    const WaveTable *table = view->table;
    const double window = waves_window(view->space, body->position);
    if (window == 0)
        return;
    double sum[AXES] = {0}, slope[AXES][AXES] = {0}, matrix[AXES][AXES];
    table->kernels->sum(&table->waves, view->space->dims, body, sum, slopes ? slope : NULL);
    mixing(view, body->velocity, window, matrix);
    for (int a = 0; a < view->space->dims; a++) {
        force->value[a] += dot(matrix[a], sum);
        for (int by = 0; slopes && by < view->space->dims; by++)
            force->slope[a][by] += dot(matrix[a], (double[]){slope[0][by], slope[1][by], slope[2][by]});
    }
    if (slopes && view->term->variant >= SHAPE_DRAG)
        add_velocity_slopes(view, sum, window, force);
}

static void design(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    (void)near;
    const WaveTable *table = view->table;
    const Waves *waves = &table->waves;
    const bool turns_in_space = view->term->variant == SHAPE_TURN && view->space->dims == 3;
    double matrix[AXES][AXES];
    mixing(view, body->velocity, waves_window(view->space, body->position), matrix);
    table->kernels->basis(waves, body, table->cosines, table->sines);
    for (int a = 0; a < view->space->dims; a++, rows += stride) {
        const int b = view->term->variant >= SHAPE_DRAG ? 0 : a;
        table->kernels->scale(waves->count, matrix[a][b], waves->direction[b], table->cosines, rows);
        table->kernels->scale(waves->count, matrix[a][b], waves->direction[b], table->sines, rows + waves->count);
        for (size_t j = 0; turns_in_space && j < waves->count; j++) {
            rows[j] = matrix[a][j % AXES] * table->cosines[j];
            rows[waves->count + j] = matrix[a][j % AXES] * table->sines[j];
        }
    }
}

const TermOperations WAVES_TERM = {
    .name = "waves",
    .runs = runs,
    .length = length,
    .priors = priors,
    .declare = declare,
    .weigh = weigh,
    .forward = forward,
    .design = design,
};
