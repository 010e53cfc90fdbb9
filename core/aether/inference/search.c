#include "core/aether/inference/search.h"

#include "core/aether/inference/flow.h"
#include "core/aether/inference/population.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

const Descent EXPLORING = {.most_steps = 10, .close = 15, .prune = true};

enum { FIRST_STEPS = 3, FLOW_ROUNDS = 3, ROWS_PER_WEIGHT = 6 };
static const double WORTHWHILE = 0.005; // nats a row that a round must gain for another to follow
// Heavy drag imitates overdamped motion, so inertia must win clearly, and by this many nats a row.
static const double CLEAR_WIN_PER_ROW = 0.01;
// A flow is exact under either dynamics. It is overdamped when many tracks have, to this share, the velocity of their
// place.
static const double FLOW_MISFIT = 0.1, FLOW_TRACKS = 12, FLOW_JUMPS = 0.08, PROMISING_MISFIT = 0.45,
                    POSSIBLE_MISFIT = 0.7;
static const double EVIDENT_FLOW = 0.08; // the same without a model, which cannot tell the flow's detail from misfit
static const double SMOOTH = 0.8;        // the change of a step over the step, which is 1.4 for a random walk
static const double EXPLAINED = 0.25;    // the misfit under inertia, which is over 0.5 for a random walk
static const double UNRESOLVED = 0.003;  // of the field: a larger pattern in the residuals calls for finer waves
static const double FAINT = 0.15; // of the force: the random sum of all the neighbours, were they as faint as the last
static const double REACH_GROWTH = 1.7, MOST_EDGES = 3e6, NOTHING = 1e-3, MISFIT_SHARE = 0.1, REACH_MARGIN = 1.15,
                    FEW_NEIGHBOURS = 12, WORTH_SHORTENING = 0.7;

void search_blank_model(const Search *search, int order, ForceModel *model) {
    Space space = search->scales.space;
    space.order = order;
    space.force = order == 2 ? search->scales.bend : search->scales.step;
    force_model_init(model, &space, search->bench.formulas ? search->bench.formulas->unknown_count : 0);
    model->uses_velocities = order == 2 && search->scales.velocities_inform;
    noise_reset(model);
}

bool search_try(Search *search, Candidate *best, ForceModel *trial, const Segments *sample, double margin) {
    Arena arena = {0};
    const SavedFactors *saved =
        force_model_has_factors(&best->model) ? population_save(&search->bench, sample, &arena) : NULL;
    const Merit merit = descend(&search->bench, trial, sample, EXPLORING, NULL);
    const bool better = merit_over(merit, best->merit) > margin;
    if (better)
        *best = (Candidate){.model = *trial, .merit = merit};
    else if (saved)
        population_restore(saved, sample);
    arena_free(&arena);
    return better;
}

Merit search_offer(Search *search, ForceModel *model, const Segments *sample) {
    candidates_offer(model, &search->menu);
    return descend(&search->bench, model, sample, EXPLORING, NULL);
}

void search_offer_pairs(const Search *search, ForceModel *model) {
    Menu menu = search->menu;
    menu.field = false;
    menu.plain = true;
    for (size_t t = model->term_count; t-- > 0;)
        if (term_is_pair(&model->terms[t]) && model->terms[t].variant != PAIR_RADIAL)
            force_model_remove_term(model, t);
    candidates_offer(model, &menu);
}

static bool lacks_detail(Search *search, const ForceModel *model, const Segments *sample) {
    const double shown = patterns_in(&search->bench, model, sample, 1 << PATTERN_PLACE).size[PATTERN_PLACE];
    return shown > UNRESOLVED * model->space.force;
}

void search_grow(Search *search, Candidate *best, const Segments *sample, int rounds) {
    bool probed = !search->menu.field;
    for (int round = 0; round < rounds && !search->bench.failed; round++) {
        const Merit before = best->merit;
        ForceModel trial = best->model;
        if (force_model_is_fine(&trial) || (round > 0 && trial.weight_count * ROWS_PER_WEIGHT > sample->rows))
            break;
        bool finer = candidates_refine(&trial);
        if (!finer && !probed) {
            probed = true;
            finer = lacks_detail(search, &best->model, sample) && candidates_refine_waves(&trial, 2);
        }
        if (!finer && before.converged && (round > 0 || force_model_is_noisy(&trial)))
            break;
        candidates_offer(&trial, &search->menu);
        search_try(search, best, &trial, sample, 0);
        if (merit_over(best->merit, before) < CLEAR_GAIN + WORTHWHILE * before.rows / before.temper)
            break;
    }
}

