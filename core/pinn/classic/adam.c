#include "core/pinn/classic/adam.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/classic/loss.h"

enum { MAX_SHARDS = 16 };
// Less work than this, in batches times weights, is not worth handing to another thread.
static const size_t SHARD_WORK = 16384;
// For a shard's programs, which are not measured.
static const size_t SHARD_SLACK_BYTES = 1 << 20;
// Gradients shrink by decades as the curve spreads from the data, and with the usual 0.999 Adam's steps lag behind.
static const double SECOND_MOMENT_DECAY = 0.99;

// A shard is a run of batches with a gradient of its own.
typedef struct AdamWork {
    AdamBatch *batches;
    size_t batch_count;
    BatchLoss *losses[MAX_SHARDS];
    AdamLoss sums[MAX_SHARDS];
} AdamWork;

// Everything but the shards' losses. The arena may be measuring.
static void lay_out(AdamTrainer *trainer, const PinnProblem *problem, size_t measurements, const Kernels *kernels,
                    AdamWork *work) {
    Arena *arena = &trainer->arena;
    Parameters *parameters = &trainer->network.parameters;
    perceptron_create(&trainer->network, &trainer->options.shape, problem->unknown_count, kernels, arena);
    work->batches = adam_batches_create(problem, measurements, trainer->options.collocation, &work->batch_count, arena);
    size_t shards = MIN(work->batch_count, work->batch_count * parameters->size / SHARD_WORK);
    trainer->gradients = gradients_create(parameters, (int)CLAMP(shards, 1, MAX_SHARDS), arena);
    trainer->optimizer = optimizer_create(OPTIMIZER_ADAMW, parameters, arena);
    trainer->optimizer.beta2 = SECOND_MOMENT_DECAY;
}

bool adam_refuse(const char *feature, const char *pointer, Error *error) {
    return FAIL_FIELD(error, pointer, "adam does not support %s; use the default method, \"gauss-newton\"", feature);
}

bool adam_check(const PinnProblem *problem, Error *error) {
    if (problem->run_count > 1)
        return adam_refuse("runs", "/runs", error);
    if (problem->source.function_count > 0)
        return adam_refuse("functions", "/functions", error);
    if (problem->source.sensor_count > 0)
        return adam_refuse("sensors", "/sensors", error);
    if (problem->source.candidate_count > 0)
        return adam_refuse("candidates", "/candidates", error);
    if (problem->orders > JET_ORDERS)
        return adam_refuse("equations above the second order", "/equations", error);
    if (problem->state_count > JET_MAX_STATES)
        return adam_refuse("more than 12 states", "/equations", error);
    for (int i = 0; i < problem->state_count; i++)
        if (problem->has_blank[i])
            return adam_refuse("a ? in an equation", "", error) || FAIL_AT(error, "/equations/%d", i);
    for (int i = 0; i < problem->observable_count; i++)
        if (!problem->observables[i].is_direct)
            return adam_refuse("data that measure definitions", "", error) ||
                   FAIL_AT(error, "/definitions/%s", problem->observables[i].name);
    return true;
}

AdamSize adam_size(const PinnProblem *problem, const AdamOptions *options, size_t measurements) {
    AdamTrainer trainer = {{.measuring = true}, .options = *options};
    AdamWork work;
    lay_out(&trainer, problem, measurements, kernels_for(ISA_BASELINE), &work);
    int shards = trainer.gradients.count;
    for (int i = 0; i < shards; i++)
        perceptron_tape(&trainer.network, &trainer.arena);
    // Each row meets each weight in three multiply-adds.
    double rows = (double)(measurements + JET_ORDERS * options->collocation);
    double flops = 6 * rows * (double)trainer.network.parameters.size;
    return (AdamSize){sizeof trainer + trainer.arena.bytes + shards * SHARD_SLACK_BYTES, shards, flops};
}

