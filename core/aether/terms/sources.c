#include "core/aether/terms/sources.h"

#include <string.h>

#include "core/aether/tracks/box.h"

// How far one step may be expected to move a source, and the logarithm of its core's radius.
static const double PLACE_STEP = 0.1, CORE_STEP = 0.5;

typedef struct {
    double strength, core_squared, place[AXES];
} Source;

// What a source does at one place: its force is q `cube` d, and 3 `cube` / (|d|² + a²) is the `steepness`.
typedef struct {
    double offset[AXES], cube, steepness;
} Pull;

static inline Pull pull_of(const Space *space, const Source *source, const Body *body) {
    Pull pull;
    box_offset(space->box, AXES, source->place, body->position, pull.offset);
    const double inverse = 1 / (dot(pull.offset, pull.offset) + source->core_squared);
    pull.cube = inverse * sqrt(inverse);
    pull.steepness = 3 * pull.cube * inverse;
    return pull;
}

static size_t length(const Space *space, const Term *term) {
    (void)space;
    return (size_t)term->size * SOURCE_WEIGHTS;
}

static void priors(const TermView *view, WeightPrior *priors) {
    for (size_t i = 0; i < length(view->space, view->term); i++) {
        const size_t role = i % SOURCE_WEIGHTS;
        const double size = role == SOURCE_STRENGTH ? view->space->force : role == SOURCE_CORE ? CORE_STEP : PLACE_STEP;
        priors[i] = (WeightPrior){.base = 2 * log(size), .free = role != SOURCE_STRENGTH};
    }
}

static void weigh(const TermView *view, const double *weights) {
    Source *sources = view->table;
    for (int s = 0; s < view->term->size; s++, weights += SOURCE_WEIGHTS) {
        sources[s].strength = weights[SOURCE_STRENGTH];
        sources[s].core_squared = exp(2 * weights[SOURCE_CORE]);
        memcpy(sources[s].place, weights + SOURCE_PLACE, sizeof sources->place);
    }
}

static void forward(const TermView *view, const Body *body, const Crowd *crowd, bool slopes, Force *force) {
    (void)crowd;
    const Source *sources = view->table;
    double sum[AXES] = {0};
    for (const Source *source = sources; source < sources + view->term->size; source++) {
        const Pull pull = pull_of(view->space, source, body);
        for (int a = 0; a < AXES; a++)
            sum[a] += source->strength * pull.cube * pull.offset[a];
        for (int a = 0; slopes && a < view->space->dims; a++) {
            force->slope[a][a] += source->strength * pull.cube;
            for (int b = 0; b < AXES; b++)
                force->slope[a][b] -= source->strength * pull.steepness * pull.offset[a] * pull.offset[b];
        }
    }
    for (int a = 0; a < AXES; a++)
        force->value[a] += sum[a];
}

static void design(const TermView *view, const Body *body, const Crowd *crowd, double *rows, size_t stride) {
    (void)crowd;
    const Source *sources = view->table;
    for (const Source *source = sources; source < sources + view->term->size; source++, rows += SOURCE_WEIGHTS) {
        const Pull pull = pull_of(view->space, source, body);
        for (int a = 0; a < view->space->dims; a++) {
            double *row = rows + a * stride;
            const double steep = source->strength * pull.steepness * pull.offset[a];
            row[SOURCE_STRENGTH] = pull.cube * pull.offset[a];
            row[SOURCE_CORE] = -steep * source->core_squared;
            for (int b = 0; b < AXES; b++)
                row[SOURCE_PLACE + b] = steep * pull.offset[b];
            row[SOURCE_PLACE + a] -= source->strength * pull.cube;
        }
    }
}

_Static_assert(sizeof(Source) == SOURCE_WEIGHTS * sizeof(double), "a plain table holds the sources");

const TermOperations SOURCES_TERM = {
    .name = "point sources",
    .runs = single_run,
    .length = length,
    .priors = priors,
    .declare = declare_plain_table,
    .weigh = weigh,
    .forward = forward,
    .design = design,
};
