// Point sources are placed one at a time where they
// best explain what is left (matching pursuit), and the whole then has to beat the smooth field by its evidence.
#include <string.h>

#include "core/aether/inference/regression.h"
#include "core/aether/inference/search.h"
#include "core/aether/terms/sources.h"
#include "core/base/numbers.h"

enum { TARGETS = 2500, SEEDS = 10, SCORED_TARGETS = 600, MOST_MISSES = 5, FIRST_SOURCES = 3 };
enum { FEW_SOURCES = 2 };
static const double LOUDEST_NOISE = 0.7;            // of the force: sources are not sought in louder noise
static const double DISTANCES[] = {0.03, 0.1, 0.3}; // from a seed to a trial source
static const double CORE_SHARE = 0.3;               // of that distance
static const double LEAST_GAIN = 0.01;              // of the loss, for one more source
static const double FINEST_MISFIT = 0.003, ROUGHEST_MISFIT = 0.1; // shares of the force
static const double WORTH_A_TRY = 3; // the loss at which a few sources are within about a third of a smooth field
static const double PROMISING = 0.9; // of the smooth field's loss: sources that do no better are not tried

typedef struct {
    Regression regression;
    ForceModel sources; // with that one term alone
    double (*misfits)[AXES];
    double loss, smooth_loss;
    Random random;
} Pursuit;

static bool is_of_place(const Term *term) {
    return !term_is_pair(term) && !term_depends_on_velocity(term) && term->harmonics == 0;
}

static void remove_terms_of_place(ForceModel *model) {
    for (size_t t = model->term_count; t-- > 0;)
        if (is_of_place(&model->terms[t]))
            force_model_remove_term(model, t);
}

// The field of place that a row shows, as the scene's centre sees it. False if the row hardly feels the field.
static bool find_target(Evaluator *placed, const Residual *row, const double *scene, Target *target, double *misfit) {
    const double factor = row->body.response * (1 + scene[SCENE_GAIN]);
    if (row->information == 0 || fabs(factor) < 0.3)
        return false;
    *target = (Target){.bodies = {row->body}};
    target->bodies->response = 1;
    for (int a = 0; a < AXES; a++)
        target->bodies->position[a] -= scene[SCENE_CENTRE + a];
    evaluator_isolated(placed, PART_FIELD, target->bodies, target->force);
    for (int a = 0; a < AXES; a++)
        target->force[a] += misfit[a] = row->force[a] / factor;
    return true;
}

// A source in a place seldom visited spoils few rows, so those that jump where pairs are not to blame come first.
static bool is_suspect(const Residual *row) {
    return row->jumped && dot(row->field, row->field) > dot(row->pair, row->pair);
}

static size_t choose_targets(Evaluator *placed, const Search *search, const Segments *sample,
                             const Residuals *residuals, Target *targets, double (*misfits)[AXES]) {
    size_t rows[2] = {0}, seen[2] = {0}, count = 0;
    for (size_t at = 0; at < residuals->count; at++)
        rows[is_suspect(&residuals->items[at])]++;
    const size_t suspects = MIN(rows[1], TARGETS / 4), wanted[2] = {MIN(rows[0], TARGETS - suspects), suspects};
    for (size_t s = 0, at = 0, end = 0; s < sample->count; s++) {
        const SceneFactors *factors = sample->items[s].factors;
        for (end += segment_rows(search->bench.tracks, &sample->items[s]); at < end; at++) {
            const Residual *row = &residuals->items[at];
            const bool kind = is_suspect(row);
            if (seen[kind]++ * wanted[kind] % MAX(rows[kind], 1) < wanted[kind])
                count += find_target(placed, row, factors ? factors->field : (double[SCENE_WEIGHTS]){0},
                                     &targets[count], misfits[count]);
        }
    }
    return count;
}

static size_t find_targets(Search *search, const ForceModel *model, const Segments *sample, Target *targets,
                           double (*misfits)[AXES], Arena *arena) {
    Residuals residuals = {0};
    ForceModel *placed = arena_copy(arena, model, 1, sizeof *model);
    for (size_t t = model->term_count; placed && t-- > 0;)
        if (!is_of_place(&placed->terms[t]))
            force_model_remove_term(placed, t);
    Evaluator *evaluator = placed ? evaluator_create(placed, search->bench.formulas, search->bench.isa, arena) : NULL;
    search->bench.failed |= !evaluator;
    pass_run(&search->bench, model, sample, (PassOutputs){.residuals = &residuals});
    const size_t count =
        search->bench.failed ? 0 : choose_targets(evaluator, search, sample, &residuals, targets, misfits);
    buffer_free(&residuals.memory);
    return count;
}

