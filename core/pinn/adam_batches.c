#include "core/pinn/adam_batches.h"

#include <math.h>

#include "core/base/numbers.h"

// What has been dealt out so far.
typedef struct {
    const PinnProblem *problem;
    size_t collocation_total, collocation;
    int condition;
    size_t rows[PINN_MAX_SERIES];
    float *time;
    Target *target;
} Dealer;

// The time of the earliest measurement left among the series on values, or on derivatives; infinite for none.
static double next_time(const Dealer *dealer, bool derivatives) {
    double time = INFINITY;
    for (int i = 0; i < dealer->problem->series_count; i++) {
        const PinnSeries *series = &dealer->problem->series[i];
        if ((series->order > 0) == derivatives && dealer->rows[i] < series->count)
            time = fmin(time, series->times[dealer->rows[i]]);
    }
    return time;
}

// Deals up to `room` points, numbered from `first`, and returns how many. Series measured together share their points.
static int deal_measurements(Dealer *dealer, bool derivatives, int first, int room) {
    int count = 0;
    for (double time; count < room && isfinite(time = next_time(dealer, derivatives)); count++) {
        *dealer->time++ = (float)time;
        for (int i = 0; i < dealer->problem->series_count; i++) {
            const PinnSeries *series = &dealer->problem->series[i];
            size_t *row = &dealer->rows[i];
            if ((series->order > 0) != derivatives || *row == series->count || series->times[*row] != time)
                continue;
            double weight = series->sigma > 0 ? 1 / series->sigma : 1;
            *dealer->target++ = (Target){first + count, (short)series->state, (short)series->order,
                                         (float)series->values[(*row)++], (float)weight};
        }
    }
    return count;
}

static AdamBatch deal_batch(Dealer *dealer) {
    const PinnProblem *problem = dealer->problem;
    AdamBatch batch = {.points.times = dealer->time,
                       .first_collocation = dealer->collocation,
                       .first_condition = dealer->condition,
                       .targets = dealer->target};
    int plain = deal_measurements(dealer, false, 0, PERCEPTRON_PLAIN), jets = 0;
    for (; jets < PERCEPTRON_JETS && dealer->collocation < dealer->collocation_total; jets++)
        *dealer->time++ =
            (float)evenly_spaced(problem->start, problem->end, dealer->collocation_total, dealer->collocation++);
    batch.collocation_count = jets;
    for (; jets < PERCEPTRON_JETS && dealer->condition < problem->condition_count; jets++)
        *dealer->time++ = (float)problem->conditions[dealer->condition++].time;
    batch.condition_count = jets - batch.collocation_count;
    batch.points.plain = plain;
    batch.points.jets = jets + deal_measurements(dealer, true, plain + jets, PERCEPTRON_JETS - jets);
    batch.target_count = (int)(dealer->target - batch.targets);
    return batch;
}

static size_t points_at_most(size_t measurements, size_t collocation) {
    return measurements + collocation + PINN_MAX_CONDITIONS;
}

// No problem of this size has more batches.
static size_t most_batches(size_t measurements, size_t collocation) {
    return divide_up(points_at_most(measurements, collocation), PERCEPTRON_JETS);
}

AdamBatch *adam_batches_create(const PinnProblem *problem, size_t measurements, size_t collocation, size_t *count,
                               Arena *arena) {
    size_t most = most_batches(measurements, collocation);
    AdamBatch *batches = ARENA_NEW(arena, AdamBatch, most);
    Dealer dealer = {problem, collocation, .time = ARENA_NEW(arena, float, points_at_most(measurements, collocation)),
                     .target = ARENA_NEW(arena, Target, measurements + 1)};
    *count = most;
    if (arena->measuring || arena->failed)
        return NULL;
    for (*count = 0; *count < most; ++*count) {
        batches[*count] = deal_batch(&dealer);
        if (jet_batch_rows(&batches[*count].points) == 0)
            break;
    }
    return batches;
}
