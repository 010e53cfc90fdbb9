#include "core/aether/inference/evidence.h"

#include <lapacke.h>
#include <string.h>

#include "core/aether/inference/latitude.h"
#include "core/aether/terms/pair.h"
#include "core/base/numbers.h"

enum { MOST_ROUNDS = 15, NEWTON_ROUNDS = 3, PLAINLY_NEEDED = 60, MANY_WEIGHTS = 400 };
static const double SETTLED = 0.1;          // nats: a round that changes the evidence less ends the search for priors
static const double SUPPORTED = 4;          // nats that a term must add. Chance gives that to about one term in 500
static const double NEGLIGIBLE = 1e-3;      // of the typical force: a smaller term stays only if it explains
static const double EXPLAINED = 0.05;       // this many nats a row
static const double EDGE_RESOLUTION = 0.05; // the mean γ of a basis's finest weights above which it is too coarse
static const double TAIL_POWER = 4;         // of the distance
static const double WIDEST_WAVE_PRIOR = 5;
static const double STEEPEST_DECAY = 25; // any steeper, and a prior could never open again
static const double WIDEST_PRIOR = 18;   // the logarithm of a weight's largest prior variance, over its kind's base

typedef struct {
    ForceModel *model;
    const Formulas *formulas;
    const NormalEquations *equations;
    ProposalOptions options;
    Proposal *proposal;
    WeightPrior *priors; // [weights]
    int rank;            // later candidates are left out for now
    bool settled;        // and the priors of earlier terms stay as they are
    bool *pinned;        // [weights] held at a bound
} Search;

// ---- Weights without a prior ----

static Latitude latitude_of(const Search *search, size_t weight) {
    const NormalEquations *equations = search->equations;
    const FreeWeight one = {.weight = weight,
                            .information = equations->hessian[weight * equations->width + weight],
                            .log_variance = search->priors[weight].base};
    return free_weight_latitude(search->model, search->formulas, one, search->options.damping);
}

// Holds at its bound each weight whose step went past it. Returns whether there was one.
static bool pin_strays(const Search *search) {
    Posterior *posterior = search->proposal->posterior;
    bool any = false;
    for (size_t i = 0; i < posterior->count; i++) {
        if (!search->priors[i].free || search->pinned[i] || posterior->variance[i] == 0)
            continue;
        const Latitude latitude = latitude_of(search, i);
        const double reached = search->model->weights[i] + posterior->step[i];
        if (reached < latitude.low || reached > latitude.high) {
            posterior->target[i] = CLAMP(reached, latitude.low, latitude.high) - search->model->weights[i];
            posterior->variance[i] = 0;
            any = search->pinned[i] = true;
        }
    }
    return any;
}

static void release_pins(const Search *search) {
    Posterior *posterior = search->proposal->posterior;
    for (size_t i = 0; i < posterior->count; i++)
        if (search->priors[i].free) {
            const bool used = search->equations->hessian[i * search->equations->width + i] > 0;
            posterior->variance[i] = used ? square(latitude_of(search, i).deviation) : 0;
            posterior->target[i] = 0;
            search->pinned[i] = false;
        }
}

// ---- Priors ----

static size_t term_end(const ForceModel *model, const Term *term) {
    return term->first + (term_is_formula(term) ? 0 : term_weights(&model->space, term));
}

// Waves that may be far larger than the force cancel each other into a shape that is too smooth.
static double prior_variance(const WeightPrior *prior, const Term *term) {
    const double widest = term->kind == TERM_WAVES ? WIDEST_WAVE_PRIOR : WIDEST_PRIOR;
    return exp(CLAMP(prior_log_variance(prior, term->hyper), prior->base - 100, prior->base + widest));
}

static void set_variances(const Search *search, size_t index) {
    const Term *term = &search->model->terms[index];
    Posterior *posterior = search->proposal->posterior;
    const bool dropped = search->proposal->dropped[index] || term->rank > search->rank;
    for (size_t i = term->first, end = term_end(search->model, term); i < end; i++) {
        if (!search->priors[i].free) {
            posterior->variance[i] = dropped ? 0 : prior_variance(&search->priors[i], term);
            posterior->target[i] = -search->model->weights[i];
        } else if (dropped) {
            posterior->variance[i] = posterior->target[i] = 0;
            search->priors[i].free = false;
        }
    }
}

typedef struct {
    double gradient[HYPERPARAMETERS], hessian[HYPERPARAMETERS][HYPERPARAMETERS];
} HyperSystem;

static void features_of(const WeightPrior *prior, double *features) {
    features[0] = 1;
    for (int k = 0; k < DECAYS; k++)
        features[1 + k] = -prior->decay[k];
}

