// A run fits the forces, then the blend and the kernel regression in one step, and then trains the graph network.
#include <stdlib.h>
#include <string.h>

#include "core/aether/forecast/physical.h"
#include "core/base/numbers.h"

// How many positions the forces observe and forecast to make cases. A pilot shows whether more would be of use.
enum { VALIDATION_POSITIONS = 30000, PILOT_POSITIONS = 20000, TRAINING_POSITIONS = 200000, PILOT_CENTRES = 800 };
#define WORTHWHILE_GAIN 0.02   // where the pilot gains less than this share, the forces leave only noise
#define LEAST_GAIN 0.005       // a part of the correction that gains less is left out
#define FORCES_TIME_SHARE 0.85 // of a time limit, the most that the forces take
#define MOST_SPREAD 10.0

// The graph network's defaults.
enum {
    HIDDEN = 32,
    LAYERS = 2,
    NEIGHBOURS = 8,
    BATCH_SUBJECTS = 160,
    LEAST_STEPS = 200,
    MOST_STEPS = 2000,
    DECAY_EPOCHS = 75
};
#define LEARNING_RATE 5e-3
#define WEIGHT_DECAY 0.1
#define DECAY_FACTOR 0.9
#define STEPS_PER_ROOT_SAMPLE 12.0
#define RUN_CYCLES 3e9 // that a default run keeps within, down to LEAST_STEPS
#define BETA2 0.99

enum { VALIDATIONS = 10, SHARE_STEPS = 8, WEIGHTS_STREAM = 0 };

typedef struct {
    Trainer base;
    ForceFit *fit;
    int threads;
    bool default_length;
    Arena cases_arena; // holds the rest, which is made again after a restore
    Cases training, validation;
    double *regressed, *networked, *mixed; // paths for the validation cases: the two learned parts, and the whole
    bool descending;
    Sgd sgd;
    double time_before; // the share of the time limit that was used before the descent
    NetworkTape *tapes; // [threads]
    int32_t *validation_frames;
} PhysicalTrainer;

// A short run still fits the forces whole, in fewer and longer steps.
static int64_t force_steps(const TrainSettings *train) {
    return CLAMP(train->steps - 1, 1, FORCE_FIT_STEPS);
}

static int64_t blending_step(const TrainSettings *train) {
    return MIN(force_steps(train) + 1, train->steps);
}

static double frame_cycles(const ModelSettings *settings, const Scales *scales) {
    return scales->crowd *
           graph_cycles(settings->hidden, settings->layers, fmin(settings->neighbours, scales->crowd - 1));
}

static int64_t default_steps(const AetherSettings *settings, const Scales *scales) {
    const double affordable = RUN_CYCLES / (frame_cycles(&settings->model, scales) * settings->train.batch);
    const double wanted = fmin(STEPS_PER_ROOT_SAMPLE * sqrt(scales->samples), affordable);
    return FORCE_FIT_STEPS + 1 + (settings->model.layers > 0 ? (int64_t)CLAMP(wanted, LEAST_STEPS, MOST_STEPS) : 0);
}

static void fill_sizes(AetherSettings *settings, const Scales *scales) {
    FILL_AUTO(settings->model.hidden, HIDDEN);
    FILL_AUTO(settings->model.layers, LAYERS);
    FILL_AUTO(settings->model.neighbours, NEIGHBOURS);
    FILL_AUTO(settings->train.batch, (int)CLAMP(BATCH_SUBJECTS / scales->crowd, 1, BATCH_SUBJECTS));
    FILL_AUTO(settings->train.optimizer, OPTIMIZER_MUON);
}

static void physical_fill(AetherSettings *settings, const Scales *scales, const Tracks *tracks) {
    (void)tracks;
    TrainSettings *train = &settings->train;
    fill_sizes(settings, scales);
    FILL_AUTO(train->loss, LOSS_ROBUST);
    FILL_AUTO(train->schedule, SCHEDULE_COSINE);
    FILL_AUTO(train->learning_rate, LEARNING_RATE);
    FILL_AUTO(train->weight_decay, WEIGHT_DECAY);
    FILL_AUTO(train->decay_epochs, DECAY_EPOCHS);
    FILL_AUTO(train->decay_factor, DECAY_FACTOR);
    const double epoch = scales->samples / scales->crowd / train->batch;
    FILL_AUTO(train->steps, train->epochs != AUTO ? FORCE_FIT_STEPS + 1 + (int64_t)ceil(train->epochs * epoch)
                                                  : default_steps(settings, scales));
}

