#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/aether/paper/paper.h"
#include "core/base/numbers.h"

// The published recipe.
enum { HIDDEN = 64, LAYERS = 4, BATCH = 128, OBJECTS = 20, DECAY_EPOCHS = 75, EPOCHS = 100 };
#define LEARNING_RATE 5e-3
#define DECAY_FACTOR 0.9
#define WEIGHT_DECAY 1e-12

enum {
    SMALL_SCENE = 128, // frames of up to this many objects are fully connected
    CROWD_NEIGHBOURS = 16,
    WIDE_GRAPH =
        128, // from this width on the weights outgrow the cache, and reusing them for more objects matters most
    WEIGHTS_STREAM = 0,
};
#define LEAST_STEPS 400.0     // of a default run, whatever they cost
#define RUN_CYCLES 1.2e11     // that a default run keeps within: under a minute of one core
#define VALIDATION_CYCLES 6e9 // the most that training on the validation windows would take
#define VALIDATION_SHARE 0.25 // and of the whole run; a forward pass takes a third or less
#define CYCLES_PER_SECOND 3e9 // roughly, to plan validation under a time limit
#define LEAST_VALIDATION_OBJECTS 500.0

typedef struct {
    Trainer base;
    Sgd sgd;
    Windows validation;
    Rollout *rollouts; // [threads]
} PaperTrainer;

static bool paper_check(const ModelSettings *settings, int dims, Error *error) {
    if (dims < 2)
        return FAIL_FIELD(error, "/model/architecture", "the paper architecture needs tracks in 2-D or 3-D");
    if (settings->layers == 0)
        return FAIL_FIELD(error, "/model/layers", "the paper architecture needs at least one layer");
    if (settings->field == FIELD_VARYING)
        return FAIL_FIELD(error, "/model/field", "only the physical architecture has a varying field");
    if (settings->dynamics == DYNAMICS_OVERDAMPED)
        return FAIL_FIELD(error, "/model/dynamics", "only the physical architecture has overdamped dynamics");
    return !settings->formulas || FAIL_FIELD(error, "/model/formulas", "only the physical architecture takes formulas");
}

static double frame_cycles(const ModelSettings *settings, const Scales *scales) {
    return scales->crowd *
           graph_cycles(settings->hidden, settings->layers, fmin(settings->neighbours, scales->crowd - 1));
}

static bool starts_training(const Tracks *tracks, size_t frame) {
    const TrackFrame *at = &tracks->frames[frame];
    if (at->part != PART_TRAIN || tracks_frames_ahead(tracks, frame, PART_TRAIN, 1) == 0)
        return false;
    for (int32_t row = at->first_row; row < at->first_row + at->row_count; row++)
        if (tracks->next[row] != NO_ROW && tracks_velocity_known(tracks, row))
            return true;
    return false;
}

// Counts the frames that a training rollout can start from, and lists them unless `origins` is NULL.
static size_t find_origins(const Tracks *tracks, int32_t *origins) {
    size_t count = 0;
    for (size_t frame = 0; frame < tracks->frame_count; frame++) {
        if (!starts_training(tracks, frame))
            continue;
        if (origins)
            origins[count] = (int32_t)frame;
        count++;
    }
    return count;
}

static void fill_sizes(AetherSettings *settings, const Scales *scales) {
    const int largest = (int)scales->largest_frame;
    TrainSettings *train = &settings->train;
    FILL_AUTO(settings->model.hidden, HIDDEN);
    FILL_AUTO(settings->model.layers, LAYERS);
    FILL_AUTO(settings->model.neighbours,
              largest <= SMALL_SCENE ? MAX(largest - 1, CROWD_NEIGHBOURS) : CROWD_NEIGHBOURS);
    FILL_AUTO(train->batch, (int)CLAMP(BATCH * OBJECTS / scales->crowd, 2, BATCH));
    FILL_AUTO(train->rollout, 1);
    FILL_AUTO(train->optimizer, OPTIMIZER_ADAMW);
}

static void paper_fill(AetherSettings *settings, const Scales *scales, const Tracks *tracks) {
    TrainSettings *train = &settings->train;
    fill_sizes(settings, scales);
    FILL_AUTO(train->loss, LOSS_MSE);
    FILL_AUTO(train->schedule, SCHEDULE_STEP);
    FILL_AUTO(train->learning_rate, LEARNING_RATE);
    FILL_AUTO(train->weight_decay, WEIGHT_DECAY);
    FILL_AUTO(train->decay_epochs, DECAY_EPOCHS);
    FILL_AUTO(train->decay_factor, DECAY_FACTOR);
    const double epoch = (double)find_origins(tracks, NULL) / train->batch;
    const double affordable = RUN_CYCLES / (frame_cycles(&settings->model, scales) * train->batch * train->rollout);
    FILL_AUTO(train->steps, (int64_t)(train->epochs != AUTO ? fmax(ceil(train->epochs * epoch), 1)
                                                            : fmax(LEAST_STEPS, fmin(EPOCHS * epoch, affordable))));
}

