// The loss of one batch, and its gradient.
#pragma once

#include "core/pinn/classic/adam.h"
#include "core/pinn/classic/batches.h"

typedef struct BatchLoss BatchLoss;

// For one thread at a time. Lives in `arena` and borrows from the trainer; NULL without memory.
BatchLoss *batch_loss_create(AdamTrainer *trainer, Arena *arena);

// Adds the batch's share to the data and physics losses, and to the gradient of the total.
void batch_loss_add(BatchLoss *loss, const AdamBatch *batch, AdamLoss *sums, float *gradient);
