#include "core/pinn/classic/batches.h"

#include <math.h>

#include "core/base/numbers.h"

// What has been dealt out so far.
typedef struct {
    const PinnProblem *problem;
    size_t collocation_total, collocation;
    int condition;
    size_t *rows; // [series_count]
    float *time;
    Target *target;
} Dealer;

// The time of the earliest measurement left among the series on values, or on derivatives; infinite for none.
static double next_time(const Dealer *dealer, bool derivatives) {
    double time = INFINITY;
    for (int i = 0; i < dealer->problem->runs->series_count; i++) {
        const PinnSeries *series = &dealer->problem->runs->series[i];
        const PinnObservable *measured = &dealer->problem->observables[series->observable];
        if ((measured->order > 0) == derivatives && dealer->rows[i] < series->count)
            time = fmin(time, series->times[dealer->rows[i]]);
    }
    return time;
}

// Deals up to `room` points, numbered from `first`, and returns how many. Series measured together share their points.
static int deal_measurements(Dealer *dealer, bool derivatives, int first, int room) {
    int count = 0;
    for (double time; count < room && isfinite(time = next_time(dealer, derivatives)); count++) {
        *dealer->time++ = (float)time;
        for (int i = 0; i < dealer->problem->runs->series_count; i++) {
            const PinnSeries *series = &dealer->problem->runs->series[i];
            const PinnObservable *measured = &dealer->problem->observables[series->observable];
            size_t *row = &dealer->rows[i];
            if ((measured->order > 0) != derivatives || *row == series->count || series->times[*row] != time)
                continue;
            double weight = series->sigma > 0 ? 1 / pinn_series_sigma(series, *row) : 1;
            *dealer->target++ = (Target){first + count, (short)measured->state, (short)measured->order,
                                         (float)series->values[(*row)++], (float)weight};
        }
    }
    return count;
}

static AdamBatch deal_batch(Dealer *dealer) {
    const PinnRun *run = dealer->problem->runs;
    AdamBatch batch = {.points.times = dealer->time,
                       .first_collocation = dealer->collocation,
                       .first_condition = dealer->condition,
                       .targets = dealer->target};
    int plain = deal_measurements(dealer, false, 0, PERCEPTRON_PLAIN), jets = 0;
    for (; jets < PERCEPTRON_JETS && dealer->collocation < dealer->collocation_total; jets++)
        *dealer->time++ = (float)evenly_spaced(run->start, run->end, dealer->collocation_total, dealer->collocation++);
    batch.collocation_count = jets;
    for (; jets < PERCEPTRON_JETS && dealer->condition < run->condition_count; jets++)
        *dealer->time++ = (float)run->conditions[dealer->condition++].time;
    batch.condition_count = jets - batch.collocation_count;
    batch.points.plain = plain;
    batch.points.jets = jets + deal_measurements(dealer, true, plain + jets, PERCEPTRON_JETS - jets);
    batch.target_count = (int)(dealer->target - batch.targets);
    return batch;
}

AdamBatch *adam_batches_create(const PinnProblem *problem, size_t measurements, size_t collocation, size_t *count,
                               Arena *arena) {
    size_t points = measurements + collocation + problem->runs->condition_count;
    size_t most = divide_up(points, PERCEPTRON_JETS); // no problem of this size has more batches
    AdamBatch *batches = ARENA_NEW(arena, AdamBatch, most);
    Dealer dealer = {.problem = problem,
                     .collocation_total = collocation,
                     .rows = ARENA_NEW(arena, size_t, problem->runs->series_count),
                     .time = ARENA_NEW(arena, float, points),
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
