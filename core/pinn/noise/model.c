#include "core/pinn/noise/model.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/columns.h"

enum { BLOCK_ROWS = 256, STEP_SAMPLES = 101 };
#define JITTER 0.01 // of the memory: the cubic for the exponential is then good to 1e-9

double design_typical_step(const DesignSeries *series) {
    double steps[STEP_SAMPLES];
    size_t count = 0, stride = divide_up(series->rows, STEP_SAMPLES);
    for (size_t row = 1; row < series->rows; row += stride)
        if (series->times[row] > series->times[row - 1])
            steps[count++] = series->times[row] - series->times[row - 1];
    if (count > 0)
        return quantile(steps, count, 0.5);
    return series->rows > 1 ? (series->times[series->rows - 1] - series->times[0]) / (double)series->rows : 0;
}

bool noise_model_init(NoiseModel *model, const Design *design, Arena *arena) {
    *model = (NoiseModel){
        .sensors = ARENA_NEW(arena, SensorNoise, design->sensor_count),
        .levels = ARENA_NEW(arena, double, design->series_count),
        .aside = ARENA_NEW(arena, bool *, design->series_count),
    };
    for (int series = 0; series < design->series_count && !arena->failed; series++) {
        model->levels[series] = 1;
        model->aside[series] = ARENA_NEW(arena, bool, design->series[series].rows);
    }
    return !arena->failed;
}

void noise_model_assign(NoiseModel *model, const NoiseModel *from, const Design *design) {
    memcpy(model->sensors, from->sensors, design->sensor_count * sizeof *model->sensors);
    memcpy(model->levels, from->levels, design->series_count * sizeof *model->levels);
    memcpy(model->forces, from->forces, sizeof model->forces);
    for (int series = 0; series < design->series_count; series++)
        memcpy(model->aside[series], from->aside[series], design->series[series].rows);
    model->pooled = from->pooled;
    model->forced = from->forced;
}

// As noise_deviations, for all rows.
static void shape_deviations(const DesignSeries *series, const SensorNoise *noise, double *deviations) {
    double peak = 0, floor = pow(noise->floor, noise->power);
    for (size_t row = 0; noise->power && row < series->rows; row++)
        peak = MAX(peak, fabs(series->signal[row]));
    if (series->sigmas)
        memcpy(deviations, series->sigmas, series->rows * sizeof *deviations);
    for (size_t row = 0; !series->sigmas && row < series->rows; row++)
        deviations[row] = series->scale;
    for (size_t row = 0; peak > 0 && row < series->rows; row++) {
        double share = fabs(series->signal[row]) / peak;
        deviations[row] *= sqrt(floor + (noise->power == 2 ? share * share : share));
    }
}

void noise_deviations(const Design *design, const NoiseModel *model, int series, double *deviations) {
    const DesignSeries *rows = &design->series[series];
    shape_deviations(rows, &model->sensors[rows->sensor], deviations);
    const bool *aside = model->aside[series], *end = aside + rows->rows;
    for (const bool *next = aside; (next = memchr(next, true, end - next)); next++)
        deviations[next - aside] = INFINITY;
}

// The filter of the slow part, whose variance P does not depend on the data.
typedef struct {
    const SensorNoise *noise;
    double time, decay;            // of the last move
    double rate, step, step_decay; // one over the memory; a usual step, and its decay
    double variance;
} SlowFilter;

static SlowFilter slow_start(const DesignSeries *series, const SensorNoise *noise) {
    return (SlowFilter){.noise = noise,
                        .time = series->rows > 0 ? series->times[0] : 0,
                        .decay = 1,
                        .rate = noise->slow_variance > 0 ? 1 / noise->slow_time : 0,
                        .step_decay = 1,
                        .variance = noise->slow_variance};
}

// P = decay^2 P + (1 - decay^2) * the stationary variance. Steps that only jitter need no new exponential.
static inline void slow_move(SlowFilter *filter, double time) {
    double step = time - filter->time, stationary = filter->noise->slow_variance;
    double excess = (step - filter->step) * filter->rate;
    if (fabs(excess) > JITTER) {
        filter->step = step;
        filter->step_decay = exp(-step * filter->rate);
        excess = 0;
    }
    filter->decay = filter->step_decay * (1 - excess + excess * excess * (0.5 - excess * (1.0 / 6)));
    filter->decay = MIN(filter->decay, 1);
    filter->time = time;
    double kept = filter->decay * filter->decay;
    filter->variance = stationary * (1 - kept) + kept * filter->variance;
}

// Gathers a series' whitened rows into their Gram matrix, a block at a time.
typedef struct {
    const DesignSeries *series;
    Whitened *whitened;
    SlowFilter filter;
    double *slow; // [width], the filter's estimate for each column
    int width, waiting;
    double *block;      // [BLOCK_ROWS][width]
    double *deviations; // [rows]
    double product;     // of the deviations not yet in the determinant, to save on logarithms
} Gatherer;