// The log-likelihood of the positions from each track's third on, less the model's complexity.
static double comparable_evidence(Search *search, const Candidate *one, const Segments *sample, double *rows) {
    const Likelihood likelihood = pass_run(&search->bench, &one->model, sample, (PassOutputs){.from_third = true});
    *rows = likelihood.rows;
    return likelihood_best(&likelihood, one->model.space.dims).log_likelihood - one->merit.complexity;
}

static bool has_many_tracks(const Search *search) {
    return (double)search->all.rows >= FLOW_TRACKS * search->scales.track_frames;
}

static bool may_be_flow(const Search *search, const ForceModel *overdamped, double misfit) {
    return force_model_noise(overdamped) < misfit * overdamped->space.force && overdamped->jumps < FLOW_JUMPS &&
           has_many_tracks(search);
}

static bool inertia_wins(Search *search, const Candidate *overdamped, const Candidate *inertial,
                         const Segments *sample) {
    if (may_be_flow(search, &overdamped->model, FLOW_MISFIT))
        return false;
    if (inertial->model.uses_velocities)
        return true;
    double rows;
    const double lead =
        comparable_evidence(search, inertial, sample, &rows) - comparable_evidence(search, overdamped, sample, &rows);
    return lead > CLEAR_GAIN + CLEAR_WIN_PER_ROW * rows;
}

// Tracks that are smooth, or that inertia explains, are overdamped only in a flow, which one step on a few of them
// shows.
static bool may_be_overdamped(Search *search, const ForceModel *inertial, const Segments *sample) {
    const TrackScales *scales = &search->scales;
    if (!scales->velocities_inform && scales->bend > SMOOTH * scales->step &&
        force_model_noise(inertial) > EXPLAINED * inertial->space.force)
        return true;
    ForceModel model;
    Menu menu = search->menu;
    menu.plain = true;
    const Segments few = segments_sample(sample, search->bench.tracks, sample->rows / 4);
    search_blank_model(search, 1, &model);
    const Merit blank = descend(&search->bench, &model, &few, (Descent){.most_steps = 1}, NULL);
    candidates_offer(&model, &menu);
    const Merit fitted = descend(&search->bench, &model, &few, (Descent){.most_steps = 1, .prune = true}, NULL);
    const double gain =
        (fitted.log_likelihood - fitted.complexity - blank.log_likelihood) / (fitted.rows * model.space.dims);
    return !(exp(-gain) > POSSIBLE_MISFIT);
}

// What the tracks show without a model, or DYNAMICS_AUTO. A flow may be too fine for any first fit to follow.
static DynamicsKind evident_dynamics(Search *search) {
    const TrackScales *scales = &search->scales;
    const bool smooth = scales->velocities_inform || scales->bend < SMOOTH * scales->step;
    const double misfit = smooth && has_many_tracks(search) ? flow_misfit(&search->bench, &search->all) : 1;
    if (misfit < EVIDENT_FLOW)
        return DYNAMICS_OVERDAMPED;
    return scales->velocities_inform && misfit > POSSIBLE_MISFIT && !search->menu.varying ? DYNAMICS_INERTIAL
                                                                                          : DYNAMICS_AUTO;
}

static void fit_plainly(Search *search, int order, const Segments *sample, Candidate *one) {
    const Descent brief = {.most_steps = FIRST_STEPS, .close = EXPLORING.close, .prune = true};
    Menu plain = search->menu;
    plain.plain = true;
    search_blank_model(search, order, &one->model);
    candidates_offer(&one->model, &plain);
    one->merit = descend(&search->bench, &one->model, sample, brief, NULL);
}

