#include "core/aether/inference/search.h"

#include "core/aether/inference/patterns.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

const Descent EXPLORING = {.most_steps = 10, .close = 15, .prune = true};

enum { FIRST_ROUNDS = 3 };
static const double WORTHWHILE = 8; // nats that a round must gain for another to follow
// Heavy drag imitates overdamped motion, so inertia must win by this many nats, and this many more a row.
static const double CLEAR_WIN = 10, CLEAR_WIN_PER_ROW = 0.01;
// A flow is exact under either dynamics. It is overdamped when many tracks have, to this share, the velocity of their place.
static const double FLOW_MISFIT = 0.1, FLOW_TRACKS = 12, PROMISING_MISFIT = 0.7;
static const double UNRESOLVED = 0.003; // of the field: a larger pattern in the residuals calls for finer waves
static const double REACH_GROWTH = 1.7, MOST_EDGES = 3e6;

void search_blank_model(const Search *search, int order, ForceModel *model) {
    Space space = search->scales.space;
    space.order = order;
    space.force = order == 2 ? search->scales.bend : search->scales.step;
    force_model_init(model, &space, search->bench.formulas ? search->bench.formulas->unknown_count : 0);
    model->uses_velocities = order == 2 && search->scales.velocities_inform;
    noise_reset(model);
}

// Takes the trial in place of the model unless it is worse. Returns what that gained.
static double adopt(ForceModel *model, Merit *merit, const ForceModel *trial, Merit trial_merit) {
    const double gain = merit_over(trial_merit, *merit);
    if (gain > -WORTHWHILE) {
        *model = *trial;
        *merit = trial_merit;
    }
    return gain;
}

Merit search_offer(Search *search, ForceModel *model, const Segments *sample) {
    candidates_offer(model, &search->menu);
    return descend(&search->bench, model, sample, EXPLORING, NULL);
}

static bool lacks_detail(Search *search, const ForceModel *model, const Segments *sample) {
    Residuals residuals = {0};
    pass_run(&search->bench, model, sample, (PassOutputs){.residuals = &residuals});
    const double shown = patterns_in_place(&search->bench, model, &residuals);
    buffer_free(&residuals.memory);
    return shown > UNRESOLVED * model->space.force;
}

Merit search_grow(Search *search, ForceModel *model, const Segments *sample, Merit merit, int rounds) {
    bool probed = !search->menu.field;
    for (int round = 0; round < rounds && !search->bench.failed; round++) {
        ForceModel trial = *model;
        bool finer = candidates_refine(&trial);
        if (!finer && !probed) {
            probed = true;
            finer = lacks_detail(search, model, sample) && candidates_refine_waves(&trial, 2);
        }
        if (!finer && (round > 0 || force_model_noise(model) > model->space.force))
            break;
        const Merit trial_merit = search_offer(search, &trial, sample);
        if (adopt(model, &merit, &trial, trial_merit) < WORTHWHILE + 0.002 * merit.rows / merit.temper)
            break;
    }
    return merit;
}

// The log-likelihood of the positions from each track's third on, less the model's complexity.
static double comparable_evidence(Search *search, const ForceModel *model, Merit merit, const Segments *sample,
                                  double *rows) {
    const Likelihood likelihood = pass_run(&search->bench, model, sample, (PassOutputs){.from_third = true});
    *rows = likelihood.rows;
    return likelihood_log(&likelihood, model->space.dims, NULL) - merit.complexity;
}

static double step_misfit(const ForceModel *overdamped) {
    return force_model_noise(overdamped) / overdamped->space.force;
}

static bool inertia_wins(Search *search, const ForceModel models[2], const Merit merits[2], const Segments *sample) {
    const double tracks = (double)search->all.rows / search->scales.track_frames;
    if (step_misfit(&models[0]) < FLOW_MISFIT && tracks >= FLOW_TRACKS && sample->rows > 0)
        return false;
    if (models[1].uses_velocities)
        return true;
    double rows;
    const double lead = comparable_evidence(search, &models[1], merits[1], sample, &rows) -
                        comparable_evidence(search, &models[0], merits[0], sample, &rows);
    return lead > CLEAR_WIN + CLEAR_WIN_PER_ROW * rows;
}

// What is done for each dynamics does not depend on the other, so naming the one that was chosen gives the same model.
Merit search_dynamics(Search *search, DynamicsKind dynamics, const Segments *sample, ForceModel *model) {
    ForceModel models[2];
    Merit merits[2] = {0};
    bool alive[2] = {dynamics != DYNAMICS_INERTIAL, dynamics != DYNAMICS_OVERDAMPED};
    for (int k = 0; k < 2; k++) {
        search_blank_model(search, k + 1, &models[k]);
        if (alive[k])
            merits[k] = search_offer(search, &models[k], sample);
    }
    if (alive[0] && alive[1]) {
        alive[1] = inertia_wins(search, models, merits, sample);
        alive[0] = !alive[1] || step_misfit(&models[0]) < PROMISING_MISFIT;
    }
    for (int k = 0; k < 2; k++)
        if (alive[k])
            merits[k] = search_grow(search, &models[k], sample, merits[k], FIRST_ROUNDS);
    const bool inertial = alive[1] && (!alive[0] || inertia_wins(search, models, merits, sample));
    *model = models[inertial];
    return merits[inertial];
}

bool search_reach(Search *search, ForceModel *model, const Segments *sample, Merit *merit) {
    const Space *space = &model->space;
    while (force_model_has_part(model, true) && force_model_reach(model) < space->diameter) {
        const double reach = fmin(REACH_GROWTH * force_model_reach(model), space->diameter);
        if (search->menu.crowd * neighbours_within(space, &search->menu, force_model_reach(model)) > MOST_EDGES)
            return true;
        ForceModel trial = *model;
        for (size_t t = 0; t < trial.term_count; t++)
            trial.terms[t].reach = term_is_pair(&trial.terms[t]) ? reach : 0;
        const Merit trial_merit = descend(&search->bench, &trial, sample, EXPLORING, NULL);
        if (!(merit_over(trial_merit, *merit) > 2))
            return false;
        *model = trial;
        *merit = trial_merit;
    }
    return false;
}