static Gatherer gatherer_start(const Design *design, const NoiseModel *model, int series, Whitened *whitened,
                               Arena *arena) {
    const DesignSeries *rows = &design->series[series];
    int width = design_series_width(design, rows);
    Gatherer gatherer = {.series = rows,
                         .whitened = whitened,
                         .filter = slow_start(rows, &model->sensors[rows->sensor]),
                         .slow = ARENA_NEW(arena, double, width),
                         .width = width,
                         .block = ARENA_NEW(arena, double, MIN(rows->rows, BLOCK_ROWS) * width),
                         .deviations = ARENA_NEW(arena, double, rows->rows),
                         .product = 1};
    memset(whitened->gram, 0, (size_t)width * width * sizeof(double));
    whitened->log_determinant = 0;
    whitened->rows = 0;
    for (size_t row = 0; whitened->innovations && row < rows->rows; row++)
        whitened->innovations[row] = NAN;
    if (arena->failed)
        return gatherer;
    noise_deviations(design, model, series, gatherer.deviations);
    for (size_t row = 0; rows->passed_over > 0 && row < rows->rows; row++)
        gatherer.deviations[row] = row % (rows->passed_over + 1) ? INFINITY : gatherer.deviations[row];
    return gatherer;
}

static void gatherer_flush(Gatherer *gatherer) {
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, gatherer->width, gatherer->width, gatherer->waiting, 1,
                gatherer->block, gatherer->width, gatherer->block, gatherer->width, 1, gatherer->whitened->gram,
                gatherer->width);
    gatherer->whitened->log_determinant += 2 * log(gatherer->product);
    gatherer->whitened->rows += gatherer->waiting;
    gatherer->product = 1;
    gatherer->waiting = 0;
}

static double *gatherer_next(const Gatherer *gatherer) {
    return gatherer->block + (size_t)gatherer->waiting * gatherer->width;
}

// Takes the row written at gatherer_next, which was divided by `deviation`.
static inline void gatherer_add(Gatherer *gatherer, size_t row, double deviation) {
    Whitened *whitened = gatherer->whitened;
    if (whitened->innovations) {
        const double *white = gatherer_next(gatherer);
        whitened->innovations[row] = 0;
        for (int c = 0; c < gatherer->width; c++)
            whitened->innovations[row] += white[c] * whitened->combination[design_column(gatherer->series, c)];
    }
    gatherer->product *= deviation;
    if (gatherer->product > 1e100 || gatherer->product < 1e-100) {
        whitened->log_determinant += 2 * log(gatherer->product);
        gatherer->product = 1;
    }
    if (++gatherer->waiting == BLOCK_ROWS)
        gatherer_flush(gatherer);
}

// Divides a row by its deviation and takes out the slow part. Returns all that it was divided by.
static inline double whiten_row(Gatherer *gatherer, size_t row, double *restrict white) {
    SlowFilter *filter = &gatherer->filter;
    int width = gatherer->width;
    const double *columns = gatherer->series->columns + row * width;
    double deviation = gatherer->deviations[row], weight = 1 / deviation, *restrict slow = gatherer->slow;
    if (filter->noise->slow_variance == 0) {
        for (int c = 0; c < width; c++)
            white[c] = columns[c] * weight;
        return deviation;
    }
    slow_move(filter, gatherer->series->times[row]);
    double total = 1 + filter->variance, inverse = 1 / total, gain = filter->variance * inverse, root = sqrt(inverse);
    double decay = filter->decay;
    int c = 0;
    for (; c + COLUMN_LANES <= width; c += COLUMN_LANES) {
        ColumnLanes expected = decay * *(ColumnLanes *)(slow + c),
                    innovation = *(const ColumnLanes *)(columns + c) * weight - expected;
        *(ColumnLanes *)(slow + c) = expected + gain * innovation;
        *(ColumnLanes *)(white + c) = innovation * root;
    }
    for (; c < width; c++) {
        double expected = decay * slow[c], innovation = columns[c] * weight - expected;
        slow[c] = expected + gain * innovation;
        white[c] = innovation * root;
    }
    filter->variance = gain;
    return deviation * root * total;
}

static void whiten_series(Gatherer *gatherer) {
    for (size_t row = 0; row < gatherer->series->rows; row++)
        if (!isinf(gatherer->deviations[row]))
            gatherer_add(gatherer, row, whiten_row(gatherer, row, gatherer_next(gatherer)));
}