// A misfit is large beside a few times the median one, in proportion to the force there and the typical one. Returns
// the loss.
static double scale_targets(Target *targets, size_t count, double (*misfits)[AXES], double *sizes) {
    for (size_t i = 0; i < count; i++)
        sizes[i] = dot(targets[i].force, targets[i].force);
    const double typical = quantile(sizes, count, 0.5);
    for (size_t i = 0; i < count; i++) {
        targets[i].scale = sqrt(typical + dot(targets[i].force, targets[i].force)) + 1e-300;
        sizes[i] = sqrt(dot(misfits[i], misfits[i])) / targets[i].scale;
    }
    const double median = quantile(sizes, count, 0.5), share = CLAMP(5 * median, FINEST_MISFIT, ROUGHEST_MISFIT);
    double loss = 0;
    for (size_t i = 0; i < count; i++) {
        targets[i].scale *= share;
        loss += target_loss(&targets[i], misfits[i]) / (double)count;
    }
    return loss;
}

static double class_factor(const Pursuit *pursuit, Coupling coupling, const Target *target) {
    return coupling == COUPLING_CONTRAST ? pursuit->sources.space.contrast[target->bodies->class_index] : 1;
}

// The loss with this one source added, to first order in each misfit's weight.
static double gain_of(const Pursuit *pursuit, Coupling coupling, const double *source) {
    const Regression *regression = &pursuit->regression;
    const double core = exp(2 * source[SOURCE_CORE]);
    double product = 1, gain = 0;
    for (size_t i = 0; i < regression->count; i += divide_up(regression->count, SCORED_TARGETS)) {
        const Target *target = &regression->targets[i];
        double offset[AXES], left[AXES];
        for (int a = 0; a < AXES; a++)
            offset[a] = target->bodies->position[a] - source[SOURCE_PLACE + a];
        const double squared = dot(offset, offset) + core, scale = square(target->scale);
        const double pull =
            class_factor(pursuit, coupling, target) * source[SOURCE_STRENGTH] / (squared * sqrt(squared));
        for (int a = 0; a < AXES; a++)
            left[a] = pursuit->misfits[i][a] - pull * offset[a];
        product *= (scale + dot(pursuit->misfits[i], pursuit->misfits[i])) / (scale + dot(left, left));
        if (product > 1e50 || product < 1e-50) {
            gain += log(product);
            product = 1;
        }
    }
    return gain + log(product);
}

// Of a few targets, the one with the largest loss.
static size_t draw_seed(Pursuit *pursuit) {
    size_t seed = 0;
    double most = -1;
    for (int k = 0; k < 6; k++) {
        const size_t i = random_below(&pursuit->random, pursuit->regression.count);
        const double loss = target_loss(&pursuit->regression.targets[i], pursuit->misfits[i]);
        seed = loss > most ? i : seed;
        most = fmax(most, loss);
    }
    return seed;
}

// Near a source, what is left points to or from it.
static void best_new_source(Pursuit *pursuit, Coupling coupling, double *best) {
    double most = -INFINITY;
    for (int k = 0; k < SEEDS; k++) {
        const size_t seed = draw_seed(pursuit);
        const Target *target = &pursuit->regression.targets[seed];
        const double *misfit = pursuit->misfits[seed], size = sqrt(dot(misfit, misfit)) + 1e-300;
        const double factor = class_factor(pursuit, coupling, target);
        for (size_t trial = 0; trial < 2 * COUNT_OF(DISTANCES); trial++) {
            const double distance = DISTANCES[trial / 2], sign = trial % 2 ? 1 : -1;
            double source[SOURCE_WEIGHTS] = {[SOURCE_STRENGTH] =
                                                 factor == 0 ? 0 : sign * size * square(distance) / factor,
                                             [SOURCE_CORE] = log(CORE_SHARE * distance)};
            for (int a = 0; a < AXES; a++)
                source[SOURCE_PLACE + a] = target->bodies->position[a] - sign * distance * misfit[a] / size;
            const double gain = gain_of(pursuit, coupling, source);
            if (gain > most || most == -INFINITY)
                memcpy(best, source, sizeof source);
            most = fmax(most, gain);
        }
    }
}

static int source_count(const ForceModel *sources) {
    return sources->term_count > 0 ? sources->terms->size : 0;
}

static bool try_adding(Pursuit *pursuit, Coupling coupling) {
    ForceModel trial = pursuit->sources;
    const int count = source_count(&trial);
    const Term *term =
        force_model_set_term(&trial, &(Term){.kind = TERM_SOURCES, .size = count + 1, .coupling = coupling});
    if (!term)
        return false;
    best_new_source(pursuit, coupling, trial.weights + term->first + count * SOURCE_WEIGHTS);
    const bool better = force_regression(&pursuit->regression, &trial, 3, NULL) < (1 - LEAST_GAIN) * pursuit->loss;
    if (better) {
        pursuit->sources = trial;
        pursuit->loss = force_regression(&pursuit->regression, &pursuit->sources, 0, pursuit->misfits);
    }
    return better;
}

// Removes each source that the others, refitted, can do without.
static void thin_out(Pursuit *pursuit) {
    for (int s = source_count(&pursuit->sources) - 1; s >= 0 && source_count(&pursuit->sources) > 1; s--) {
        ForceModel trial = pursuit->sources;
        Term term = trial.terms[0];
        double *weights = trial.weights + term.first;
        memmove(weights + s * SOURCE_WEIGHTS, weights + --term.size * SOURCE_WEIGHTS, SOURCE_WEIGHTS * sizeof *weights);
        force_model_set_term(&trial, &term);
        const double enough = (1 + LEAST_GAIN) * pursuit->loss;
        if (force_regression(&pursuit->regression, &trial, 0, NULL) > 3 * enough)
            continue;
        const double loss = force_regression(&pursuit->regression, &trial, 2, NULL);
        if (loss < enough) {
            pursuit->sources = trial;
            pursuit->loss = loss;
        }
    }
}

