#include <math.h>
#include <stdlib.h>

#include "core/aether/train/hidden_classes.h"
#include "core/aether/train/starting_weights.h"
#include "core/aether/train/trainer_parts.h"
#include "core/base/numbers.h"

#define GRAPH_RATE 0.3 // the correction's learning rate, as a share of the forces'
#define WARMUP_SHARE 0.03
#define PHYSICAL_BETA2 0.99
#define VALIDATION_COST 1.5e9 // the most cycles that training on the validation windows would take
#define VALIDATION_SHARE 0.25 // and of the whole run; a forward pass takes a third or less
#define LEAST_VALIDATION_OBJECTS 500.0
#define SHARD_COST_PER_WEIGHT 200.0
#define SHARD_COST 2e7 // cycles that repay a shard's own copy of the gradient

static bool shares_fields(const Model *model) {
    return model->physical && model->field.dynamic;
}

// Depends on the settings and the training part alone. A power of two shares out evenly on most teams.
static int shard_count(const Trainer *trainer) {
    const TrainSettings *train = &trainer->settings.train;
    const Model *model = trainer->model;
    const double cost = frame_cost(&model->settings, &model->scales, model->has_graph) * train->batch * train->rollout;
    int shards = 4;
    while (shards < MAX_SHARDS &&
           cost > 2 * shards * fmax(SHARD_COST, SHARD_COST_PER_WEIGHT * (double)model->parameters.size))
        shards *= 2;
    return (int)MIN((size_t)shards, trainer->draws);
}

void trainer_lay_out(Trainer *trainer, const TrainerSize *size, Arena *arena) {
    const TrainSettings *train = &trainer->settings.train;
    const Model *model = trainer->model;
    trainer->draws = divide_up(train->batch, shares_fields(model) ? FRAMES_PER_SCENE_FIELD : 1);
    trainer->dealt = ARENA_NEW(arena, int32_t, trainer->draws);
    trainer->deck = deck_create(trainer->tracks, size->origins, train->seed, arena);
    trainer->optimizer = optimizer_create(train->optimizer, &model->parameters, arena);
    trainer->optimizer.weight_decay = train->weight_decay;
    if (model->physical)
        trainer->optimizer.beta2 = PHYSICAL_BETA2;
    trainer->gradients = gradients_create(&model->parameters, shard_count(trainer), arena);
    trainer->best_forces = ARENA_NEW(arena, float, model->parameters.size);
    if (model->classes_hidden)
        trainer->labels = ARENA_NEW(arena, uint8_t, size->rows);
    for (int member = 0; member < size->threads; member++)
        trainer->workspaces[member] = workspace_create(model, size->largest_frame, train->rollout, arena);
}

static void plan_phase(Trainer *trainer, Phase *phase, int first_tensor, int end_tensor, double rate) {
    const TrainSettings *train = &trainer->settings.train;
    const Parameters *all = &trainer->model->parameters;
    phase->parameters = *all;
    phase->parameters.count = end_tensor - first_tensor;
    for (int t = first_tensor; t < end_tensor; t++)
        phase->parameters.tensors[t - first_tensor] = all->tensors[t];
    if (end_tensor < all->count)
        phase->parameters.size = all->tensors[end_tensor].offset;
    phase->schedule = (Schedule){.kind = train->schedule, .rate = rate, .steps = phase->steps};
    if (train->schedule == SCHEDULE_STEP) {
        phase->schedule.steps = (int64_t)ceil(train->decay_epochs * (double)trainer->deck.count / train->batch);
        phase->schedule.factor = train->decay_factor;
    } else if (train->schedule != SCHEDULE_CONSTANT) {
        phase->schedule.warmup = (int64_t)(WARMUP_SHARE * (double)phase->steps);
    }
}

