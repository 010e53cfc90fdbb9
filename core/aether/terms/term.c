#include "core/aether/terms/term.h"

#include <string.h>

// The harmonics' period, over the time seen: with room to spare, its two ends need not join.
static const double TIME_PADDING = 1.3;

const TermOperations *term_operations(const Term *term) {
    static const TermOperations *const KINDS[TERM_KIND_COUNT] = {
        [TERM_POLYNOMIAL] = &POLYNOMIAL_TERM,
        [TERM_SPEED] = &SPEED_TERM,
        [TERM_WAVES] = &WAVES_TERM,
        [TERM_SOURCES] = &SOURCES_TERM,
        [TERM_FIELD_FORMULA] = &FIELD_FORMULA_TERM,
        [TERM_PAIR_CURVE] = &PAIR_CURVE_TERM,
        [TERM_PAIR_FORMULA] = &PAIR_FORMULA_TERM,
        [TERM_INVERSE_SQUARE] = &INVERSE_SQUARE_TERM,
    };
    return KINDS[term->kind];
}

bool term_depends_on_velocity(const Term *term) {
    if (term->kind == TERM_POLYNOMIAL || term->kind == TERM_WAVES)
        return term->variant >= SHAPE_DRAG;
    if (term->kind == TERM_PAIR_CURVE)
        return term->variant != PAIR_RADIAL && term->variant != PAIR_SWIRL;
    return term->kind == TERM_SPEED;
}

bool terms_alike(const Term *one, const Term *other) {
    return one->kind == other->kind && one->variant == other->variant && one->coupling == other->coupling &&
           (one->harmonics > 0) == (other->harmonics > 0) && (one->kind != TERM_POLYNOMIAL || one->size == other->size);
}

size_t term_copy_weights(const Space *space, const Term *term) {
    const TermOperations *operations = term_operations(term);
    return operations->runs(space, term) * operations->length(space, term);
}

size_t term_weights(const Space *space, const Term *term) {
    return term_time_functions(term) * term_copies(space, term) * term_copy_weights(space, term);
}

void term_time_basis(const Space *space, const Term *term, double time, double *functions) {
    functions[0] = 1;
    if (term->harmonics == 0)
        return;
    const double phase = 2 * M_PI * (time - space->start) / (TIME_PADDING * space->duration);
    const double cosine = cos(phase), sine = sin(phase);
    functions[0] = cosine;
    functions[1] = sine;
    for (double *next = functions + 2; next < functions + term_time_functions(term); next += 2) {
        next[0] = next[-2] * cosine - next[-1] * sine;
        next[1] = next[-1] * cosine + next[-2] * sine;
    }
}

void term_priors(const TermView *view, WeightPrior *priors) {
    const Term *term = view->term;
    const size_t copy = term_copy_weights(view->space, term), all = term_weights(view->space, term);
    const size_t per_function = all / term_time_functions(term);
    memset(priors, 0, copy * sizeof *priors);
    term_operations(term)->priors(view, priors);
    for (size_t i = 0; i < all; i++) {
        const size_t harmonic = term->harmonics > 0 ? 1 + i / per_function / 2 : 0;
        priors[i] = priors[i % copy];
        priors[i].decay[SPATIAL_DECAYS] = log1p(square((double)harmonic));
        priors[i].decay[SPATIAL_DECAYS + 1] = square((double)harmonic);
    }
}

size_t single_run(const Space *space, const Term *term) {
    (void)space;
    (void)term;
    return 1;
}

void equal_priors(const TermView *view, WeightPrior *priors) {
    for (size_t i = 0, count = term_copy_weights(view->space, view->term); i < count; i++)
        priors[i].base = 2 * log(view->space->force);
}

void *declare_plain_table(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)formulas;
    (void)isa;
    return ARENA_NEW(arena, double, term_copy_weights(space, term) + 1);
}

void weigh_plain_table(const TermView *view, const double *weights) {
    memcpy(view->table, weights, term_copy_weights(view->space, view->term) * sizeof *weights);
}