static void add_sources(Pursuit *pursuit, Coupling coupling, int most) {
    pursuit->loss = force_regression(&pursuit->regression, &pursuit->sources, 0, pursuit->misfits);
    for (int misses = 0; misses < MOST_MISSES && source_count(&pursuit->sources) < most && isfinite(pursuit->loss);)
        misses = try_adding(pursuit, coupling) ? 0 : misses + 1;
}

// Whether sources act on all classes alike or as on charges, which the first few show.
static Coupling choose_coupling(const Pursuit *pursuit) {
    if (pursuit->sources.term_count > 0 || !space_has_contrast(&pursuit->sources.space))
        return pursuit->sources.term_count > 0 ? pursuit->sources.terms->coupling : COUPLING_SHARED;
    Pursuit shared = *pursuit, contrasted = *pursuit;
    add_sources(&shared, COUPLING_SHARED, FIRST_SOURCES);
    add_sources(&contrasted, COUPLING_CONTRAST, FIRST_SOURCES);
    return contrasted.loss < shared.loss ? COUPLING_CONTRAST : COUPLING_SHARED;
}

static void pursue(Pursuit *pursuit, int most) {
    add_sources(pursuit, choose_coupling(pursuit), most);
    pursuit->loss = force_regression(&pursuit->regression, &pursuit->sources, 10, NULL);
    thin_out(pursuit);
}

static void copy_sources(const ForceModel *from, ForceModel *to) {
    for (const Term *term = from->terms; term < from->terms + from->term_count; term++) {
        const Term *copy = term->kind == TERM_SOURCES ? force_model_set_term(to, term) : NULL;
        if (copy)
            memcpy(to->weights + copy->first, from->weights + term->first,
                   term_weights(&from->space, term) * sizeof(double));
    }
}

// Sets `trial` to the model with sources for its field of place. Returns whether they promise to do better.
static bool propose_sources(Search *search, const ForceModel *model, const Segments *sample, int round, int most,
                            ForceModel *trial) {
    Arena arena = {0};
    Pursuit *pursuit = ARENA_NEW(&arena, Pursuit, 1);
    Target *targets = ARENA_NEW(&arena, Target, TARGETS);
    double(*misfits)[AXES] = arena_alloc(&arena, TARGETS, sizeof *misfits), *sizes = ARENA_NEW(&arena, double, TARGETS);
    const size_t count =
        (search->bench.failed |= arena.failed) ? 0 : find_targets(search, model, sample, targets, misfits, &arena);
    bool promising = false;
    if (count > SCORED_TARGETS / 2) {
        *pursuit = (Pursuit){.regression = {&search->bench, targets, count},
                             .misfits = misfits,
                             .smooth_loss = scale_targets(targets, count, misfits, sizes),
                             .random = random_seeded(search->seed, (uint64_t)round + model->weight_count)};
        // Under noise, the smooth field is a better guide than the rows.
        for (size_t i = 0; most == FEW_SOURCES && i < count * AXES; i++)
            targets[i / AXES].force[i % AXES] -= misfits[i / AXES][i % AXES];
        force_model_init(&pursuit->sources, &model->space, 0);
        copy_sources(model, &pursuit->sources);
        pursue(pursuit, most);
        promising = pursuit->sources.term_count > 0 &&
                    pursuit->loss < (most == FEW_SOURCES ? WORTH_A_TRY : PROMISING * pursuit->smooth_loss);
        *trial = *model;
        remove_terms_of_place(trial);
        copy_sources(&pursuit->sources, trial);
        if (!trial->limited)
            search_offer_pairs(search, trial);
    }
    arena_free(&arena);
    return promising;
}

// Sources show as rare, large misfits.
bool search_may_have_sources(const Search *search, const ForceModel *model) {
    return search->menu.field && model->space.dims > 1 && (force_model_misses_extremes(model) || model->limited) &&
           force_model_noise(model) < LOUDEST_NOISE * model->space.force;
}

void search_sources(Search *search, Candidate *best, const Segments *sample, int rounds) {
    ForceModel trial;
    for (int round = 0; round < rounds && (best->model.limited || !force_model_is_fine(&best->model)) &&
                        propose_sources(search, &best->model, sample, round, MAX_SOURCES, &trial);
         round++) {
        if (!search_try(search, best, &trial, sample, CLEAR_GAIN))
            break;
    }
}

// Noise hides the rare misfits. Many sources could then imitate any field, so only a few may take its place.
void search_few_sources(Search *search, Candidate *best, const Segments *sample) {
    ForceModel trial;
    if (propose_sources(search, &best->model, sample, 0, FEW_SOURCES, &trial))
        search_try(search, best, &trial, sample, CLEAR_GAIN);
}