static void plan_phases(Trainer *trainer) {
    const Model *model = trainer->model;
    const TrainSettings *train = &trainer->settings.train;
    const double share = force_share(&model->settings, &model->scales);
    Phase *forces = &trainer->phases[PHASE_FORCES], *graph = &trainer->phases[PHASE_GRAPH];
    forces->first_step = 1;
    forces->steps = (int64_t)ceil(share * (double)train->steps);
    graph->first_step = forces->steps + 1;
    graph->steps = train->steps - forces->steps;
    graph->corrected = true;
    plan_phase(trainer, forces, 0, model->force_tensors, train->learning_rate);
    plan_phase(trainer, graph, model->physical ? model->force_tensors : 0, model->parameters.count,
               train->learning_rate * (model->physical ? GRAPH_RATE : 1));
}

// Forecasts like the test's, or the longest that fit, as many and as often as the run can afford.
static bool plan_validation(Trainer *trainer) {
    const Model *model = trainer->model;
    const TrainSettings *train = &trainer->settings.train;
    Horizon horizon = trainer->settings.horizon;
    int longest = longest_forecast(trainer->tracks, PART_VALIDATION, horizon.observe, horizon.predict);
    while (longest == 0 && horizon.observe > 2)
        longest = longest_forecast(trainer->tracks, PART_VALIDATION, horizon.observe /= 2, horizon.predict);
    horizon.predict = longest;
    if (longest > 0 && !windows_find(&trainer->validation, trainer->tracks, PART_VALIDATION, horizon, &trainer->arena))
        return false;
    const double frame = frame_cost(&model->settings, &model->scales, model->has_graph);
    const double run = (double)train->steps * train->batch * train->rollout, each = MAX(horizon.predict, 1);
    const double affordable =
        fmin(VALIDATION_SHARE * run / 8, (model->physical ? 1 : 4) * VALIDATION_COST / frame) / each;
    windows_thin(&trainer->validation, (size_t)ceil(fmax(affordable, LEAST_VALIDATION_OBJECTS / model->scales.crowd)));
    const double times = VALIDATION_SHARE * run / (each * (double)MAX(trainer->validation.count, 1));
    trainer->validate_every = (int64_t)ceil((double)train->steps / CLAMP(times, 4, model->physical ? 30 : 600));
    return true;
}

Trainer *trainer_create(Model *model, const AetherSettings *settings, const Tracks *tracks, int max_threads,
                        Error *error) {
    TrainerSize size = {tracks->row_count, deck_origins(tracks, NULL), .threads = max_threads};
    if (size.origins == 0) {
        error_set(error, ERROR_INVALID, "the training part has no step to learn from: give it more of the data");
        return NULL;
    }
    for (size_t f = 0; f < tracks->frame_count; f++)
        if (tracks->frames[f].part <= PART_VALIDATION)
            size.largest_frame = MAX(size.largest_frame, (size_t)tracks->frames[f].row_count);
    Trainer *trainer = calloc(1, sizeof *trainer);
    if (trainer) {
        trainer->model = model;
        trainer->tracks = tracks;
        trainer->settings = *settings;
        trainer_lay_out(trainer, &size, &trainer->arena);
    }
    if (!trainer || trainer->arena.failed || !plan_validation(trainer) ||
        !starting_weights_draw(model, tracks, size.largest_frame, settings->train.seed) ||
        (trainer->labels && !hidden_classes_label(tracks, &model->scales, trainer->labels))) {
        trainer_destroy(trainer);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    plan_phases(trainer);
    return trainer;
}

void trainer_destroy(Trainer *trainer) {
    if (trainer)
        arena_free(&trainer->arena);
    free(trainer);
}

size_t trainer_state(Trainer *trainer, TrainerArray arrays[TRAINER_MAX_ARRAYS]) {
    const size_t size = trainer->model->parameters.size;
    arrays[0] = (TrainerArray){"first_moments", trainer->optimizer.first, size};
    arrays[1] = (TrainerArray){"second_moments", trainer->optimizer.second, size};
    arrays[2] = (TrainerArray){"record", trainer->record, RECORD_COUNT};
    arrays[3] = (TrainerArray){"best_forces", trainer->best_forces, trainer->phases[PHASE_FORCES].parameters.size};
    return trainer->model->physical ? 4 : 3;
}
