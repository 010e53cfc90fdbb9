#include "core/aether/terms/sources.h"

// How far one step may be expected to move a source, and the logarithm of its core's radius.
static const double PLACE_STEP = 0.1, CORE_STEP = 0.5;

typedef struct {
    const SourceKernels *kernels;
    PointSources sources;
} SourceTable;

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

static void *declare(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)space;
    (void)formulas;
    SourceTable table = {.kernels = ISA_PICK(source_kernels, isa), .sources.count = term->size};
    for (int s = 0; s < MAX_SOURCES; s++)
        table.sources.core_squared[s] = 1;
    return arena_copy(arena, &table, 1, sizeof table);
}

static void weigh(const TermView *view, const double *weights) {
    PointSources *sources = &((SourceTable *)view->table)->sources;
    for (int s = 0; s < sources->count; s++, weights += SOURCE_WEIGHTS) {
        sources->strength[s] = weights[SOURCE_STRENGTH];
        sources->core_squared[s] = exp(2 * weights[SOURCE_CORE]);
        for (int a = 0; a < view->space->dims; a++)
            sources->place[a][s] = weights[SOURCE_PLACE + a];
    }
}

static void forward(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    (void)near;
    const SourceTable *table = view->table;
    table->kernels->forward(&table->sources, view->space, body, slopes, force);
}

static void design(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    (void)near;
    const SourceTable *table = view->table;
    table->kernels->design(&table->sources, view->space, body, rows, stride);
}

const TermOperations SOURCES_TERM = {
    .name = "point sources",
    .runs = single_run,
    .length = length,
    .priors = priors,
    .declare = declare,
    .weigh = weigh,
    .forward = forward,
    .design = design,
};
