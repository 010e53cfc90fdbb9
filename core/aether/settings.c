#include <math.h>
#include <stdlib.h>

#include "core/aether/tracks/neighbours.h"
#include "core/aether/train/trainer_parts.h"
#include "core/base/numbers.h"

// The published recipe.
enum { PAPER_HIDDEN = 64, PAPER_LAYERS = 4, PAPER_BATCH = 128, PAPER_DECAY_EPOCHS = 75, PAPER_EPOCHS = 100 };
#define PAPER_RATE 5e-3
#define PAPER_DECAY_FACTOR 0.9
#define PAPER_WEIGHT_DECAY 1e-12

// Frames of up to this many objects are fully connected: the pull of any left out would be put down to the field.
// Noisy tracks train on long rollouts, and so can afford fewer.
enum { CLEAN_SMALL_SCENE = NEIGHBOURS_MAX + 1, NOISY_SMALL_SCENE = 64, PAPER_SMALL_SCENE = 128 };
enum { CROWD_NEIGHBOURS = 16, NOISY_CROWD_NEIGHBOURS = 10 };

#define PHYSICAL_HIDDEN 32
#define PHYSICAL_LAYERS 2
#define LEAST_NOISY_SUBSTEPS 2
#define MOST_NOISY_SUBSTEPS 12
#define SUBSTEPS_PER_BENDING 12.0
#define SUBSTEPS_PER_AGITATION 200.0 // squared
#define SUBSTEPS_PER_KICK 8.0
#define LEAST_SUBSTEPS 3
#define OBJECT_SUBSTEPS 1e5      // the most in a frame, so that a step stays short in a large scene
#define ROLLOUT_CHANGE 0.2       // clean rollouts last until velocities have typically changed by this share
#define NOISY_ROLLOUT_CHANGE 4.0 // and noisy ones at most until they have turned by this many radians
#define MOST_CLEAN_ROLLOUT 8
#define LEAST_NOISY_ROLLOUT 4
#define BATCH_OBJECTS 160.0
#define STATIC_RATE 1e-2
// A dynamic field learns from scenes, not frames: a step needs several, and a gentler rate.
#define DYNAMIC_BATCH_FACTOR 3.0
#define DYNAMIC_RATE 4e-3
#define STEPS_PER_ROOT_SAMPLE 10.0
#define NOISY_WEIGHT_DECAY 0.1 // with few samples; it fades with more
// Forces learned from whim are soon as good as they get, and then fit chance.
#define LEAST_LAWFUL_STEPS 2500.0
#define LEAST_WHIM_STEPS 1000.0
#define LAWFUL_FORCE_SHARE 0.85 // of the steps
#define WHIM_FORCE_SHARE 0.4
#define LEAST_STEPS 400.0 // whatever they cost
#define RUN_COST 1.2e11   // processor cycles that a default run keeps within: under a minute of one core

AetherSettings aether_settings(void) {
    return (AetherSettings){
        .model = {ARCHITECTURE_PHYSICAL, FIELD_STATIC, TARGET_STATE, true, AUTO, AUTO, AUTO, AUTO},
        .train = {0, AUTO, AUTO, AUTO, AUTO, AUTO, AUTO, AUTO, AUTO, AUTO, AUTO, AUTO},
        .horizon = {DEFAULT_OBSERVE, DEFAULT_PREDICT},
    };
}

#define FILL(setting, value) ((setting) = (setting) == AUTO ? (value) : (setting))

double frame_cost(const ModelSettings *settings, const Scales *scales, bool corrected) {
    const double edges = fmin(settings->neighbours, scales->crowd - 1), hidden = settings->hidden;
    const double forces =
        settings->architecture == ARCHITECTURE_PAPER ? 0 : (settings->substeps + 1) * (900 + 40 * edges);
    const double graph = settings->layers * hidden * hidden * (0.25 * edges + 1) + 100 * edges;
    return scales->crowd * (forces + (corrected ? graph : 0));
}

