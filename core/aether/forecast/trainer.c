// A run fits the forces, then the blend and the kernel regression in one step, and then trains the graph network.
#include <stdlib.h>
#include <string.h>

#include "core/aether/forecast/correction_fit.h"
#include "core/base/numbers.h"

#define FORCES_TIME_SHARE 0.85 // of a time limit, the most that the forces take

// The graph network's defaults. On the first four fifths of recordings of cars and of people, larger networks and
// longer runs did no better.
enum {
    HIDDEN = 24,
    LAYERS = 1,
    NEIGHBOURS = 12,
    BATCH_SUBJECTS = 160,
    LEAST_STEPS = 200,
    MOST_STEPS = 2000,
    DECAY_EPOCHS = 75,
    VALIDATIONS = 10,
};
#define LEARNING_RATE 5e-3
#define WEIGHT_DECAY 0.1
#define DECAY_FACTOR 0.9
#define STEPS_PER_ROOT_SAMPLE 12.0
#define RUN_CYCLES 3e9 // that a default run keeps within, down to LEAST_STEPS
#define BETA2 0.99

enum { WEIGHTS_STREAM = 0 };

typedef struct {
    Trainer base;
    ForceFit *fit; // it owns the model's forces, until they are final and it is gone
    CorrectionFit correction;
    int threads;
    bool descending; // false until the correction is fitted
    Sgd sgd;
    double time_before; // the share of the time limit that was used before the descent
    NetworkTape *tapes; // [threads]
    int32_t *validated; // the frames of the cases that have targets in the validation part
    size_t validated_count;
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
    trainer->validated = ARENA_NEW(arena, int32_t, frames);
    trainer->tapes = ARENA_NEW(arena, NetworkTape, trainer->threads);
    const CaseShape shape = {.dims = (int)model->base.scales.dims, .steps = trainer->base.settings.horizon.predict};
    for (int member = 0; member < trainer->threads; member++) {
        const NetworkTape tape = network_tape(&model->network, &shape, largest_frame, true, arena);
        if (trainer->tapes)
            trainer->tapes[member] = tape;
    }
}

static size_t physical_memory(const AetherSettings *settings, const ProblemSize *size) {
    Model *model = calloc(1, PHYSICAL_MODEL.model_size);
    if (!model)
        return SIZE_MAX / 2;
    const size_t largest = MAX(size->largest_frame, 1);
    PhysicalTrainer trainer = {.base = {.settings = *settings, .model = model}, .threads = size->threads};
    model->scales = (Scales){.dims = size->dims, .crowd = (double)largest, .class_count = GRAPH_MAX_CODES};
    fill_sizes(&trainer.base.settings, &model->scales);
    model->settings = trainer.base.settings.model;
    size_t frames;
    Arena measure = {.measuring = true, .bytes = correction_fit_memory(settings->horizon, size, &frames)};
    for (int member = 0; member < size->threads; member++) // a forecast's cases and futures
        cases_create((CaseShape){.dims = size->dims, .steps = settings->horizon.predict}, 2 * largest, 1, &measure);
    if (model->settings.layers > 0) {
        PHYSICAL_MODEL.open(model, NULL, NULL);
        for (int copy = 0; copy < MODEL_COPIES; copy++)
            parameters_allocate(&model->parameters, &measure);
        lay_out_descent(&trainer, frames, largest, &measure);
    }
    free(model);
    const size_t forces = force_fit_memory(size->rows, largest, size->dims, size->threads);
    return MAX(measure.bytes, forces);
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
    trainer->correction =
        (CorrectionFit){.model = (PhysicalModel *)base->model, .tracks = base->tracks, .horizon = settings->horizon};
    trainer->fit = force_fit_create(base->tracks, &options, from ? from->forces : NULL, error);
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
    if (trainer->fit) {
        base->model->forces = NULL;
        force_fit_destroy(trainer->fit);
    }
    arena_free(&trainer->correction.arena);
}

