#include <math.h>
#include <string.h>

#include "core/aether/train/trainer_parts.h"
#include "core/base/numbers.h"

enum { VALIDATION_SHARDS = 16, LEAST_ROUGH_SUBSTEPS = 3 };

// The first part of the force phase runs on fewer substeps, growing from this many times fewer.
#define ROUGH_SHARE 0.7
#define ROUGH_DIVISOR 8.0
#define LABELLED_SHARE 0.25 // of the steps go by the first guess at hidden classes; then the model knows better
#define CLIP_RATIO 2.0      // a gradient is cut to this many times the recent norm
#define NORM_MEMORY 0.95

// Origins cut into runs that depend on their number alone, whichever member takes them.
typedef struct {
    const Trainer *trainer;
    BatchRun run;
    const int32_t *origins;
    size_t count, shards;
    const Gradients *gradients; // or NULL
    Tally tallies[MAX_SHARDS];
} Shards;

static void run_shard(void *context, size_t shard, int member) {
    Shards *shards = context;
    const size_t first = shards->count * shard / shards->shards, end = shards->count * (shard + 1) / shards->shards;
    BatchRun run = shards->run;
    Tally tally = {0};
    run.rollout.workspace = shards->trainer->workspaces[member];
    batch_run(&run, shards->origins + first, end - first, &tally,
              shards->gradients ? gradients_begin(shards->gradients, (int)shard) : NULL);
    shards->tallies[shard] = tally;
}

static Tally run_shards(Shards *shards, Team *team) {
    Tally sum = {0};
    team_run(team, shards->shards, run_shard, shards);
    for (const Tally *tally = shards->tallies; tally < shards->tallies + shards->shards; tally++) {
        sum.count += tally->count;
        sum.loss += tally->loss;
        sum.distance += tally->distance;
        sum.square += tally->square;
    }
    return sum;
}

// Of the whole model, as it is used for forecasts.
static BatchRun training_run(const Trainer *trainer) {
    const Model *model = trainer->model;
    return (BatchRun){.rollout = {model, NULL, trainer->tracks, model->settings.substeps, model->has_graph},
                      .horizon = {trainer->settings.horizon.observe, trainer->settings.train.rollout},
                      .part = PART_TRAIN,
                      .loss = trainer->settings.train.loss,
                      .classes = trainer->labels ? trainer->labels : trainer->tracks->classes};
}

static double validation_loss(const Trainer *trainer, Team *team) {
    const Windows *windows = &trainer->validation;
    const Units *units = &trainer->model->units;
    Shards shards = {trainer, training_run(trainer), windows->origins, windows->count,
                     MIN(windows->count, VALIDATION_SHARDS)};
    shards.run.horizon = windows->horizon;
    shards.run.part = PART_VALIDATION;
    shards.run.infers_classes = true;
    const Tally tally = run_shards(&shards, team);
    return shards.run.loss == LOSS_MSE ? tally.square * units->length * units->length / (tally.count * units->dims)
                                       : tally.distance * units->length / tally.count;
}

// The correction is trained on the forces that validated best, which on scant data are not the last.
static void keep_best_forces(Trainer *trainer, const Phase *phase, double loss) {
    const float relative =
        (float)(loss / pow(trainer->model->units.length, trainer->settings.train.loss == LOSS_MSE ? 2 : 1));
    float *best = &trainer->record[RECORD_BEST_LOSS];
    if (*best == 0 || relative < *best) {
        *best = relative;
        memcpy(trainer->best_forces, phase->parameters.values, phase->parameters.size * sizeof(float));
    }
}

static void begin_correction(Trainer *trainer) {
    Parameters *forces = &trainer->phases[PHASE_FORCES].parameters;
    if (trainer->record[RECORD_BEST_LOSS] > 0) {
        memcpy(forces->values, trainer->best_forces, forces->size * sizeof(float));
        parameters_refresh(forces, NULL);
    }
    trainer->record[RECORD_TYPICAL_NORM] = 0;
}