// The arena may be measuring.
static void lay_out(PaperTrainer *trainer, size_t origins, size_t largest_frame, int threads, Arena *arena) {
    const TrainSettings *train = &trainer->base.settings.train;
    Model *model = trainer->base.model;
    const double cycles = frame_cycles(&model->settings, &model->scales) * train->rollout;
    trainer->sgd = sgd_create(train, &model->parameters, origins, cycles, arena);
    trainer->rollouts = ARENA_NEW(arena, Rollout, threads);
    for (int member = 0; member < threads; member++) {
        Rollout measured;
        rollout_lay_out(trainer->rollouts ? &trainer->rollouts[member] : &measured, (PaperModel *)model, largest_frame,
                        train->rollout, arena);
    }
}

static size_t memory_for_frames(const AetherSettings *settings, const ProblemSize *size, size_t objects) {
    PaperModel *model = calloc(1, sizeof *model);
    if (!model)
        return SIZE_MAX / 2;
    PaperTrainer trainer = {.base = {.settings = *settings, .model = &model->base}};
    model->base.scales = (Scales){.dims = size->dims,
                                  .dt = 1,
                                  .length = 1,
                                  .speed = 1,
                                  .crowd = (double)objects,
                                  .largest_frame = (double)objects};
    fill_sizes(&trainer.base.settings, &model->base.scales);
    model->base.settings = trainer.base.settings.model;
    model->base.classes = TRACKS_MAX_CLASSES;
    Arena measure = {.measuring = true};
    PAPER_MODEL.open(&model->base, NULL, NULL);
    for (int copy = 0; copy < MODEL_COPIES; copy++)
        parameters_allocate(&model->base.parameters, &measure);
    lay_out(&trainer, size->rows / MAX(objects / 4, 1), objects, size->threads, &measure);
    free(model);
    return sizeof *model + measure.bytes;
}

// `largest_frame` is only a bound, and smaller frames that are fully connected can take more.
static size_t paper_memory(const AetherSettings *settings, const ProblemSize *size) {
    const size_t largest = MAX(size->largest_frame, 1);
    const size_t crowded = memory_for_frames(settings, size, largest);
    const size_t connected = memory_for_frames(settings, size, MIN(largest, SMALL_SCENE));
    return MAX(crowded, connected);
}

// Windows like the test's, or the longest that fit; perhaps none. False without memory.
static bool validation_windows_find(Windows *windows, const Tracks *tracks, Horizon horizon, Arena *arena) {
    int longest = longest_forecast(tracks, PART_VALIDATION, horizon.observe, horizon.predict);
    while (longest == 0 && horizon.observe > 2) {
        horizon.observe /= 2;
        longest = longest_forecast(tracks, PART_VALIDATION, horizon.observe, horizon.predict);
    }
    horizon.predict = longest;
    *windows = (Windows){.horizon = horizon};
    return longest == 0 || windows_find(windows, tracks, PART_VALIDATION, horizon, arena);
}

// Forecasts like the test's, as many and as often as the run can afford.
static bool plan_validation(PaperTrainer *trainer) {
    const Trainer *base = &trainer->base;
    const TrainSettings *train = &base->settings.train;
    const Scales *scales = &base->model->scales;
    Windows *windows = &trainer->validation;
    if (!validation_windows_find(windows, base->tracks, base->settings.horizon, &trainer->base.arena))
        return false;
    const double frame = frame_cycles(&base->model->settings, scales), each = MAX(windows->horizon.predict, 1);
    double run = (double)train->steps * train->batch * train->rollout; // in frames
    if (train->max_seconds > 0)
        run = fmin(run, train->max_seconds * CYCLES_PER_SECOND / frame);
    const double affordable = fmin(VALIDATION_SHARE * run / 8, VALIDATION_CYCLES / frame) / each;
    windows_thin(windows, (size_t)ceil(fmax(affordable, LEAST_VALIDATION_OBJECTS / scales->crowd)));
    const double times = VALIDATION_SHARE * run / (each * (double)MAX(windows->count, 1));
    trainer->sgd.validate_every = (int64_t)ceil((double)train->steps / CLAMP(times, 4, 600));
    return true;
}

static bool paper_restore(Trainer *trainer, const Model *model, Error *error) {
    (void)error;
    parameters_copy(&trainer->model->parameters, &model->parameters);
    return true;
}

static bool paper_start(Trainer *base, const Model *from, int max_threads, Error *error) {
    PaperTrainer *trainer = (PaperTrainer *)base;
    const Tracks *tracks = base->tracks;
    const size_t origins = find_origins(tracks, NULL);
    if (origins == 0)
        return FAIL(error, ERROR_INVALID, "the training part has no step to learn from: give it more of the data");
    lay_out(trainer, origins, tracks_largest_frame(tracks), max_threads, &base->arena);
    if (base->arena.failed || !plan_validation(trainer))
        return FAIL_NO_MEMORY(error);
    find_origins(tracks, trainer->sgd.sampler.examples);
    if (from)
        return paper_restore(base, from, error);
    Random random = random_seeded(base->settings.train.seed, WEIGHTS_STREAM);
    parameters_initialize(&base->model->parameters, &random);
    return true;
}

