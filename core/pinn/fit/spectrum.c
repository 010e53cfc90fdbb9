#include "core/pinn/fit/spectrum.h"

#include <math.h>

#include "core/base/numbers.h"

enum {
    ROWS_PER_SPAN = 10, // of the smoother: more show no new frequency
    OVERSAMPLING = 4,
    MOST_FREQUENCIES = OVERSAMPLING * SPECTRUM_ROWS,
};

#define LONGEST_GAP 100    // times the usual one: a longer gap ends the stretch that is used
#define UNEVEN_REACH 2     // uneven times can show frequencies this far beyond Nyquist's
#define SHARE_OF_PEAK 1e-3 // below this lie the window's side lobes

static void offer_peak(Spectrum *spectrum, double frequency, double height) {
    for (int i = SPECTRUM_PEAKS - 1; i >= 0 && height > spectrum->heights[i]; i--) {
        if (i + 1 < SPECTRUM_PEAKS) {
            spectrum->heights[i + 1] = spectrum->heights[i];
            spectrum->peaks[i + 1] = spectrum->peaks[i];
        }
        spectrum->heights[i] = height;
        spectrum->peaks[i] = frequency;
    }
}

// Schuster's periodogram under a sine window, at multiples of `step`. Each row's phasor turns on by one product.
static void periodogram(const PinnSeries *series, size_t stride, int rows, double step, int count, double *power) {
    double real[SPECTRUM_ROWS] = {0}, imaginary[SPECTRUM_ROWS] = {0}, cosine[SPECTRUM_ROWS] = {0},
           sine[SPECTRUM_ROWS] = {0}, mean = 0;
    for (int i = 0; i < rows; i++)
        mean += series->values[i * stride] / rows;
    for (int i = 0; i < rows; i++) {
        double angle = step * (series->times[i * stride] - series->times[0]);
        real[i] = (series->values[i * stride] - mean) / series->spread / rows * sin(M_PI * (i + 0.5) / rows);
        cosine[i] = cos(angle);
        sine[i] = sin(angle);
    }
    for (int k = 0; k < count; k++) {
        double real_sum = 0, imaginary_sum = 0;
        for (int i = 0; i < rows; i++) {
            double turned = real[i] * cosine[i] - imaginary[i] * sine[i];
            real_sum += real[i];
            imaginary_sum += imaginary[i];
            imaginary[i] = real[i] * sine[i] + imaginary[i] * cosine[i];
            real[i] = turned;
        }
        power[k] = real_sum * real_sum + imaginary_sum * imaginary_sum;
    }
}

size_t spectrum_stride(const SeriesSmoother *smoother) {
    return MAX(1, MIN(smoother->span / ROWS_PER_SPAN, smoother->series->count / SPECTRUM_ROWS));
}

void spectrum_add(Spectrum *spectrum, const SeriesSmoother *smoother) {
    const PinnSeries *series = smoother->series;
    size_t stride = spectrum_stride(smoother);
    int most = (int)MIN(SPECTRUM_ROWS, series->count / stride), rows = 1;
    double gaps[SPECTRUM_ROWS], power[MOST_FREQUENCIES], strongest = 0;
    for (int i = 1; i < most; i++)
        gaps[i - 1] = series->times[i * stride] - series->times[(i - 1) * stride];
    double usual = quantile(gaps, most - 1, 0.5), is_even = quantile(gaps, most - 1, 0.2) > 0.95 * usual;
    while (rows < most &&
           !(usual > 0 && series->times[rows * stride] - series->times[(rows - 1) * stride] > LONGEST_GAP * usual))
        rows++;
    double span = series->times[(rows - 1) * stride] - series->times[0], step = 2 * M_PI / (OVERSAMPLING * span);
    if (!(span > 0))
        return;
    int count =
        (int)fmin(MOST_FREQUENCIES, (is_even ? 1 : UNEVEN_REACH) * M_PI / fmax(usual, span / (4 * rows)) / step);
    periodogram(series, stride, rows, step, count, power);
    for (int k = 0; k < count; k++)
        strongest = fmax(strongest, power[k]);
    for (int k = 1; k + 1 < count; k++)
        if (power[k] > power[k - 1] && power[k] >= power[k + 1] && power[k] > SHARE_OF_PEAK * strongest) {
            double bend = 2 * power[k] - power[k - 1] - power[k + 1];
            offer_peak(spectrum, step * (k + (power[k + 1] - power[k - 1]) / (2 * bend)), power[k]);
        }
}