static HyperSystem hyper_system(const Search *search, const Term *term) {
    const Posterior *posterior = search->proposal->posterior;
    HyperSystem system = {0};
    for (size_t i = term->first, end = term_end(search->model, term); i < end; i++) {
        if (search->priors[i].free || posterior->resolution[i] == 0)
            continue;
        const double share =
            square(search->model->weights[i] + posterior->step[i]) / prior_variance(&search->priors[i], term);
        double features[HYPERPARAMETERS];
        features_of(&search->priors[i], features);
        for (int k = 0; k < HYPERPARAMETERS; k++) {
            system.gradient[k] += (share - posterior->resolution[i]) * features[k];
            for (int l = 0; l < HYPERPARAMETERS; l++)
                system.hessian[k][l] += (share + posterior->resolution[i]) / 2 * features[k] * features[l];
        }
    }
    return system;
}

// Newton's step, with the decays that would turn negative held at zero.
static bool hyper_step(const HyperSystem *system, const double *hyper, double *step) {
    bool held[HYPERPARAMETERS] = {0};
    for (int round = 0; round < HYPERPARAMETERS; round++) {
        HyperSystem copy = *system;
        for (int k = 0; k < HYPERPARAMETERS; k++) {
            const double stiffness = held[k] ? 1e9 : k > 0 ? 0.02 : 0;
            copy.hessian[k][k] = copy.hessian[k][k] * (1 + stiffness / 10) + stiffness * system->hessian[0][0] * 1e-3;
            step[k] = held[k] ? -hyper[k] * copy.hessian[k][k] : copy.gradient[k];
        }
        if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', HYPERPARAMETERS, 1, *copy.hessian, HYPERPARAMETERS, step,
                               HYPERPARAMETERS))
            return false;
        bool changed = false;
        for (int k = 1; k < HYPERPARAMETERS; k++)
            if (!held[k] && hyper[k] + step[k] < 0)
                changed = held[k] = true;
        if (!changed)
            break;
    }
    return true;
}

// The evidence is stationary in θ where Σ (w² / s - γ) ∂ln s/∂θ = 0. With w and γ held, that is a convex problem.
static void update_prior(const Search *search, Term *term) {
    for (int round = 0; round < NEWTON_ROUNDS; round++) {
        const HyperSystem system = hyper_system(search, term);
        double step[HYPERPARAMETERS];
        if (!hyper_step(&system, term->hyper, step))
            return;
        term->hyper[0] = CLAMP(term->hyper[0] + step[0], -60, WIDEST_PRIOR);
        for (int k = 1; k < HYPERPARAMETERS; k++)
            term->hyper[k] = CLAMP(term->hyper[k] + step[k], 0, STEEPEST_DECAY);
    }
}

// Higher powers of the speed can imitate the first between them, so it stays while any of them does.
static bool underlies_another(const Search *search, const Term *term) {
    const bool linear_drag = term->kind == TERM_POLYNOMIAL && term->variant == SHAPE_DRAG && term->size == 0;
    for (size_t t = 0; linear_drag && t < search->model->term_count; t++) {
        const Term *other = &search->model->terms[t];
        if (other->kind == TERM_SPEED && other->coupling == term->coupling && other->rank <= search->rank &&
            !search->proposal->dropped[t])
            return true;
    }
    return false;
}

static bool is_on_trial(const Search *search, size_t index) {
    const Term *term = &search->model->terms[index];
    const bool its_turn = search->settled ? term->rank == search->rank : term->rank <= search->rank;
    return its_turn && !search->proposal->dropped[index] && !term->kept && !term_is_formula(term) &&
           !underlies_another(search, term);
}

static void solve(const Search *search) {
    for (size_t t = 0; t < search->model->term_count; t++)
        set_variances(search, t);
    posterior_solve(search->proposal->posterior, search->equations, false);
}

static void optimise_priors(const Search *search, int rounds) {
    const Posterior *posterior = search->proposal->posterior;
    // A round costs the cube of the weights, and large bases are near their priors already from when they were smaller.
    for (int round = 0; round < rounds && round * square((double)posterior->active_count / MANY_WEIGHTS) < MOST_ROUNDS;
         round++) {
        const double before = posterior->evidence;
        for (size_t t = 0; t < search->model->term_count; t++)
            if (is_on_trial(search, t))
                update_prior(search, &search->model->terms[t]);
        pin_strays(search);
        solve(search);
        if (fabs(posterior->evidence - before) <
            SETTLED * (1 + posterior->resolved / 10) + 1e-3 * fabs(posterior->gain) / posterior->temper)
            return;
    }
}

