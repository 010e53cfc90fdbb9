#include "core/aether/graph/sgd.h"

#include <math.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"

enum { LEAST_SHARDS = 4, MAX_SHARDS = 64, MEASURING_SHARDS = 16, FIRST_EPOCH_STREAM = 1 };

#define SHARD_CYCLES 2e7              // that repay a shard's own copy of the gradient
#define SHARD_CYCLES_PER_WEIGHT 200.0 // the same for a large network
#define WARMUP_SHARE 0.03             // of a cosine or linear schedule
#define LONGEST_STEP 0.02             // as a share of the time limit; a batch that takes longer is cut short

bool shard_is_late(const Shard *shard) {
    return isfinite(shard->deadline) && clock_seconds() > shard->deadline;
}

// Examples cut into runs that depend on their number alone, whichever member takes them.
typedef struct {
    const Objective *objective;
    const int32_t *examples;
    size_t count, shards;
    const Gradients *gradients; // or NULL
    double deadline;
    bool begun[MAX_SHARDS];
    Tally tallies[MAX_SHARDS];
} Shards;

static void run_shard(void *context, size_t index, int member) {
    Shards *shards = context;
    const size_t first = shards->count * index / shards->shards, end = shards->count * (index + 1) / shards->shards;
    Shard shard = {.examples = shards->examples + first,
                   .count = end - first,
                   .member = member,

                   .deadline = shards->deadline};
    if (index > 0 && shard_is_late(&shard))
        return;
    shards->begun[index] = true;
    shard.gradient = shards->gradients ? gradients_begin(shards->gradients, (int)index) : NULL;
    shards->tallies[index] = shards->objective->run(shards->objective->context, &shard);
}

// Leaves out the first shard that came too late, and all after it.
static Tally run_shards(Shards *shards, Team *team) {
    Tally sum = {0};
    team_run(team, shards->shards, run_shard, shards);
    size_t begun = 0;
    while (begun < shards->shards && shards->begun[begun])
        begun++;
    shards->shards = begun;
    for (const Tally *tally = shards->tallies; tally < shards->tallies + shards->shards; tally++) {
        sum.count += tally->count;
        sum.loss += tally->loss;
        sum.distance += tally->distance;
        sum.square += tally->square;
    }
    return sum;
}

Tally objective_measure(const Objective *objective, const int32_t *examples, size_t count, Team *team) {
    Shards shards = {.objective = objective,
                     .examples = examples,
                     .count = count,
                     .shards = MIN(count, MEASURING_SHARDS),
                     .deadline = INFINITY};
    return run_shards(&shards, team);
}

static void sampler_shuffle(Sampler *sampler, int64_t epoch) {
    Random random = random_seeded(sampler->seed, FIRST_EPOCH_STREAM + epoch);
    for (size_t i = 0; i < sampler->count; i++) {
        const size_t other = random_below(&random, i + 1);
        sampler->order[i] = sampler->order[other];
        sampler->order[other] = sampler->examples[i];
    }
    sampler->epoch = epoch;
}

// The `count` examples from number `first` on, counted across epochs.
static void sampler_draw(Sampler *sampler, int64_t first, size_t count, int32_t *examples) {
    for (size_t i = 0; i < count; i++) {
        const size_t number = first + i;
        if ((int64_t)(number / sampler->count) != sampler->epoch)
            sampler_shuffle(sampler, (int64_t)(number / sampler->count));
        examples[i] = sampler->order[number % sampler->count];
    }
}

// A power of two shares out evenly on most teams.
static int shard_count(const Parameters *parameters, int batch, double cycles) {
    const double least = fmax(SHARD_CYCLES, SHARD_CYCLES_PER_WEIGHT * (double)parameters->size);
    int shards = LEAST_SHARDS;
    while (shards < MAX_SHARDS && cycles * batch > 2 * shards * least)
        shards *= 2;
    return MIN(shards, batch);
}

Sgd sgd_create(const TrainSettings *settings, Parameters *parameters, size_t examples, double cycles, Arena *arena) {
    Sgd sgd = {.settings = *settings,
               .parameters = parameters,
               .sampler = {.count = examples, .epoch = -1, .seed = settings->seed}};
    sgd.sampler.examples = ARENA_NEW(arena, int32_t, examples);
    sgd.sampler.order = ARENA_NEW(arena, int32_t, examples);
    sgd.batch = ARENA_NEW(arena, int32_t, settings->batch);
    sgd.optimizer = optimizer_create(settings->optimizer, parameters, arena);
    sgd.optimizer.weight_decay = settings->weight_decay;
    sgd.gradients = gradients_create(parameters, shard_count(parameters, settings->batch, cycles), arena);
    return sgd;
}

int64_t sgd_place(const Sgd *sgd, int64_t step, double time_share) {
    return MAX(step, (int64_t)(CLAMP(time_share, 0, 1) * (double)sgd->settings.steps));
}

// The step schedule counts epochs, however long they take.
static double learning_rate(const Sgd *sgd, int64_t step, int64_t place) {
    const TrainSettings *settings = &sgd->settings;
    Schedule schedule = {.kind = settings->schedule, .rate = settings->learning_rate, .steps = settings->steps};
    if (schedule.kind == SCHEDULE_STEP) {
        schedule.steps = (int64_t)ceil(settings->decay_epochs * (double)sgd->sampler.count / settings->batch);
        schedule.factor = settings->decay_factor;
        return schedule_rate(&schedule, step);
    }
    if (schedule.kind != SCHEDULE_CONSTANT)
        schedule.warmup = (int64_t)(WARMUP_SHARE * (double)settings->steps);
    return schedule_rate(&schedule, place);
}

bool sgd_step(Sgd *sgd, const Objective *objective, int64_t step, int64_t place, Team *team, TrainerStep *report,
              Error *error) {
    const TrainSettings *settings = &sgd->settings;
    const Gradients *gradients = &sgd->gradients;
    sampler_draw(&sgd->sampler, (step - 1) * settings->batch, (size_t)settings->batch, sgd->batch);
    Shards shards = {.objective = objective,
                     .examples = sgd->batch,
                     .count = (size_t)settings->batch,
                     .shards = (size_t)gradients->count,
                     .gradients = gradients,
                     .deadline =
                         settings->max_seconds > 0 ? clock_seconds() + LONGEST_STEP * settings->max_seconds : INFINITY};
    const Tally tally = run_shards(&shards, team);
    const double norm = gradients_sum(gradients, (int)shards.shards, team);
    report->loss = tally.loss / tally.count;
    report->learning_rate = learning_rate(sgd, step, place);
    if (!isfinite(report->loss))
        return FAIL(error, ERROR_DIVERGED, "the loss stopped being finite at step %lld: lower train.learning_rate",
                    (long long)report->step);
    if (isfinite(norm))
        optimizer_step(&sgd->optimizer, sgd->parameters, gradients->shards, 1 / tally.count, report->learning_rate,
                       step, team);
    return true;
}

bool sgd_validation_due(Sgd *sgd, int64_t step, int64_t place) {
    const int64_t every = sgd->validate_every;
    const bool due = place == step ? step % every == 0 : place / every > sgd->validated / every;
    if (due)
        sgd->validated = place;
    return due || step == sgd->settings.steps;
}

void sgd_state(const Sgd *sgd, NamedArrays *state) {
    const size_t size = sgd->parameters->size;
    state->items[state->count++] = (NamedArray){"first_moments", ARRAY_FLOAT, sgd->optimizer.first, size};
    state->items[state->count++] = (NamedArray){"second_moments", ARRAY_FLOAT, sgd->optimizer.second, size};
}
