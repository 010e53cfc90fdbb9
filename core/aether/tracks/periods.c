#include "core/aether/tracks/periods.h"

#include "core/base/numbers.h"

enum { FEWEST_JUMPS = 2, SAMPLED_STEPS = 20000 };
static const double LONG_STEP = 0.99;     // the quantile of ordinary steps that counts as a long one
static const double LONGEST_STEP = 0.2;   // of the extent: with longer steps, a jump cannot be told from one
static const double EDGE_STEPS = 3;       // a wrap spans the extent to within this many long steps
static const double WRAP_SHARE = 0.8;     // of the jumps must do so; the rest may be mislinked rows
static const double SMOOTH_SCATTER = 0.1; // of a long step: tracks whose jumps scatter less can be interpolated
static const double AGREEMENT = 3;        // standard errors
static const double IQR_PER_SIGMA = 1.349, MEDIAN_INEFFICIENCY = 1.253;

typedef struct {
    double value, error; // both 0 for none
} Period;

typedef struct {
    const Tracks *tracks;
    int axis;
    double extent;
} Axis;

static double coordinate(const Axis *axis, int32_t row) {
    return axis->tracks->positions[(size_t)row * (size_t)axis->tracks->dims + (size_t)axis->axis];
}

// From a row to the same object's next. NaN where there is none.
static double step_from(const Axis *axis, int32_t row) {
    int32_t next = row == NO_ROW ? NO_ROW : axis->tracks->next[row];
    return next == NO_ROW ? NAN : coordinate(axis, next) - coordinate(axis, row);
}

static bool is_jump(const Axis *axis, double step) {
    return fabs(step) > axis->extent / 2;
}

static double long_step(const Axis *axis, double *scratch) {
    size_t rows = axis->tracks->row_count, count = 0;
    for (size_t row = 0; row < rows; row += divide_up(rows, SAMPLED_STEPS)) {
        double step = step_from(axis, (int32_t)row);
        if (!isnan(step) && !is_jump(axis, step))
            scratch[count++] = fabs(step);
    }
    return quantile(scratch, count, LONG_STEP);
}

// The period that makes the track smooth across a jump: the step is the cubic through the two steps on each side.
static double smoothing_period(const Axis *axis, int32_t row) {
    static const double WEIGHTS[] = {-1.0 / 6, 4.0 / 6, -1, 4.0 / 6, -1.0 / 6};
    double period = 0;
    for (int offset = -2; offset <= 2; offset++) {
        double step = step_from(axis, tracks_follow(axis->tracks, row, offset));
        period += offset != 0 && is_jump(axis, step) ? NAN : WEIGHTS[offset + 2] * step;
    }
    return fabs(period);
}

// Positions fall short of each side by about a step over the number of crossings. Smooth tracks give a second
// estimate, which also holds where a simulator lets objects stray outside the box before it wraps them.
static Period measure_period(const Axis *axis, double *scratch) {
    double step = long_step(axis, scratch), shortfall = 0;
    size_t jumps = 0, wraps = 0, smoothed = 0;
    for (int32_t row = 0; (size_t)row < axis->tracks->row_count; row++) {
        double jump = fabs(step_from(axis, row));
        jumps += is_jump(axis, jump);
        if (!is_jump(axis, jump) || jump < axis->extent - EDGE_STEPS * step)
            continue;
        wraps++;
        shortfall += axis->extent - jump;
        double period = smoothing_period(axis, row);
        if (smoothed < SAMPLED_STEPS && isfinite(period))
            scratch[smoothed++] = period;
    }
    if (wraps < FEWEST_JUMPS || (double)wraps < WRAP_SHARE * (double)jumps || !(step < LONGEST_STEP * axis->extent))
        return (Period){0};
    double gap = 2 * shortfall / ((double)wraps * (double)wraps);
    Period outer = {.value = axis->extent + gap, .error = gap};
    double scatter = (quantile(scratch, smoothed, 0.75) - quantile(scratch, smoothed, 0.25)) / IQR_PER_SIGMA;
    if (smoothed <= FEWEST_JUMPS || scatter > SMOOTH_SCATTER * step)
        return outer;
    Period smooth = {.value = quantile(scratch, smoothed, 0.5),
                     .error = MEDIAN_INEFFICIENCY * scatter / sqrt((double)smoothed)};
    bool strays = axis->extent - smooth.value > AGREEMENT * smooth.error + scatter;
    return strays || smooth.error < outer.error ? smooth : outer;
}

// People type their boxes, so of the values that the tracks allow, the one with the fewest digits is the likeliest.
static double roundest(Period period) {
    double tolerance = AGREEMENT * period.error;
    for (int digits = 0; period.value > 0 && pow(10, -digits) * period.value > AGREEMENT * tolerance; digits++) {
        double scale = pow(10, digits - floor(log10(period.value))), rounded = round(period.value * scale) / scale;
        if (fabs(rounded - period.value) <= tolerance)
            return rounded;
    }
    return period.value;
}

bool periods_find(const Tracks *tracks, double box[TRACKS_MAX_DIMS]) {
    Arena arena = {0};
    double *scratch = ARENA_NEW(&arena, double, SAMPLED_STEPS);
    if (!scratch)
        return false;
    for (int index = 0; index < tracks->dims; index++) {
        double span[2];
        tracks_span(tracks, index, tracks->row_count, span);
        box[index] = roundest(measure_period(&(Axis){tracks, index, span[1] - span[0]}, scratch));
    }
    arena_free(&arena);
    return true;
}