// What is done for one dynamics does not depend on the other, so naming the one that was chosen gives the same model.
void search_dynamics(Search *search, DynamicsKind dynamics, const Segments *sample, Candidate *best) {
    dynamics = dynamics == DYNAMICS_AUTO ? evident_dynamics(search) : dynamics;
    fit_plainly(search, dynamics == DYNAMICS_OVERDAMPED ? 1 : 2, sample, best);
    if (dynamics != DYNAMICS_AUTO || !may_be_overdamped(search, &best->model, sample))
        return;
    Candidate overdamped;
    fit_plainly(search, 1, sample, &overdamped);
    if (!inertia_wins(search, &overdamped, best, sample)) {
        *best = overdamped;
        return;
    }
    // A flow may need a finer field before it can show that it is one.
    if (!may_be_flow(search, &overdamped.model, PROMISING_MISFIT))
        return;
    Candidate finer = overdamped;
    search_grow(search, &finer, sample, FLOW_ROUNDS);
    if (!inertia_wins(search, &finer, best, sample))
        *best = overdamped;
}

// The random sum of the pulls of all the neighbours within a distance, were they as faint as those at it.
static double pull_at(const Search *search, Evaluator *evaluator, double distance) {
    const Space *space = &evaluator->model->space;
    double most = 0;
    for (int receiver = 0; receiver < space->class_count; receiver++)
        for (int sender = 0; sender < space->class_count; sender++)
            most = fmax(most, evaluator_squared_pull(evaluator, PART_PAIRS, receiver, sender, distance));
    return sqrt(most * fmax(neighbours_within(space, &search->menu, distance), 1)) / space->force;
}

// The distance beyond which that stays below a share of the typical force.
static double faint_beyond(Search *search, const ForceModel *model, double share) {
    Arena arena = {0};
    Evaluator *evaluator = evaluator_create(model, search->bench.formulas, search->bench.isa, &arena);
    double distance = force_model_reach(model);
    search->bench.failed |= !evaluator;
    while (evaluator && distance > model->space.closest && pull_at(search, evaluator, 0.95 * distance) < share)
        distance *= 0.95;
    arena_free(&arena);
    return distance;
}

static void set_reach(ForceModel *model, double reach) {
    for (Term *term = model->terms; term < model->terms + model->term_count; term++)
        term->reach = term_is_pair(term) ? reach : 0;
}

void search_shorten_reach(Search *search, ForceModel *model) {
    const double reach = force_model_reach(model);
    if (neighbours_within(&model->space, &search->menu, reach) < FEW_NEIGHBOURS)
        return;
    const double misfit = space_has_hard_cores(&model->space) ? MISFIT_SHARE * force_model_own_error(model) : 0;
    const double enough = REACH_MARGIN * faint_beyond(search, model, fmax(NOTHING, misfit));
    if (enough < WORTH_SHORTENING * reach)
        set_reach(model, enough);
}

void search_sharpen(Search *search, Candidate *best, const Segments *sample) {
    for (ForceModel trial = best->model; candidates_sharpen(&trial); trial = best->model) {
        search_shorten_reach(search, &trial);
        if (!search_try(search, best, &trial, sample, CLEAR_GAIN))
            return;
    }
}

// In a fluid, each further shell of neighbours costs much, so a law that has died away is not followed.
static bool has_died_away(Search *search, const ForceModel *model) {
    return model->space.packed && faint_beyond(search, model, FAINT) < force_model_reach(model);
}

bool search_reach(Search *search, Candidate *best, const Segments *sample) {
    const Space *space = &best->model.space;
    if (force_model_is_fine(&best->model) || has_died_away(search, &best->model))
        return false;
    for (double reach; (reach = force_model_reach(&best->model)) > 0 && reach < space->diameter;) {
        if (search->menu.crowd * neighbours_within(space, &search->menu, reach) > MOST_EDGES)
            return true;
        ForceModel trial = best->model;
        set_reach(&trial, fmin(REACH_GROWTH * reach, space->diameter));
        if (!search_try(search, best, &trial, sample,
                        2 + (force_model_is_exact(&trial) ? 0.1 * best->merit.rows / best->merit.temper : 0)))
            break;
    }
    return false;
}
