// Trains a model on the training part of some tracks, and scores it on the validation part.
// A step's bits depend on the settings, the step's number, the weights and the state alone.
#pragma once

#include "core/aether/model/model.h"

typedef struct Trainer Trainer;

// Borrows the model and the tracks, and draws the model's starting weights: load any others afterwards.
// The settings are full, and no team passed later has more than `max_threads` members.
Trainer *trainer_create(Model *model, const AetherSettings *settings, const Tracks *tracks, int max_threads,
                        Error *error);
void trainer_destroy(Trainer *trainer);

typedef struct {
    double loss, learning_rate;
    bool validated;         // at regular steps and the last, when the validation part has anything to forecast
    double validation_loss; // of rollouts, in the data's units: the mean distance, or for LOSS_MSE the position MSE
} TrainerReport;

// Takes step number `step`, from 1 to settings.train.steps. Fails with ERROR_DIVERGED. Allocates nothing.
bool trainer_step(Trainer *trainer, int64_t step, Team *team, TrainerReport *report, Error *error);

// What a checkpoint holds beside the weights: read the arrays to save it, and overwrite them to resume.
typedef struct {
    const char *name;
    float *values;
    size_t count;
} TrainerArray;

enum { TRAINER_MAX_ARRAYS = 8 };

size_t trainer_state(Trainer *trainer, TrainerArray arrays[TRAINER_MAX_ARRAYS]);

// For the reference tests: sets `gradient`, parallel to the weights, to that of the mean loss of rollouts from these
// frames, and returns the loss. Changes no weight.
double trainer_gradient(Trainer *trainer, const int32_t *origins, size_t count, float *gradient);