// Rollouts whose targets lie in one part.
typedef struct {
    const PaperTrainer *trainer;
    Horizon horizon;
    Part part;
} Run;

// The most objects that frames of this size are batched up to.
static int batch_limit(const ModelSettings *settings, int objects) {
    const int neighbours = MIN(settings->neighbours, objects - 1);
    return settings->hidden < WIDE_GRAPH && neighbours > 0 ? MIN(BATCH_OBJECTS, BATCH_EDGES / neighbours)
                                                           : BATCH_OBJECTS;
}

// Fills the batch with the first of these frames, and as many more as fit and share its field. Returns how many.
static size_t fill_batch(const Run *run, Rollout *rollout, const int32_t *origins, size_t count, int *ahead) {
    const Tracks *tracks = run->trainer->base.tracks;
    const PaperModel *model = rollout->model;
    GraphBatch *batch = &rollout->batch;
    graph_batch_clear(batch);
    for (size_t f = 0; f < count; f++) {
        const size_t origin = (size_t)origins[f];
        const int objects = tracks->frames[origin].row_count;
        if (f > 0 && (model->field.dynamic || batch->count + objects > batch_limit(&model->base.settings, objects)))
            break;
        ahead[f] = tracks_frames_ahead(tracks, origin, run->part, run->horizon.predict);
        graph_batch_add(batch, &model->units, tracks, origin, run->horizon.observe);
    }
    return (size_t)batch->frame_count;
}

static Tally run_shard(void *context, const Shard *shard) {
    const Run *run = context;
    const Trainer *trainer = &run->trainer->base;
    Rollout *rollout = &run->trainer->rollouts[shard->member];
    const FieldNetwork *field = &rollout->model->field;
    Tally tally = {0};
    for (size_t done = 0; done < shard->count && !(done > 0 && shard_is_late(shard));) {
        int ahead[BATCH_OBJECTS];
        if (field->dynamic)
            rollout_find_field(rollout, trainer->tracks, (size_t)shard->examples[done], run->horizon.observe);
        done += fill_batch(run, rollout, shard->examples + done, shard->count - done, ahead);
        rollout_score(rollout, trainer->tracks, ahead, trainer->settings.train.loss, &tally, shard->gradient);
        if (field->dynamic && shard->gradient)
            film_backward(&field->film, &trainer->model->parameters, &rollout->field.film, shard->gradient);
    }
    return tally;
}

static Run training_run(const PaperTrainer *trainer) {
    const AetherSettings *settings = &trainer->base.settings;
    return (Run){.trainer = trainer,
                 .horizon = {.observe = settings->horizon.observe, .predict = settings->train.rollout},
                 .part = PART_TRAIN};
}

static double validation_loss(const PaperTrainer *trainer, Team *team) {
    const Windows *windows = &trainer->validation;
    const Units *units = &((const PaperModel *)trainer->base.model)->units;
    Run run = {.trainer = trainer, .horizon = windows->horizon, .part = PART_VALIDATION};
    const Tally tally = objective_measure(&(Objective){run_shard, &run}, windows->origins, windows->count, team);
    const double loss = trainer->base.settings.train.loss == LOSS_MSE
                            ? tally.square * units->length * units->length / (tally.count * units->dims)
                            : tally.distance * units->length / tally.count;
    return isfinite(loss) ? loss : NAN;
}

static bool paper_step(Trainer *base, Team *team, TrainerStep *step, Error *error) {
    PaperTrainer *trainer = (PaperTrainer *)base;
    Run run = training_run(trainer);
    const int64_t place = sgd_place(&trainer->sgd, step->step, step->time_share);
    if (!sgd_step(&trainer->sgd, &(Objective){run_shard, &run}, step->step, place, team, step, error))
        return false;
    if (trainer->validation.count > 0 && sgd_validation_due(&trainer->sgd, step->step, place))
        step->validation_loss = validation_loss(trainer, team);
    return true;
}

Tally paper_gradient(Trainer *trainer, const int32_t *origins, size_t count, float *gradient) {
    Run run = training_run((PaperTrainer *)trainer);
    return run_shard(&run, &(Shard){.examples = origins, .count = count, .gradient = gradient, .deadline = INFINITY});
}

static NamedArrays paper_state(Trainer *trainer) {
    NamedArrays state = {0};
    sgd_state(&((PaperTrainer *)trainer)->sgd, &state);
    return state;
}

const TrainerOperations PAPER_TRAINER = {.trainer_size = sizeof(PaperTrainer),
                                         .check = paper_check,
                                         .fill = paper_fill,
                                         .memory = paper_memory,
                                         .start = paper_start,
                                         .step = paper_step,
                                         .restore = paper_restore,
                                         .state = paper_state};