// ---- Pruning ----

// The χ² of the term's force alone.
static double term_effect(const Search *search, const Term *term) {
    const NormalEquations *equations = search->equations;
    const double *weights = search->model->weights, *step = search->proposal->posterior->step;
    double sum = 0;
    for (size_t i = term->first, end = term_end(search->model, term); i < end; i++)
        for (size_t j = term->first; !search->priors[i].free && j < end; j++)
            if (!search->priors[j].free)
                sum += (weights[i] + step[i]) * equations->hessian[i * equations->width + j] * (weights[j] + step[j]);
    return sum;
}

// The RMS of the term's force.
static double term_size(const Search *search, const Term *term) {
    return force_model_noise(search->model) *
           sqrt(term_effect(search, term) / (search->options.rows * search->model->space.dims));
}

static double term_resolution(const Search *search, const Term *term) {
    double sum = 0;
    for (size_t i = term->first, end = term_end(search->model, term); i < end; i++)
        sum += search->proposal->posterior->resolution[i];
    return sum;
}

static bool corrects_a_plainer_law(const Search *search, const Term *term) {
    const ForceModel *model = search->model;
    for (size_t t = 0; term->kind == TERM_PAIR_CURVE && t < model->term_count; t++)
        if (model->terms[t].kind == TERM_INVERSE_SQUARE && !search->proposal->dropped[t] &&
            term_effect(search, &model->terms[t]) > term_effect(search, term))
            return true;
    return false;
}

// The nats by which a term falls short of its place.
static double shortfall(const Search *search, const Term *term) {
    const Posterior *posterior = search->proposal->posterior;
    const double support =
        posterior_support(posterior, search->model->weights, term->first, term_end(search->model, term));
    const double useful = EXPLAINED * search->options.rows / posterior->temper;
    // Filters that lag behind the model's own error imitate a drag of about that size.
    const double least = fmax(NEGLIGIBLE, term_depends_on_velocity(term) ? force_model_own_error(search->model) : 0);
    const bool negligible = support < useful && term_size(search, term) < least * search->model->space.force;
    const bool doubtful =
        force_model_is_rough(search->model) && (term->rank > 0 || corrects_a_plainer_law(search, term));
    return fmax(doubtful ? 4 * useful : negligible ? useful : 0, SUPPORTED * (1 + term->rank)) - support;
}

// Of two terms that could stand in for each other, each seems needless. So of those that do much, one goes at a time.
static bool drop_some(const Search *search) {
    Proposal *proposal = search->proposal;
    const size_t before = proposal->dropped_count;
    size_t worst = MAX_TERMS;
    double most = 0;
    for (size_t t = 0; t < search->model->term_count; t++) {
        const Term *term = &search->model->terms[t];
        if (!is_on_trial(search, t) || term->kind == TERM_SOURCES)
            continue;
        const double resolution = term_resolution(search, term);
        const double lack = resolution < 0.3                                          ? INFINITY
                            : resolution > PLAINLY_NEEDED && term->kind == TERM_WAVES ? 0
                                                                                      : shortfall(search, term);
        if (lack > SUPPORTED / 2 && resolution < 3 &&
            (resolution < 0.3 || term_effect(search, term) < 4 * SUPPORTED * search->model->temper)) {
            proposal->dropped[t] = true;
            proposal->dropped_count++;
            continue;
        }
        worst = lack > most ? t : worst;
        most = fmax(most, lack);
    }
    if (worst < MAX_TERMS) {
        proposal->dropped[worst] = true;
        proposal->dropped_count++;
    }
    return proposal->dropped_count > before;
}

// The resolution of the last third of each run, and of the functions of time, over what the edge of a basis that is
// just fine enough would have.
static void measure_strain(const Search *search, Term *term) {
    const Space *space = &search->model->space;
    const size_t length = term_operations(term)->length(space, term), count = term_weights(space, term);
    double in_space = 0, in_time = 0;
    for (size_t i = 0; i < count; i++) {
        const double resolution = search->proposal->posterior->resolution[term->first + i];
        in_space += 3 * (i % length) >= 2 * length ? resolution : 0;
        in_time += 3 * i >= 2 * count ? resolution : 0;
    }
    term->strain = in_space / (1 + EDGE_RESOLUTION * (double)count / 3);
    term->time_strain = in_time / (1 + EDGE_RESOLUTION * (double)count / 3);
}

static void hear(const Search *search) {
    solve(search);
    optimise_priors(search, MOST_ROUNDS);
    while (search->options.prune && drop_some(search)) {
        solve(search);
        optimise_priors(search, 3);
    }
}