// The slow part is taken out first. That only scales and delays what a force does near the system's own frequencies.
static void whiten_forced_run(const NoiseModel *model, const DesignRun *run, Gatherer *gatherers, double *scratch) {
    const StateSpace *space = run->space;
    int width = gatherers->width;
    double *data = scratch;
    Kalman filter = pinn_kalman_start(space, model->forces, width, scratch + width);
    for (size_t i = 0; i < space->observation_count; i++) {
        const Observation *seen = &space->observations[i];
        if (seen->series < 0 || isinf(gatherers[seen->series].deviations[seen->row]))
            continue;
        Gatherer *gatherer = &gatherers[seen->series];
        double ratio = model->levels[run->first_series + seen->series] / model->levels[0];
        double deviation = whiten_row(gatherer, seen->row, data), *white = gatherer_next(gatherer);
        for (int c = 0; c < width; c++)
            data[c] *= deviation;
        while (filter.node < seen->node)
            pinn_kalman_predict(&filter);
        double variance = pinn_kalman_update(&filter, space->gradients + i * space->size,
                                             deviation * deviation * ratio * ratio, data, white);
        double weight = ratio / sqrt(variance);
        for (int c = 0; c < width; c++)
            white[c] *= weight;
        gatherer_add(gatherer, seen->row, 1 / weight);
    }
}

static bool whiten_run(const Design *design, const NoiseModel *model, int index, int sensor, Whitened *whitened) {
    Arena arena = {0};
    const DesignRun *run = &design->runs[index];
    int width = design_width(design, index);
    Gatherer *gatherers = ARENA_NEW(&arena, Gatherer, run->series_count);
    double *scratch = ARENA_NEW(&arena, double, (2 * KALMAN_MAX_SIZE + 1) * width);
    for (int i = 0, series = run->first_series; i < run->series_count && !arena.failed; i++, series++) {
        const DesignSeries *rows = &design->series[series];
        if (!model->forced && sensor >= 0 && rows->sensor != sensor)
            continue;
        gatherers[i] = gatherer_start(design, model, series, &whitened[series], &arena);

        if (!model->forced && !arena.failed)
            whiten_series(&gatherers[i]);
    }
    bool ok = !arena.failed;
    if (ok && model->forced && run->series_count > 0)
        whiten_forced_run(model, run, gatherers, scratch);
    for (int i = 0; ok && i < run->series_count; i++)
        if (gatherers[i].whitened) {
            gatherer_flush(&gatherers[i]);
            work_spend(design->work,
                       (double)gatherers[i].whitened->rows * gatherers[i].width * (model->forced ? 12 : 4));
        }
    arena_free(&arena);
    return ok;
}

bool noise_whiten(const Design *design, const NoiseModel *model, int sensor, Whitened *whitened) {
    for (int run = 0; run < design->run_count; run++)
        if (!whiten_run(design, model, run, sensor, whitened))
            return false;
    return true;
}

typedef struct {
    double mean, variance;
} Estimate;

// The slow part at each row, from the rows on one side of it alone. The process looks the same backwards.
static void predict_slow(const DesignSeries *series, const SensorNoise *noise, const bool *aside, const double *scaled,
                         bool backwards, Estimate *estimates) {
    SlowFilter filter = slow_start(series, noise);
    double mean = 0, sign = backwards ? -1 : 1;
    filter.time = sign * series->times[backwards ? series->rows - 1 : 0];
    for (size_t i = 0; i < series->rows; i++) {
        size_t row = backwards ? series->rows - 1 - i : i;
        slow_move(&filter, sign * series->times[row]);
        mean *= filter.decay;
        estimates[row] = (Estimate){.mean = mean, .variance = filter.variance};
        if (!aside[row]) {
            filter.variance /= 1 + filter.variance;
            mean += filter.variance * (scaled[row] - mean);
        }
    }
}

bool noise_surprises(const Design *design, const NoiseModel *model, int series, const double *residuals,
                     double *surprises) {
    const DesignSeries *rows = &design->series[series];
    const SensorNoise *noise = &model->sensors[rows->sensor];
    shape_deviations(rows, noise, surprises);
    for (size_t row = 0; row < rows->rows; row++)
        surprises[row] = residuals[row] / (surprises[row] * model->levels[series]);
    if (noise->slow_variance == 0)
        return true;
    Estimate *before = malloc((2 * rows->rows + 1) * sizeof *before);
    if (!before)
        return false;
    Estimate *after = before + rows->rows;
    predict_slow(rows, noise, model->aside[series], surprises, false, before);
    predict_slow(rows, noise, model->aside[series], surprises, true, after);
    for (size_t row = 0; row < rows->rows; row++) { // both sides count the stationary variance, so one is taken back
        double variance = 1 / (1 / before[row].variance + 1 / after[row].variance - 1 / noise->slow_variance);
        double mean = variance * (before[row].mean / before[row].variance + after[row].mean / after[row].variance);
        surprises[row] = (surprises[row] - mean) / sqrt(1 + variance);
    }
    free(before);
    return true;
}
