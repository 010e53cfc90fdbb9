#include "core/pinn/train/spectrum.h"

#include <gsl/gsl_fft_real.h>
#include <math.h>

#include "core/base/numbers.h"

enum { MOST_BINS = 1 << 18, MEDIAN_SAMPLE = 1024, PADDING = 2, FAINT_SIGNAL_BINS = 200, UNEVEN_OVERSAMPLING = 4 };

#define SHARE_OF_PEAK 0.01
#define TIMES_MEDIAN 45

// The width of the bins to sum the data in: their usual spacing if they keep to it. Uneven times can show frequencies
// beyond that spacing's reach.
static double bin_width(const PinnSeries *series) {
    double gaps[MEDIAN_SAMPLE];
    size_t count = 0, on_grid = 0, stride = divide_up(series->count, MEDIAN_SAMPLE);
    for (size_t i = 1; i < series->count; i += stride)
        if (series->times[i] > series->times[i - 1])
            gaps[count++] = series->times[i] - series->times[i - 1];
    double usual = quantile(gaps, count, 0.5);
    for (size_t i = 0; i < count; i++)
        on_grid += gaps[i] > usual / 2 && fabs(remainder(gaps[i] / usual, 1)) < 0.1;
    return 4 * on_grid >= 3 * count ? usual : usual / UNEVEN_OVERSAMPLING;
}

// Shares each value between the two nearest bins, transforms them, and writes the power at size / 2 frequencies.
static void periodogram(const PinnSeries *series, double width, double *bins, size_t size, double *power) {
    for (size_t i = 0; i < series->count; i++) {
        double place = (series->times[i] - series->times[0]) / width,
               value = (series->values[i] - series->mean) / series->spread;
        size_t bin = (size_t)place;
        bins[bin] += value * ((double)bin + 1 - place);
        bins[bin + 1] += value * (place - (double)bin);
    }
    gsl_fft_real_radix2_transform(bins, 1, size);
    for (size_t k = 1; k < size / 2; k++)
        power[k] = bins[k] * bins[k] + bins[size - k] * bins[size - k];
}

static void offer_peak(Spectrum *spectrum, double *heights, double frequency, double height) {
    for (int i = SPECTRUM_PEAKS - 1; i >= 0 && height > heights[i]; i--) {
        if (i + 1 < SPECTRUM_PEAKS) {
            heights[i + 1] = heights[i];
            spectrum->peaks[i + 1] = spectrum->peaks[i];
        }
        heights[i] = height;
        spectrum->peaks[i] = frequency;
    }
}

// `power` has `count` frequencies, `step` apart, and one more after them.
static void read_power(const double *power, size_t count, double step, Spectrum *spectrum, double *heights) {
    double total = 0;
    size_t strongest = 1, highest = 0;
    for (size_t k = 1; k < count; k++) {
        total += power[k];
        strongest = power[k] > power[strongest] ? k : strongest;
    }
    double sample[MEDIAN_SAMPLE];
    size_t sampled = MIN(count, MEDIAN_SAMPLE);
    for (size_t i = 0; i < sampled; i++)
        sample[i] = power[i * count / sampled];
    double floor = fmax(SHARE_OF_PEAK * power[strongest], TIMES_MEDIAN * quantile(sample, sampled, 0.5));
    for (size_t k = 1; k < count; k++) {
        highest = power[k] > floor ? k : highest;
        double bend = 2 * power[k] - power[k - 1] - power[k + 1];
        if (power[k] > power[k - 1] && power[k] >= power[k + 1])
            offer_peak(spectrum, heights, step * ((double)k + (power[k + 1] - power[k - 1]) / (2 * bend)),
                       power[k] / total);
    }
    // Where nothing stands out, the strongest may be a signal in a short record; in a long one it is chance.
    spectrum->highest =
        fmax(spectrum->highest, step * (double)(highest > 0 ? highest : MIN(strongest, FAINT_SIGNAL_BINS)));
}

static bool add_series(const PinnSeries *series, Spectrum *spectrum, double *heights) {
    double span = series->times[series->count - 1] - series->times[0];
    if (!(span > 0))
        return true;
    double width = fmax(bin_width(series), span / (double)MIN(MOST_BINS, 256 * series->count));
    size_t size = 16;
    while ((double)size < PADDING * span / width)
        size *= 2;
    Arena arena = {0};
    double *bins = ARENA_NEW(&arena, double, size), *power = ARENA_NEW(&arena, double, size / 2 + 1);
    bool added = !arena.failed;
    if (added) {
        periodogram(series, width, bins, size, power);
        read_power(power, size / 2, 2 * M_PI / ((double)size * width), spectrum, heights);
    }
    arena_free(&arena);
    return added;
}

bool spectrum_of_data(const PinnProblem *problem, double span, Spectrum *spectrum) {
    double heights[SPECTRUM_PEAKS] = {0};
    *spectrum = (Spectrum){M_PI / span, {M_PI / span}};
    for (int i = 0; i < problem->series_count; i++)
        if (!add_series(&problem->series[i], spectrum, heights))
            return false;
    for (int i = 1; i < SPECTRUM_PEAKS; i++)
        if (heights[i] == 0)
            spectrum->peaks[i] = spectrum->peaks[i - 1];
    return true;
}