AdamTrainer *adam_create(PinnProblem *problem, const AdamOptions *options, const Kernels *kernels, Error *error) {
    Arena arena = {0};
    AdamTrainer *trainer = ARENA_NEW(&arena, AdamTrainer, 1);
    AdamWork *work = ARENA_NEW(&arena, AdamWork, 1);
    if (arena.failed) {
        arena_free(&arena);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *trainer = (AdamTrainer){arena, problem, *options, .work = work};
    lay_out(trainer, problem, pinn_problem_measurements(problem), kernels, work);
    bool ready = !trainer->arena.failed;
    for (int i = 0; ready && i < trainer->gradients.count; i++) {
        work->losses[i] = batch_loss_create(trainer, &trainer->arena);
        ready = work->losses[i];
    }
    if (!ready) {
        adam_destroy(trainer);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    Random random = random_seeded(options->seed, 0);
    parameters_initialize(&trainer->network.parameters, &random);
    for (int i = 0; i < problem->unknown_count; i++)
        adam_set_unknown(trainer, i, isnan(problem->unknowns[i].guess) ? 1 : problem->unknowns[i].guess);
    return trainer;
}

void adam_destroy(AdamTrainer *trainer) {
    if (trainer)
        arena_free(&trainer->arena);
}

static void run_shard(void *context, size_t shard, int member) {
    (void)member;
    AdamTrainer *trainer = context;
    AdamWork *work = trainer->work;
    float *gradient = gradients_begin(&trainer->gradients, (int)shard);
    AdamLoss sums = {0};
    // Interleaved, since the batches with collocation points come first and cost the most.
    for (size_t i = shard; i < work->batch_count; i += trainer->gradients.count)
        batch_loss_add(work->losses[shard], &work->batches[i], &sums, gradient);
    work->sums[shard] = sums;
}

AdamLoss adam_gradient(AdamTrainer *trainer, Team *team) {
    int shards = trainer->gradients.count;
    team_run(team, shards, run_shard, trainer);
    if (shards > 1)
        gradients_sum(&trainer->gradients, shards, team);
    AdamLoss loss = {0};
    for (int i = 0; i < shards; i++) {
        loss.data += trainer->work->sums[i].data;
        loss.physics += trainer->work->sums[i].physics;
    }
    double weight = trainer->options.physics_weight;
    loss.total = loss.data + (weight > 0 ? weight * loss.physics : 0);
    return loss;
}

static bool fail_diverged(int64_t step, Error *error) {
    return FAIL(error, ERROR_DIVERGED,
                "the loss stopped being finite at step %lld; %s, or use train.method \"gauss-newton\"", (long long)step,
                step == 1 ? "check that the equations have a value for states near 0, choose units near 1"
                          : "lower train.learning_rate");
}

bool adam_step(AdamTrainer *trainer, int64_t step, Team *team, AdamLoss *loss, Error *error) {
    *loss = adam_gradient(trainer, team);
    if (!isfinite((float)loss->total))
        return fail_diverged(step, error);
    optimizer_step(&trainer->optimizer, &trainer->network.parameters, trainer->gradients.shards, 1,
                   trainer->options.learning_rate, step, team);
    for (int i = 0; i < trainer->problem->unknown_count; i++)
        adam_set_unknown(trainer, i, adam_unknown(trainer, i));
    return true;
}

double adam_unknown(const AdamTrainer *trainer, int unknown) {
    const PinnUnknown *bounds = &trainer->problem->unknowns[unknown];
    double value = trainer->network.parameters.values[trainer->network.unknowns + unknown];
    return CLAMP(value, bounds->min, bounds->max); // float32 may have rounded it just past a bound
}

void adam_parameters(const AdamTrainer *trainer, double *parameters) {
    for (int i = 0; i < trainer->problem->unknown_count; i++)
        parameters[pinn_parameter(trainer->problem, i, 0)] = adam_unknown(trainer, i);
}

void adam_set_unknown(AdamTrainer *trainer, int unknown, double value) {
    const PinnUnknown *bounds = &trainer->problem->unknowns[unknown];
    trainer->network.parameters.values[trainer->network.unknowns + unknown] =
        (float)CLAMP(value, bounds->min, bounds->max);
}