// The arena may be measuring.
static void lay_out_descent(PhysicalTrainer *trainer, size_t frames, size_t largest_frame, Arena *arena) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    TrainSettings train = trainer->base.settings.train;
    train.steps -= blending_step(&train);
    trainer->sgd = sgd_create(&train, &model->base.parameters, frames,
                              frame_cycles(&model->base.settings, &model->base.scales), arena);
    trainer->sgd.optimizer.beta2 = BETA2;
    trainer->sgd.validate_every = (int64_t)divide_up((size_t)MAX(train.steps, 1), VALIDATIONS);
    trainer->tapes = ARENA_NEW(arena, NetworkTape, trainer->threads);
    const CaseShape shape = {.dims = (int)model->base.scales.dims, .steps = trainer->base.settings.horizon.predict};
    for (int member = 0; member < trainer->threads; member++) {
        const NetworkTape tape = network_tape(&model->network, &shape, largest_frame, true, arena);
        if (trainer->tapes)
            trainer->tapes[member] = tape;
    }
}

static size_t physical_memory(const AetherSettings *settings, const ProblemSize *size) {
    enum { PATHS_PER_VALIDATION_CASE = 6 };
    PhysicalModel *model = calloc(1, sizeof *model);
    if (!model)
        return SIZE_MAX / 2;
    const size_t largest = MAX(size->largest_frame, 1),
                 window = (size_t)(settings->horizon.observe + settings->horizon.predict);
    const size_t subjects = MIN(size->rows, (TRAINING_POSITIONS + VALIDATION_POSITIONS) / window + 2 * largest);
    const CaseShape shape = {.dims = size->dims, .steps = settings->horizon.predict};
    PhysicalTrainer trainer = {.base = {.settings = *settings, .model = &model->base}, .threads = size->threads};
    model->base.scales = (Scales){.dims = size->dims, .crowd = (double)largest, .class_count = GRAPH_MAX_CODES};
    fill_sizes(&trainer.base.settings, &model->base.scales);
    model->base.settings = trainer.base.settings.model;
    Arena measure = {.measuring = true};
    cases_create(shape, subjects, subjects, &measure);
    ARENA_NEW(&measure, double,
              PATHS_PER_VALIDATION_CASE *path_size(&shape) * MIN(subjects, VALIDATION_POSITIONS / window + largest));
    for (int member = 0; member < size->threads; member++)
        cases_create(shape, 2 * largest, 1, &measure);
    if (model->base.settings.layers > 0) {
        PHYSICAL_MODEL.open(&model->base, NULL, NULL);
        for (int copy = 0; copy < MODEL_COPIES; copy++)
            parameters_allocate(&model->base.parameters, &measure);
        lay_out_descent(&trainer, subjects, largest, &measure);
    }
    free(model);
    return measure.bytes + kernel_ridge_fit_memory(MIN(subjects, REGRESSION_MAX_CENTRES)) +
           force_fit_memory(size->rows, largest, size->dims, size->threads);
}

static void take_forces(PhysicalTrainer *trainer) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    model->base.forces = (Forces *)force_fit_model(trainer->fit);
    model->version++;
}

static bool physical_start(Trainer *base, const Model *from, int max_threads, Error *error) {
    PhysicalTrainer *trainer = (PhysicalTrainer *)base;
    const AetherSettings *settings = &base->settings;
    const ForceOptions options = {.dynamics = settings->model.dynamics,
                                  .field = settings->model.field,
                                  .pairs = settings->model.neighbours > 0,
                                  .formulas = settings->model.formulas,
                                  .seed = settings->train.seed};
    trainer->threads = max_threads;
    trainer->default_length = settings->train.steps == default_steps(settings, &base->model->scales);
    trainer->fit = force_fit_create(base->tracks, &options, from ? from->forces : NULL, max_threads, error);
    if (!trainer->fit)
        return false;
    take_forces(trainer);
    Random random = random_seeded(settings->train.seed, WEIGHTS_STREAM);
    if (from)
        parameters_copy(&base->model->parameters, &from->parameters);
    else
        parameters_initialize(&base->model->parameters, &random);
    if (settings->model.layers > 0)
        lay_out_descent(trainer, base->tracks->frame_count, tracks_largest_frame(base->tracks), &base->arena);
    return !base->arena.failed || FAIL_NO_MEMORY(error);
}