// What to multiply a gradient of this norm by, so that one chaotic batch cannot throw the weights far.
static double clip(Trainer *trainer, double norm) {
    float *typical = &trainer->record[RECORD_TYPICAL_NORM];
    const double factor = *typical > 0 ? clip_factor(norm, CLIP_RATIO * *typical) : 1;
    *typical = (float)(*typical > 0 ? NORM_MEMORY * *typical + (1 - NORM_MEMORY) * factor * norm : norm);
    return factor;
}

static int rough_substeps(int substeps, double progress) {
    const double rough = ceil(substeps / pow(ROUGH_DIVISOR, fmax(0, 1 - progress / ROUGH_SHARE)));
    return MAX((int)rough, MIN(substeps, LEAST_ROUGH_SUBSTEPS));
}

// Leaves the summed gradient in the first shard, and its norm in `norm`.
static Tally step_gradient(Trainer *trainer, const Phase *phase, int64_t step, Team *team, double *norm) {
    const Model *model = trainer->model;
    Gradients gradients = trainer->gradients;
    gradients.size = phase->parameters.size;
    deck_deal(&trainer->deck, (step - 1) * (int64_t)trainer->draws, trainer->draws, trainer->dealt);
    Shards shards = {trainer, training_run(trainer), trainer->dealt, trainer->draws, gradients.count, &gradients};
    Rollout *rollout = &shards.run.rollout;
    shards.run.shares_fields = model->physical && model->field.dynamic;
    shards.run.infers_classes = (double)step > LABELLED_SHARE * (double)trainer->settings.train.steps;
    shards.run.seed = trainer->settings.train.seed + step;
    rollout->corrected = phase->corrected;
    rollout->forces_frozen = model->physical && phase->corrected;
    if (!phase->corrected)
        rollout->substeps = rough_substeps(rollout->substeps, (double)step / (double)phase->steps);
    const Tally tally = run_shards(&shards, team);
    *norm = gradients_sum(&gradients, gradients.count, team);
    return tally;
}

bool trainer_step(Trainer *trainer, int64_t step, Team *team, TrainerReport *report, Error *error) {
    const bool physical = trainer->model->physical;
    Phase *phase = &trainer->phases[step >= trainer->phases[PHASE_GRAPH].first_step];
    const int64_t phase_step = step - phase->first_step + 1;
    if (phase->corrected && phase_step == 1)
        begin_correction(trainer);
    double norm;
    const Tally tally = step_gradient(trainer, phase, step, team, &norm);
    *report = (TrainerReport){tally.loss / tally.count, schedule_rate(&phase->schedule, phase_step)};
    if (!isfinite(report->loss))
        return FAIL(error, ERROR_DIVERGED, "the loss stopped being finite at step %lld: lower train.learning_rate",
                    (long long)step);
    if (isfinite(norm))
        optimizer_step(&trainer->optimizer, &phase->parameters, trainer->gradients.shards,
                       (physical ? clip(trainer, norm / tally.count) : 1) / tally.count, report->learning_rate,
                       phase_step, team);
    if (trainer->validation.count > 0 && (phase_step % trainer->validate_every == 0 || phase_step == phase->steps)) {
        report->validation_loss = validation_loss(trainer, team);
        report->validated = isfinite(report->validation_loss);
        if (report->validated && !phase->corrected)
            keep_best_forces(trainer, phase, report->validation_loss);
    }
    return true;
}

double trainer_gradient(Trainer *trainer, const int32_t *origins, size_t count, float *gradient) {
    const Gradients *gradients = &trainer->gradients;
    Shards shards = {trainer, training_run(trainer), origins, count, 1, gradients};
    const Tally tally = run_shards(&shards, NULL);
    gradients->kernels->combine(gradients->size, (float)(1 / tally.count), gradients->shards, 0, gradients->shards,
                                gradient);
    return tally.loss / tally.count;
}