// The blend and the regression follow from the forces, so the next step that needs them fits them again.
static bool physical_restore(Trainer *base, const Model *from, Error *error) {
    PhysicalTrainer *trainer = (PhysicalTrainer *)base;
    Forces *forces = physical_copy_forces(from, base->settings.model.formulas, error);
    if (!forces)
        return false;
    force_fit_restore(trainer->fit, forces);
    take_forces(trainer);
    parameters_copy(&base->model->parameters, &from->parameters);
    return physical_copy_correction((PhysicalModel *)base->model, (const PhysicalModel *)from) || FAIL_NO_MEMORY(error);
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

// The correction takes the fit's place in memory. False without memory.
static bool end_force_fit(PhysicalTrainer *trainer) {
    PhysicalModel *model = trainer->correction.model;
    Forces *forces = physical_copy_forces(&model->base, trainer->base.settings.model.formulas, &(Error){0});
    if (!forces)
        return false;
    force_fit_destroy(trainer->fit);
    trainer->fit = NULL;
    model->base.forces = forces;
    model->version++;
    return true;
}

// Lists the frames in which some subject has a target, and returns how many.
static size_t list_frames(const Cases *cases, int32_t *frames) {
    size_t count = 0;
    for (size_t frame = 0; frame < cases->frame_count; frame++) {
        size_t i = cases->first[frame];
        while (i < cases->first[frame + 1] && cases->targets[i] == 0)
            i++;
        if (i < cases->first[frame + 1])
            frames[count++] = (int32_t)frame;
    }
    return count;
}

// Readies the descent on the training cases. False when there is nothing for it to learn, or to judge it by.
static bool start_descent(PhysicalTrainer *trainer, double time_share) {
    const CorrectionFit *correction = &trainer->correction;
    Sampler *sampler = &trainer->sgd.sampler;
    if (trainer->base.settings.model.layers == 0 || !correction->in_full || isnan(correction->validation_miss) ||
        !(correction->model->network.units.miss > 0))
        return false;
    sampler->count = list_frames(&correction->folds.kept[VALIDATION_FOLD], sampler->examples);
    sampler->epoch = -1;
    trainer->validated_count = list_frames(&correction->folds.held[VALIDATION_FOLD], trainer->validated);
    trainer->time_before = time_share;
    return sampler->count > 0;
}

// A run of the default length may end here. One of another length was asked for, and goes on. False without memory.
static bool fit_correction(PhysicalTrainer *trainer, Team *team, TrainerStep *step) {
    const AetherSettings *settings = &trainer->base.settings;
    const bool asked_for = settings->train.steps > blending_step(&settings->train) &&
                           settings->train.steps != default_steps(settings, &trainer->base.model->scales);
    if (!end_force_fit(trainer) || !correction_fit(&trainer->correction, asked_for, team))
        return false;
    trainer->descending = start_descent(trainer, step->time_share);
    step->done = !trainer->descending;
    return true;
}

// Makes the cases again, and leaves the model as it was restored. False without memory.
static bool resume_descent(PhysicalTrainer *trainer, Team *team, TrainerStep *step) {
    PhysicalModel *model = trainer->correction.model;
    const CorrectionWeights restored = model->weights;
    const bool fitted = fit_correction(trainer, team, step);
    model->weights = restored;
    return fitted;
}

static Tally train_shard(void *context, const Shard *shard) {
    const PhysicalTrainer *trainer = context;
    const CorrectionFit *correction = &trainer->correction;
    return network_train(&correction->model->network, &trainer->tapes[shard->member],
                         &correction->folds.kept[VALIDATION_FOLD], trainer->base.settings.train.loss, shard);
}

static Tally validate_shard(void *context, const Shard *shard) {
    const PhysicalTrainer *trainer = context;
    const CorrectionFit *correction = &trainer->correction;
    network_apply(&correction->model->network, &trainer->tapes[shard->member], &correction->folds.all, shard->examples,
                  shard->count, 1, correction->networked);
    return (Tally){0};
}

static bool validate(PhysicalTrainer *trainer, Team *team, TrainerStep *step) {
    CorrectionFit *correction = &trainer->correction;
    const Cases *cases = &correction->folds.all;
    memset(correction->networked, 0, cases->count * path_size(&cases->shape) * sizeof(double));
    objective_measure(&(Objective){validate_shard, trainer}, trainer->validated, trainer->validated_count, team);
    const bool weighed = correction_weigh_network(correction);
    step->validation_loss = correction->validation_miss;
    return weighed;
}

static bool train_network(PhysicalTrainer *trainer, Team *team, TrainerStep *step, Error *error) {
    if (!trainer->descending && !resume_descent(trainer, team, step))
        return FAIL_NO_MEMORY(error);
    if (step->done)
        return true;
    const int64_t number = step->step - blending_step(&trainer->base.settings.train);
    const double time_left = 1 - trainer->time_before;
    const double time_share = time_left > 0 ? (step->time_share - trainer->time_before) / time_left : 1;
    const int64_t place = sgd_place(&trainer->sgd, number, time_share);
    if (!sgd_step(&trainer->sgd, &(Objective){train_shard, trainer}, number, place, team, step, error))
        return false;
    return !sgd_validation_due(&trainer->sgd, number, place) || validate(trainer, team, step) || FAIL_NO_MEMORY(error);
}

static bool physical_step(Trainer *base, Team *team, TrainerStep *step, Error *error) {
    PhysicalTrainer *trainer = (PhysicalTrainer *)base;
    const TrainSettings *train = &base->settings.train;
    if (step->step > blending_step(train))
        return train_network(trainer, team, step, error);
    if (step->step <= force_steps(train) && !fit_forces(trainer, team, step, error))
        return false;
    if (step->step < blending_step(train))
        return true;
    if (!fit_correction(trainer, team, step))
        return FAIL_NO_MEMORY(error);
    step->validation_loss = trainer->correction.validation_miss;
    return true;
}

const TrainerOperations PHYSICAL_TRAINER = {.trainer_size = sizeof(PhysicalTrainer),
                                            .fill = physical_fill,
                                            .memory = physical_memory,
                                            .start = physical_start,
                                            .step = physical_step,
                                            .restore = physical_restore,
                                            .state = physical_state,
                                            .release = physical_release};