double force_share(const ModelSettings *settings, const Scales *scales) {
    if (settings->architecture == ARCHITECTURE_PAPER)
        return 0;
    return settings->layers == 0 ? 1 : scales->lawful ? LAWFUL_FORCE_SHARE : WHIM_FORCE_SHARE;
}

// Close encounters decide the mean error of a forecast, and dominate the agitation.
static int default_substeps(const Scales *scales) {
    if (scales->noisy)
        return (int)CLAMP(SUBSTEPS_PER_BENDING * scales->bending, LEAST_NOISY_SUBSTEPS, MOST_NOISY_SUBSTEPS);
    const double hardest_kick = scales->strongest * scales->dt / scales->speed;
    const double wanted = LEAST_SUBSTEPS + fmax(SUBSTEPS_PER_AGITATION * scales->agitation * scales->agitation,
                                                SUBSTEPS_PER_KICK * hardest_kick);
    return (int)fmin(wanted, CLAMP(OBJECT_SUBSTEPS / scales->crowd, 8, MAX_SUBSTEPS));
}

static int default_neighbours(const Scales *scales, bool paper) {
    const int small = paper ? PAPER_SMALL_SCENE : scales->noisy ? NOISY_SMALL_SCENE : CLEAN_SMALL_SCENE;
    const int nearest = !paper && scales->noisy ? NOISY_CROWD_NEIGHBOURS : CROWD_NEIGHBOURS;
    return scales->largest_frame <= small ? MAX((int)scales->largest_frame - 1, nearest) : nearest;
}

static void fill_model(ModelSettings *model, const Scales *scales) {
    const bool paper = model->architecture == ARCHITECTURE_PAPER;
    FILL(model->hidden, paper ? PAPER_HIDDEN : PHYSICAL_HIDDEN);
    FILL(model->layers, paper ? PAPER_LAYERS : scales->noisy && scales->samples < FEW_SAMPLES ? 1 : PHYSICAL_LAYERS);
    FILL(model->neighbours, default_neighbours(scales, paper));
    FILL(model->substeps, paper ? 1 : default_substeps(scales));
}

static void fill_paper_training(TrainSettings *train, const Scales *scales) {
    FILL(train->batch, (int)CLAMP(PAPER_BATCH * 20 / scales->crowd, 2, PAPER_BATCH));
    FILL(train->rollout, 1);
    FILL(train->optimizer, OPTIMIZER_ADAMW);
    FILL(train->loss, LOSS_MSE);
    FILL(train->schedule, SCHEDULE_STEP);
    FILL(train->learning_rate, PAPER_RATE);
    FILL(train->weight_decay, PAPER_WEIGHT_DECAY);
}

// Noise averages out over long rollouts, and so does rounding when frames are close together.
static void fill_physical_training(AetherSettings *settings, const Scales *scales) {
    TrainSettings *train = &settings->train;
    const bool dynamic = settings->model.field == FIELD_DYNAMIC;
    const double batch = CLAMP(BATCH_OBJECTS / scales->crowd, 2, 128) * (dynamic ? DYNAMIC_BATCH_FACTOR : 1);
    const double rollout = scales->noisy
                               ? CLAMP(fmin(settings->horizon.predict, NOISY_ROLLOUT_CHANGE / scales->bending),
                                       LEAST_NOISY_ROLLOUT, DEFAULT_PREDICT)
                               : CLAMP(round(ROLLOUT_CHANGE / scales->agitation), 1, MOST_CLEAN_ROLLOUT);
    FILL(train->batch, (int)(dynamic ? round_up((size_t)batch, 2 * FRAMES_PER_SCENE_FIELD) : batch));
    FILL(train->rollout, (int)rollout);
    FILL(train->optimizer, OPTIMIZER_MUON);
    FILL(train->loss, LOSS_ROBUST);
    FILL(train->schedule, SCHEDULE_COSINE);
    FILL(train->learning_rate, dynamic ? DYNAMIC_RATE : STATIC_RATE);
    FILL(train->weight_decay, scales->noisy ? NOISY_WEIGHT_DECAY * fmin(1, FEW_SAMPLES / scales->samples) : 0);
}