static bool any_left(const Search *search) {
    for (size_t t = 0; t < search->model->term_count; t++)
        if (is_on_trial(search, t))
            return true;
    return false;
}

// An unusual term must explain what the plainer ones could not. Otherwise chance would choose between look-alikes, such
// as a stirred field and a swirl between pairs.
static void hear_all(Search *search) {
    hear(search);
    while (search->rank++ < LAST_RANK) {
        search->settled = true;
        if (any_left(search))
            hear(search);
        const bool admitted = any_left(search);
        search->settled = false;
        if (admitted)
            hear(search);
    }
    for (size_t t = 0; t < search->model->term_count; t++)
        if (!search->proposal->dropped[t])
            search->model->terms[t].rank = 0;
}

static bool find_priors(Search *search, Isa isa, Arena *arena) {
    const ForceModel *model = search->model;
    search->priors = ARENA_NEW(arena, WeightPrior, model->weight_count);
    search->pinned = ARENA_NEW(arena, bool, model->weight_count);
    for (size_t i = 0; !arena->failed && i < WEIGHT_UNKNOWNS + model->unknown_count; i++)
        search->priors[i].free = true;
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++) {
        if (term_is_formula(term))
            continue;
        const TermView view = {&model->space, term,
                               term_operations(term)->declare(&model->space, term, NULL, isa, arena)};
        if (!arena->failed)
            term_priors(&view, search->priors + term->first);
    }
    return !arena->failed;
}

// A sketch of m rows is too flat in some of d directions, where a whole step would overshoot. With ρ = d / m, the best
// share of it is (1 - ρ)² / (1 + ρ) (Lacotte and Pilanci, 2020). Weights that make up for a dropped term go all the
// way.
static void shorten_sketched_step(const Search *search) {
    Posterior *posterior = search->proposal->posterior;
    const ForceModel *model = search->model;
    for (size_t t = 0; t < model->term_count; t++)
        if (search->proposal->dropped[t] && !force_model_is_idle(model, &model->terms[t]))
            return;
    const double ratio = posterior->resolved / search->equations->sketch_rows;
    for (size_t i = NOISE_WEIGHTS; i < posterior->count; i++)
        posterior->step[i] *= square(1 - ratio) / (1 + ratio);
}

// The evidence lets a pair law die away as soon as it is lost in the noise. Its errors must allow for a longer tail.
static void widen_tails(const Search *search) {
    const ForceModel *model = search->model;
    double *variance = search->proposal->posterior->variance;
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        for (size_t i = term->first + 1, end = term_end(model, term); term->kind == TERM_PAIR_CURVE && i < end; i++) {
            const double further =
                search->priors[i].decay[DECAY_LOG_DISTANCE] - search->priors[i - 1].decay[DECAY_LOG_DISTANCE];
            if (further >= 0)
                variance[i] = fmax(variance[i], variance[i - 1] * exp(-2 * TAIL_POWER * further));
        }
}

bool propose(Proposal *proposal, ForceModel *model, const Workbench *bench, const NormalEquations *equations,
             ProposalOptions options, Arena *arena) {
    *proposal = (Proposal){.posterior = posterior_create(model->weight_count, arena)};
    Search search = {
        .model = model, .formulas = bench->formulas, .equations = equations, .options = options, .proposal = proposal};
    if (!proposal->posterior || !find_priors(&search, bench->isa, arena))
        return false;
    proposal->posterior->temper = model->temper;
    release_pins(&search);
    hear_all(&search);
    while (pin_strays(&search))
        solve(&search);
    for (size_t t = 0; t < model->term_count; t++)
        measure_strain(&search, &model->terms[t]);
    if (equations->sketch_rows > 0)
        shorten_sketched_step(&search);
    if (options.complete) {
        release_pins(&search);
        widen_tails(&search);
        posterior_solve(proposal->posterior, equations, true);
    }
    return true;
}

void proposal_apply(const Proposal *proposal, double share, ForceModel *model) {
    for (size_t i = 0; i < model->weight_count; i++)
        model->weights[i] += share * proposal->posterior->step[i];
    for (size_t t = model->term_count; t-- > 0;)
        if (proposal->dropped[t] && (share == 1 || force_model_is_idle(model, &model->terms[t])))
            force_model_remove_term(model, t);
}

void proposal_withdraw(const Proposal *proposal, const ForceModel *model, ForceModel *out) {
    *out = *model;
    for (size_t t = out->term_count; t-- > 0;)
        if (proposal->dropped[t] && force_model_is_idle(out, &out->terms[t]))
            force_model_remove_term(out, t);
}
