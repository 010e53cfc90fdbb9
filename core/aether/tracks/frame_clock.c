#include "core/aether/tracks/frame_clock.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"

static const double ALIKE_RATIO = 1.25;   // steps within this factor count as one kind
static const double JITTER_REACH = 0.51;  // a step this close to the commonest, as a share of it, is no gap
static const double SHORTEST_STEP = 0.55; // an object seen again sooner, in steps, is in one frame twice
static const double CLOCK_GAIN = 0.5;     // how much of a frame's lateness moves the expected time of the next
static const double LONGEST_GAP = 1e12;   // in frames; keeps the numbers from overflowing
enum { STEP_DIGITS = 8 };

// Drops the noise that subtracting times leaves, so that a step of 0.1 is 0.1 wherever the times start.
static double round_to_digits(double value) {
    double scale = pow(10, STEP_DIGITS - 1 - floor(log10(value)));
    return isfinite(scale) ? round(value * scale) / scale : value;
}

double commonest_step(double *steps, size_t count) {
    qsort(steps, count, sizeof *steps, compare_doubles);
    size_t most = 0;
    double mode = steps[0];
    for (size_t low = 0, high = 0; low < count; low++) {
        while (high < count && steps[high] <= steps[low] * ALIKE_RATIO)
            high++;
        if (high - low > most) {
            most = high - low;
            mode = steps[low + most / 2];
        }
    }
    double excess = 0;
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(steps[i] - mode) <= JITTER_REACH * mode) {
            excess += steps[i] - mode;
            near++;
        }
    return round_to_digits(mode + excess / (double)MAX(near, 1));
}

// A fixed grid would drift away from a long recording, so the expected time of each frame follows the ones before.
void number_frames(const double *times, size_t count, double step, int64_t *numbers) {
    int64_t number = 0;
    double expected = count ? times[0] : 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double lateness = 0;
        for (; end < count && (end == first || times[end] - expected < step / 2); end++) {
            numbers[end] = number;
            lateness += times[end] - expected;
        }
        if (end == count)
            return;
        expected += CLOCK_GAIN * lateness / (double)(end - first);
        double frames = CLAMP(round((times[end] - expected) / step), 1, LONGEST_GAP);
        number += (int64_t)frames;
        expected = frames == 1 ? expected + step : times[end];
    }
}

int64_t follow_own_clock(int64_t scene_number, int64_t last, double steps) {
    int64_t own = last + (steps >= SHORTEST_STEP);
    return steps < 1 + JITTER_REACH && llabs(own - scene_number) <= 1 ? own : scene_number;
}

typedef struct {
    uint64_t key;
    size_t row;
} KeyedRow;

static int compare_keyed_rows(const void *a, const void *b) {
    const KeyedRow *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

bool count_repeats(const uint64_t *keys, size_t count, double *repeats, Arena *scratch) {
    KeyedRow *rows = ARENA_NEW(scratch, KeyedRow, count);
    if (!rows)
        return false;
    for (size_t row = 0; row < count; row++)
        rows[row] = (KeyedRow){.key = keys[row], .row = row};
    qsort(rows, count, sizeof *rows, compare_keyed_rows);
    for (size_t i = 0; i < count; i++)
        repeats[rows[i].row] = i > 0 && rows[i - 1].key == rows[i].key ? repeats[rows[i - 1].row] + 1 : 0;
    return true;
}