static void physical_release(Trainer *base) {
    PhysicalTrainer *trainer = (PhysicalTrainer *)base;
    if (base->model)
        base->model->forces = NULL; // they are the fit's
    if (trainer->fit)
        force_fit_destroy(trainer->fit);
    arena_free(&trainer->cases_arena);
}

static bool physical_restore(Trainer *base, const Model *from, Error *error) {
    PhysicalTrainer *trainer = (PhysicalTrainer *)base;
    PhysicalModel *model = (PhysicalModel *)base->model;
    const PhysicalModel *other = (const PhysicalModel *)from;
    Forces *forces = physical_copy_forces(from, base->settings.model.formulas, error);
    if (!forces)
        return false;
    force_fit_restore(trainer->fit, forces);
    take_forces(trainer);
    parameters_copy(&model->base.parameters, &from->parameters);
    const size_t numbers = kernel_ridge_size(&other->shape, other->regression.count);
    model->shape = other->shape;
    model->blend =
        arena_copy(&model->base.arena, other->blend, (size_t)other->shape.steps * BLEND_TERMS, sizeof(double));
    model->regression = other->regression;
    model->regression.numbers = arena_copy(&model->base.arena, other->regression.numbers, numbers, sizeof(float));
    model->network.units = other->network.units;
    model->regression_share = other->regression_share;
    model->network_share = other->network_share;
    model->spread = other->spread;
    trainer->descending = false;
    return !model->base.arena.failed || FAIL_NO_MEMORY(error);
}

static NamedArrays physical_state(Trainer *base) {
    NamedArrays state = {0};
    if (base->settings.model.layers > 0)
        sgd_state(&((PhysicalTrainer *)base)->sgd, &state);
    return state;
}

static bool fit_forces(PhysicalTrainer *trainer, Team *team, TrainerStep *step, Error *error) {
    const int64_t steps = force_steps(&trainer->base.settings.train);
    const double time_share = fmin(1, step->time_share / FORCES_TIME_SHARE);
    bool fitted = true;
    for (int64_t done = (step->step - 1) * FORCE_FIT_STEPS / steps;
         fitted && done < step->step * FORCE_FIT_STEPS / steps; done++)
        fitted = force_fit_step(trainer->fit, (int)done + 1, time_share, team, &step->force_loss, error);
    take_forces(trainer);
    return fitted;
}

// ---- The correction. Whatever returns false has run out of memory. ----

static bool gather(PhysicalTrainer *trainer, Part part, size_t positions, Team *team) {
    const PhysicalModel *model = (const PhysicalModel *)trainer->base.model;
    const CaseRequest request = {.forces = model->base.forces,
                                 .tracks = trainer->base.tracks,
                                 .shape = model->shape,
                                 .observe = trainer->base.settings.horizon.observe,
                                 .part = part,
                                 .positions = positions};
    return cases_gather(part == PART_TRAIN ? &trainer->training : &trainer->validation, &request, team,
                        &trainer->cases_arena);
}

static size_t validation_size(const PhysicalTrainer *trainer) {
    return trainer->validation.count * path_size(&trainer->validation.shape);
}

static bool gather_validation(PhysicalTrainer *trainer, Team *team) {
    Arena *arena = &trainer->cases_arena;
    arena_free(arena);
    if (!gather(trainer, PART_VALIDATION, VALIDATION_POSITIONS, team))
        return false;
    trainer->regressed = ARENA_NEW(arena, double, validation_size(trainer));
    trainer->networked = ARENA_NEW(arena, double, validation_size(trainer));
    trainer->mixed = ARENA_NEW(arena, double, validation_size(trainer));
    trainer->validation_frames = ARENA_NEW(arena, int32_t, trainer->validation.frame_count);
    for (size_t frame = 0; !arena->failed && frame < trainer->validation.frame_count; frame++)
        trainer->validation_frames[frame] = (int32_t)frame;
    return !arena->failed;
}

static double mixed_miss(const PhysicalTrainer *trainer, double regression_share, double network_share) {
    const double *blended = trainer->validation.blended;
    for (size_t i = 0; i < validation_size(trainer); i++)
        trainer->mixed[i] =
            blended[i] + regression_share * trainer->regressed[i] + network_share * trainer->networked[i];
    return cases_miss(&trainer->validation, trainer->mixed);
}

