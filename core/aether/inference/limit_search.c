// A limit on the total force, as motors, muscles and simulators have. It matters only beside forces without bound.
#include "core/aether/inference/regression.h"
#include "core/aether/inference/search.h"
#include "core/aether/terms/sources.h"

enum { LIMIT_ROUNDS = 8, COUPLES = 300 };
static const double HIGHEST_LIMIT = 40; // over the strongest force seen, which is a mean over a frame
static const double BARE_CORE = 2e-3, GOLDEN_CUT = 0.381966;
static const double GAIN_PER_ROW =
    0.4;                            // between pairs alone, a limit acts on so few rows that chance gains nearly this
static const double SAME_LAW = 0.3; // the mean loss at which an inverse square can stand in for a curve

static double strongest_force(Search *search, int order, const Segments *sample) {
    Residuals residuals = {0};
    ForceModel blank;
    search_blank_model(search, order, &blank);
    pass_run(&search->bench, &blank, sample, (PassOutputs){.residuals = &residuals});
    double most = 0;
    for (const Residual *row = residuals.items; row < residuals.items + residuals.count; row++)
        most = fmax(most, dot(row->force, row->force));
    buffer_free(&residuals.memory);
    return sqrt(most);
}

// Fits inverse squares alone, in `plain`, to the model's pair law. Returns whether they match it.
static bool fit_inverse_squares(Search *search, const ForceModel *model, const Segments *sample, ForceModel *plain) {
    Arena arena = {0};
    Residuals residuals = {0};
    pass_run(&search->bench, model, sample, (PassOutputs){.residuals = &residuals});
    Target *targets = ARENA_NEW(&arena, Target, 2 * COUPLES);
    const size_t count = targets ? targets_of_pairs(&search->bench, model, &residuals, COUPLES, targets) : 0;
    for (size_t i = 0; i < count; i++)
        targets[i].scale = sqrt(dot(targets[i].force, targets[i].force)) + 1e-300;
    force_model_init(plain, &model->space, 0);
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        if (term_is_pair(term) && term->coupling != COUPLING_EACH)
            force_model_set_term(
                plain, &(Term){.kind = TERM_INVERSE_SQUARE, .coupling = term->coupling, .reach = term->reach});
    const double loss = force_regression(&(Regression){&search->bench, targets, count}, plain, 20, NULL);
    buffer_free(&residuals.memory);
    arena_free(&arena);

    return loss < SAME_LAW;
}

// Puts the inverse squares that are nearest to the model's pair law in its place, if they are near it.
static bool simplify_pairs(Search *search, ForceModel *model, const Segments *sample) {
    ForceModel plain;
    if (!force_model_has_kind(model, TERM_PAIR_CURVE) || !fit_inverse_squares(search, model, sample, &plain))
        return false;
    force_model_remove_part(model, true);
    for (const Term *term = plain.terms; term < plain.terms + plain.term_count; term++) {
        const Term *copy = force_model_set_term(model, term);
        if (copy)
            model->weights[copy->first] = plain.weights[term->first];
    }
    return true;
}

bool search_may_have_limit(const ForceModel *model) {
    const bool unbounded =
        force_model_has_kind(model, TERM_SOURCES) || force_model_has_kind(model, TERM_INVERSE_SQUARE);
    return unbounded && !model->limited && force_model_misses_extremes(model);
}

// The cores of strong sources have stood in for the limit.
static void remove_cores(ForceModel *model, double strongest) {
    for (Term *term = model->terms; term < model->terms + model->term_count; term++) {
        for (int s = 0; term->kind == TERM_SOURCES && s < term->size; s++) {
            double *source = model->weights + term->first + s * SOURCE_WEIGHTS;
            if (fabs(source[SOURCE_STRENGTH]) * exp(-2 * source[SOURCE_CORE]) > strongest / 2)
                source[SOURCE_CORE] = log(BARE_CORE);
        }
        term->size = term->kind == TERM_INVERSE_SQUARE ? 1 : term->size;
    }
}

static double likelihood_under(Search *search, ForceModel *model, double limit, const Segments *sample) {
    model->weights[WEIGHT_LIMIT] = limit;
    const Likelihood likelihood = pass_run(&search->bench, model, sample, (PassOutputs){0});
    return likelihood_best(&likelihood, force_model_observed(model)).log_likelihood;
}

// Only chaotic rows feel the limit, and their gradients say little, so it is found by a golden-section search.
static void try_limit(Search *search, Candidate *best, const Segments *sample) {
    const double strongest =
        search_may_have_limit(&best->model) ? strongest_force(search, best->model.space.order, sample) : 0;
    if (!(strongest > 0))
        return;
    ForceModel trial = best->model;
    simplify_pairs(search, &trial, sample); // a curve bends where it meets the limit
    trial.limited = true;
    remove_cores(&trial, strongest);
    double low = log(strongest), high = log(HIGHEST_LIMIT * strongest), inner = low + GOLDEN_CUT * (high - low);
    double most = likelihood_under(search, &trial, inner, sample);
    for (int round = 0; round < LIMIT_ROUNDS; round++) {
        const double other = low + high - inner, likelihood = likelihood_under(search, &trial, other, sample);
        const double worse = likelihood > most ? inner : other;
        inner = likelihood > most ? other : inner;
        most = fmax(most, likelihood);
        *(worse < inner ? &low : &high) = worse;
    }
    trial.weights[WEIGHT_LIMIT] = inner;
    const double chance =
        force_model_has_kind(&trial, TERM_SOURCES) ? 0 : GAIN_PER_ROW * best->merit.rows / best->merit.temper;
    search_try(search, best, &trial, sample, CLEAR_GAIN + chance);
}

// The few rows that a softened core would mend weigh too little to call for it, so the curve is fitted before it is
// judged.
static void try_softening(Search *search, Candidate *best, const Segments *sample) {
    ForceModel trial = best->model;
    if (!force_model_is_rough(&trial) || !candidates_soften(&trial))
        return;
    descend(&search->bench, &trial, sample, (Descent){.most_steps = 3}, NULL);
    search_try(search, best, &trial, sample, CLEAR_GAIN + GAIN_PER_ROW * best->merit.rows / best->merit.temper);
}

void search_bounds(Search *search, Candidate *best, const Segments *sample) {
    Candidate limited = *best;
    try_limit(search, &limited, sample);
    if (limited.model.limited && !force_model_is_rough(&limited.model)) {
        *best = limited;
        return;
    }
    try_softening(search, best, sample);
    if (limited.model.limited &&
        merit_over(limited.merit, best->merit) > -GAIN_PER_ROW * best->merit.rows / best->merit.temper)
        *best = limited;
}

void search_inverse_squares(Search *search, Candidate *best, const Segments *sample) {
    ForceModel trial = best->model;
    if (simplify_pairs(search, &trial, sample))
        search_try(search, best, &trial, sample, 0);
}