static void fill_training(AetherSettings *settings, const Scales *scales) {
    TrainSettings *train = &settings->train;
    if (settings->model.architecture == ARCHITECTURE_PAPER)
        fill_paper_training(train, scales);
    else
        fill_physical_training(settings, scales);
    FILL(train->decay_epochs, PAPER_DECAY_EPOCHS);
    FILL(train->decay_factor, PAPER_DECAY_FACTOR);
}

static int64_t default_steps(const AetherSettings *settings, const Scales *scales, double steps_per_epoch) {
    const TrainSettings *train = &settings->train;
    if (train->epochs != AUTO)
        return (int64_t)fmax(ceil(train->epochs * steps_per_epoch), 1);
    const bool paper = settings->model.architecture == ARCHITECTURE_PAPER;
    const double wanted = paper ? PAPER_EPOCHS * steps_per_epoch
                                : fmax(STEPS_PER_ROOT_SAMPLE * sqrt(scales->samples),
                                       scales->lawful ? LEAST_LAWFUL_STEPS : LEAST_WHIM_STEPS);
    const double step_cost =
        frame_cost(&settings->model, scales, paper || !scales->lawful) * train->batch * train->rollout;
    return (int64_t)fmax(LEAST_STEPS, fmin(wanted, RUN_COST / step_cost));
}

void settings_fill(AetherSettings *settings, const Scales *scales, const Tracks *tracks) {
    fill_model(&settings->model, scales);
    fill_training(settings, scales);
    FILL(settings->train.steps,
         default_steps(settings, scales, (double)deck_origins(tracks, NULL) / settings->train.batch));
}

// What is laid out for data of this size, noisy or clean, at their most demanding.
static size_t memory_for(AetherSettings settings, const TrainerSize *size, int dims, bool noisy) {
    const double largest = (double)MAX(size->largest_frame, 1);
    Scales scales = {.dims = dims,
                     .dt = 1,
                     .length = 1,
                     .speed = 1,
                     .acceleration = 1,
                     .strongest = 1,
                     .spacing = 1,
                     .agitation = 2,
                     .bending = 2,
                     .noisy = noisy,
                     .samples = (double)size->rows,
                     .crowd = largest,
                     .largest_frame = largest,
                     .classes_hidden = !noisy};
    fill_model(&settings.model, &scales);
    scales.bending = 0; // the most substeps come with much of it, and the longest rollouts with none
    fill_training(&settings, &scales);
    Arena measure = {.measuring = true};
    struct {
        Model model;
        Trainer trainer;
    } *parts = calloc(1, sizeof *parts);
    if (!parts)
        return SIZE_MAX / 2;
    model_lay_out(&parts->model, &settings.model, &scales, kernels_for(ISA_BASELINE), &measure);
    parts->trainer.model = &parts->model;
    parts->trainer.settings = settings;
    trainer_lay_out(&parts->trainer, size, &measure);
    for (int thread = 0; thread < size->threads; thread++)
        workspace_create(&parts->model, size->largest_frame, 0, &measure);
    free(parts);
    return sizeof *parts + measure.bytes;
}

size_t settings_memory(const AetherSettings *settings, int dims, size_t rows, size_t largest_frame, int threads) {
    enum { LABELLING_BYTES_PER_ROW = 48, CLASS_TABLE_BYTES = 2 << 20 };
    // `largest_frame` is only a bound, and smaller frames that are fully connected can take more.
    const size_t frames[] = {largest_frame, CLEAN_SMALL_SCENE, PAPER_SMALL_SCENE, NOISY_SMALL_SCENE};
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        const TrainerSize size = {rows, rows / MAX(frames[i] / 4, 1), frames[i], threads};
        if (frames[i] > largest_frame)
            continue;
        const size_t clean = memory_for(*settings, &size, dims, false),
                     noisy = memory_for(*settings, &size, dims, true);
        most = MAX(most, MAX(clean, noisy));
    }
    return most + rows * LABELLING_BYTES_PER_ROW + (size_t)threads * CLASS_TABLE_BYTES;
}