// Gives the model the shares of its learned parts that miss the validation cases least. Returns that summed miss.
static double choose_shares(const PhysicalTrainer *trainer) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    const double blend_miss = mixed_miss(trainer, 0, 0);
    double least = blend_miss;
    model->regression_share = model->network_share = 0;
    for (int regression = 0; regression <= (model->regression.count > 0 ? SHARE_STEPS : 0); regression++)
        for (int network = 0; network <= (trainer->descending ? SHARE_STEPS : 0); network++) {
            const double miss = mixed_miss(trainer, (double)regression / SHARE_STEPS, (double)network / SHARE_STEPS);
            if (miss < fmin(least, (1 - LEAST_GAIN) * blend_miss)) {
                least = miss;
                model->regression_share = (double)regression / SHARE_STEPS;
                model->network_share = (double)network / SHARE_STEPS;
            }
        }
    if (trainer->validation.scatter > 0)
        model->spread = CLAMP(least / trainer->validation.scatter, 1 / MOST_SPREAD, MOST_SPREAD);
    return least;
}

static void regress_validation(const PhysicalTrainer *trainer) {
    const PhysicalModel *model = (const PhysicalModel *)trainer->base.model;
    memset(trainer->regressed, 0, validation_size(trainer) * sizeof(double));
    kernel_ridge_apply(&model->regression, model->base.parameters.kernels, &trainer->validation, 1, trainer->regressed);
}

// Returns the summed miss of the validation cases, or NAN without memory.
static double fit_regression(const PhysicalTrainer *trainer, int choice, size_t centres) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    if (model->base.settings.field != FIELD_NONE &&
        !kernel_ridge_fit(&model->regression, model->base.parameters.kernels, &trainer->training, choice, centres))
        return NAN;
    regress_validation(trainer);
    return choose_shares(trainer);
}

static bool fit_blend(PhysicalTrainer *trainer, const Baselines *baselines, size_t positions, Team *team) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    if (!gather(trainer, PART_TRAIN, positions, team) ||
        !blend_fit(model->blend, baselines, &trainer->training, &trainer->validation))
        return false;
    blend_apply(model->blend, &trainer->training);
    blend_apply(model->blend, &trainer->validation);
    return true;
}

// With all the training cases. Returns the summed miss of the validation cases, or NAN without memory.
static double fit_in_full(PhysicalTrainer *trainer, const Baselines *baselines, Team *team) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    if (!fit_blend(trainer, baselines, TRAINING_POSITIONS, team))
        return NAN;
    model->network.units = network_measure_units(&trainer->training);
    int best = 0;
    double least = INFINITY;
    for (int choice = 0; choice < REGRESSION_CHOICES; choice++) {
        const double miss = fit_regression(trainer, choice, PILOT_CENTRES);
        if (isnan(miss))
            return NAN;
        best = miss < least ? choice : best;
        least = fmin(miss, least);
    }
    return fit_regression(trainer, best, REGRESSION_MAX_CENTRES);
}

static double mean_miss(const PhysicalTrainer *trainer, double summed) {
    const size_t targets = cases_target_count(&trainer->validation);
    return targets > 0 ? summed / (double)targets : NAN;
}

// Readies the descent on the training cases. False when there is nothing for it to learn, or to judge it by.
static bool start_descent(PhysicalTrainer *trainer, double time_share) {
    const PhysicalModel *model = (const PhysicalModel *)trainer->base.model;
    const Cases *cases = &trainer->training;
    Sampler *sampler = &trainer->sgd.sampler;
    if (model->base.settings.layers == 0 || !(model->network.units.miss > 0) ||
        cases_target_count(&trainer->validation) == 0)
        return false;
    sampler->count = 0;
    sampler->epoch = -1;
    for (size_t frame = 0; frame < cases->frame_count; frame++) {
        size_t i = cases->first[frame];
        while (i < cases->first[frame + 1] && cases->subjects[i].targets == 0)
            i++;
        if (i < cases->first[frame + 1])
            sampler->examples[sampler->count++] = (int32_t)frame;
    }
    trainer->time_before = time_share;
    trainer->descending = sampler->count > 0;
    return trainer->descending;
}

