// Trains a model on the training part of some tracks, and scores it on the validation part.
// A step's bits depend on the settings, the step's number, the model and the state alone.
#pragma once

#include "core/aether/model/model.h"

typedef struct Trainer Trainer;

// Borrows the tracks, and the formulas in the settings, which are full. Goes on from a copy of `start` unless that is
// NULL; it must be of the same architecture, sizes, dimensions and classes, and `scales` are then its own. No team
// passed later has more than `max_threads` members.
Trainer *trainer_create(const AetherSettings *settings, const Scales *scales, const Tracks *tracks, const Model *start,
                        int max_threads, Error *error);
void trainer_destroy(Trainer *trainer); // which may be NULL

// The model as it stands, from creation on. The trainer owns it, and every step changes it.
Model *trainer_model(Trainer *trainer);

typedef struct {
    int64_t step;      // in: from 1 to settings.train.steps
    double time_share; // in: the share of the time limit already used, or 0

    // Each is NAN at a step that has none. While `physical` fits its forces it has `force_loss` alone.
    double force_loss; // minus the log-likelihood of a row
    double loss, learning_rate;
    double validation_loss; // of forecasts, in the data's units: the mean distance, or for LOSS_MSE the position MSE
    bool done;              // further steps would gain nothing
} TrainerStep;

// Fails with ERROR_DIVERGED, or without memory.
bool trainer_step(Trainer *trainer, Team *team, TrainerStep *step, Error *error);

// To resume from a checkpoint, before any step: copies the model. Then overwrite the state.
bool trainer_restore(Trainer *trainer, const Model *model, Error *error);

// What a checkpoint holds beside the model: read the arrays to save it, and overwrite them to resume.
NamedArrays trainer_state(Trainer *trainer);
