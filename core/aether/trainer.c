// Also the settings, whose defaults and limits are each architecture's own.
#include <stdlib.h>

#include "core/aether/forecast/score.h"
#include "core/aether/model/architecture.h"
#include "core/base/numbers.h"

// Scoring starts once the trainer has gone. Its model and workspaces take at most half of what that did.
enum { TRAINING_PER_FORECASTING = 2 };

static const TrainerOperations *const OPERATIONS[] = {
    [ARCHITECTURE_PHYSICAL] = &PHYSICAL_TRAINER,
    [ARCHITECTURE_PAPER] = &PAPER_TRAINER,
    [ARCHITECTURE_LEGACY] = NULL,
};

static const TrainerOperations *operations(const Trainer *trainer) {
    return OPERATIONS[trainer->settings.model.architecture];
}

AetherSettings aether_settings(void) {
    return (AetherSettings){
        .model = {.architecture = ARCHITECTURE_PHYSICAL,
                  .field = FIELD_STATIC,
                  .dynamics = DYNAMICS_AUTO,
                  .target = TARGET_STATE,
                  .normalize = true,
                  .hidden = AUTO,
                  .layers = AUTO,
                  .neighbours = AUTO,
                  .substeps = AUTO},
        .train = {.steps = AUTO,
                  .epochs = AUTO,
                  .batch = AUTO,
                  .rollout = AUTO,
                  .optimizer = AUTO,
                  .loss = AUTO,
                  .schedule = AUTO,
                  .decay_epochs = AUTO,
                  .decay_factor = AUTO,
                  .learning_rate = AUTO,
                  .weight_decay = AUTO},
        .horizon = {.observe = DEFAULT_OBSERVE, .predict = DEFAULT_PREDICT},
    };
}

bool settings_check(const ModelSettings *settings, int dims, Error *error) {
    const TrainerOperations *own = OPERATIONS[settings->architecture];
    return !own || !own->check || own->check(settings, dims, error);
}

void settings_fill(AetherSettings *settings, const Scales *scales, const Tracks *tracks) {
    const TrainerOperations *own = OPERATIONS[settings->model.architecture];
    if (own)
        own->fill(settings, scales, tracks);
}

size_t settings_memory(const AetherSettings *settings, int dims, size_t rows, size_t largest_frame, int threads,
                       size_t report_bytes) {
    const TrainerOperations *own = OPERATIONS[settings->model.architecture];
    const ProblemSize size = {.dims = dims, .threads = threads, .rows = rows, .largest_frame = largest_frame};
    const size_t training = (own ? own : &PHYSICAL_TRAINER)->memory(settings, &size);
    const size_t scoring = scores_memory(settings->horizon, dims, rows, largest_frame, threads);
    return MAX(training, scoring + report_bytes + training / TRAINING_PER_FORECASTING);
}

Trainer *trainer_create(const AetherSettings *settings, const Scales *scales, const Tracks *tracks, const Model *start,
                        int max_threads, Error *error) {
    const TrainerOperations *own = OPERATIONS[settings->model.architecture];
    if (!own) {
        error_set(error, ERROR_INVALID, "a physical model stored by 0.1.0 cannot be trained further");
        return NULL;
    }
    Trainer *trainer = calloc(1, own->trainer_size);
    if (!trainer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    trainer->settings = *settings;
    trainer->tracks = tracks;
    trainer->model = model_import(&settings->model, scales, NULL, error);
    if (trainer->model && own->start(trainer, start, max_threads, error))
        return trainer;
    trainer_destroy(trainer);
    return NULL;
}

void trainer_destroy(Trainer *trainer) {
    if (!trainer)
        return;
    if (operations(trainer)->release)
        operations(trainer)->release(trainer);
    model_destroy(trainer->model);
    arena_free(&trainer->arena);
    free(trainer);
}

Model *trainer_model(Trainer *trainer) {
    return trainer->model;
}

bool trainer_step(Trainer *trainer, Team *team, TrainerStep *step, Error *error) {
    step->force_loss = step->loss = step->learning_rate = step->validation_loss = NAN;
    step->done = false;
    return operations(trainer)->step(trainer, team, step, error);
}

bool trainer_restore(Trainer *trainer, const Model *model, Error *error) {
    return operations(trainer)->restore(trainer, model, error);
}

NamedArrays trainer_state(Trainer *trainer) {
    return operations(trainer)->state(trainer);
}