// A run of the default length ends after the pilot where the forces leave only noise.
static bool fit_correction(PhysicalTrainer *trainer, const Baselines *baselines, Team *team, TrainerStep *step) {
    PhysicalModel *model = (PhysicalModel *)trainer->base.model;
    const Tracks *tracks = trainer->base.tracks;
    const CaseShape shape = {.dims = tracks->dims,
                             .steps = baselines->predict,
                             .lags = baselines->lags,
                             .velocities_given = tracks->velocities_given};
    if (!physical_make_room(model, shape, REGRESSION_MAX_CENTRES) || !gather_validation(trainer, team) ||
        !fit_blend(trainer, baselines, PILOT_POSITIONS, team))
        return false;
    double miss = fit_regression(trainer, 0, PILOT_CENTRES);
    const bool gains = miss < (1 - WORTHWHILE_GAIN) * cases_miss(&trainer->validation, trainer->validation.forces);
    const bool goes_on = !isnan(miss) && (gains || !trainer->default_length);
    if (goes_on)
        miss = fit_in_full(trainer, baselines, team);
    step->done = !goes_on || !start_descent(trainer, step->time_share);
    if (model->regression_share == 0)
        model->regression.count = 0;
    step->validation_loss = mean_miss(trainer, miss);
    return !isnan(miss);
}

static bool blend(PhysicalTrainer *trainer, Team *team, TrainerStep *step) {
    Arena arena = {0};
    Baselines baselines;
    const bool fitted = baselines_fit(&baselines, trainer->base.tracks, trainer->base.settings.horizon, &arena) &&
                        fit_correction(trainer, &baselines, team, step);
    arena_free(&arena);
    return fitted;
}

// Makes the cases again, as they were when the model's correction was fitted.
static bool resume(PhysicalTrainer *trainer, Team *team) {
    const PhysicalModel *model = (const PhysicalModel *)trainer->base.model;
    if (!gather_validation(trainer, team) || !gather(trainer, PART_TRAIN, TRAINING_POSITIONS, team))
        return false;
    blend_apply(model->blend, &trainer->training);
    blend_apply(model->blend, &trainer->validation);
    regress_validation(trainer);
    return true;
}

static Tally train_shard(void *context, const Shard *shard) {
    const PhysicalTrainer *trainer = context;
    return network_train(&((const PhysicalModel *)trainer->base.model)->network, &trainer->tapes[shard->member],
                         &trainer->training, trainer->base.settings.train.loss, shard);
}

static Tally validate_shard(void *context, const Shard *shard) {
    const PhysicalTrainer *trainer = context;
    network_apply(&((const PhysicalModel *)trainer->base.model)->network, &trainer->tapes[shard->member],
                  &trainer->validation, shard->examples, shard->count, 1, trainer->networked);
    return (Tally){0};
}

static bool train_network(PhysicalTrainer *trainer, Team *team, TrainerStep *step, Error *error) {
    if (!trainer->descending) {
        if (!resume(trainer, team))
            return FAIL_NO_MEMORY(error);
        step->done = !start_descent(trainer, step->time_share);
        if (step->done)
            return true;
    }
    Sgd *sgd = &trainer->sgd;
    const int64_t number = step->step - blending_step(&trainer->base.settings.train);
    const double time_share = (step->time_share - trainer->time_before) / fmax(1 - trainer->time_before, 1e-9);
    const int64_t place = sgd_place(sgd, number, time_share);
    if (!sgd_step(sgd, &(Objective){train_shard, trainer}, number, place, team, step, error))
        return false;
    if (sgd_validation_due(sgd, number, place)) {
        memset(trainer->networked, 0, validation_size(trainer) * sizeof(double));
        objective_measure(&(Objective){validate_shard, trainer}, trainer->validation_frames,
                          trainer->validation.frame_count, team);
        step->validation_loss = mean_miss(trainer, choose_shares(trainer));
    }
    return true;
}

static bool physical_step(Trainer *base, Team *team, TrainerStep *step, Error *error) {
    PhysicalTrainer *trainer = (PhysicalTrainer *)base;
    const TrainSettings *train = &base->settings.train;
    if (step->step <= force_steps(train) && !fit_forces(trainer, team, step, error))
        return false;
    if (step->step == blending_step(train))
        return blend(trainer, team, step) || FAIL_NO_MEMORY(error);
    return step->step < blending_step(train) || train_network(trainer, team, step, error);
}

const TrainerOperations PHYSICAL_TRAINER = {.trainer_size = sizeof(PhysicalTrainer),
                                            .fill = physical_fill,
                                            .memory = physical_memory,
                                            .start = physical_start,
                                            .step = physical_step,
                                            .restore = physical_restore,
                                            .state = physical_state,
                                            .release = physical_release};
