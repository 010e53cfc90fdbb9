// The pair law of gravity and of charges, with one weight. It carries on to distances too rare for a curve to learn,
// and stops growing within the core, unless its `size` is 1 and a limit on the total force does that instead.
#include "core/aether/terms/pair.h"

typedef struct {
    RadialTable radial; // the law, and then the same for a weight of 1
    double *values;     // scratch
} PowerTable;

static void tabulate(const Space *space, const Term *term, const PowerTable *table, size_t function, double weight) {
    const double core = table->radial.scale.core_squared;
    for (size_t point = 0; point < table->radial.count * PIECE_POINTS; point++) {
        const double squared = fmax(radial_table_point(&table->radial, point) - core, core / 16);
        table->values[point] =
            weight * square(4 * space->closest) / (fmax(squared, term->size ? 0 : core) * sqrt(squared));
    }
    radial_table_fit(&table->radial, function, table->values);
}

static void *declare(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)formulas;
    (void)isa;
    PowerTable *table = ARENA_NEW(arena, PowerTable, 1);
    if (!table || !radial_table_declare(&table->radial, radial_scale(space, 0), term, 2, arena) ||
        !(table->values = ARENA_NEW(arena, double, PIECE_POINTS * table->radial.count)))
        return NULL;
    tabulate(space, term, table, 1, 1);
    return table;
}

static void weigh(const TermView *view, const double *weights) {
    tabulate(view->space, view->term, view->table, 0, *weights);
}

static void forward(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    pair_forward(view, &((const PowerTable *)view->table)->radial, 0, body, near, slopes, force);
}

static void design(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    pair_design(view, &((const PowerTable *)view->table)->radial, 1, body, near, rows, stride);
}

const TermOperations INVERSE_SQUARE_TERM = {
    .name = "a pair law",
    .pair = true,
    .runs = single_run,
    .length = single_run,
    .priors = equal_priors,
    .declare = declare,
    .weigh = weigh,
    .forward = forward,
    .design = design,
};
