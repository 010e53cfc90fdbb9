#include "core/aether/train/ripples.h"

#include <math.h>

#include "core/aether/train/observation.h"
#include "core/base/numbers.h"

enum { SAMPLES = 4096, CANDIDATES = 1024, BLOCK = 64, MOST_RIPPLES = 8 };
enum { SIGNALS = 8 }; // the acceleration as a Quad, and again times the class

// In radians per unit of length.
#define SLOWEST 3.0f // smooth fields reach this far, and the usual waves cover them
#define FASTEST_2D 20.0
#define FASTEST_3D 10.0
#define PEAK_WIDTH 1.5f

#define LEAST_CONTRAST 12.0 // of a ripple's power over the median candidate's
#define LEAST_KICK 0.02     // of the typical speed, that a ripple gives in a frame
#define OUTLIER 3.0f        // times the typical acceleration

typedef struct {
    int count;
    Quad places[SAMPLES], signals[SAMPLES][2];
    float sines[SAMPLES * BLOCK], cosines[SAMPLES * BLOCK];
    Quad waves[CANDIDATES];
    double powers[CANDIDATES], sorted[CANDIDATES]; // in squares of the typical acceleration
} Spectrum;

static void take_samples(Spectrum *spectrum, const Model *model, const Tracks *tracks, Random *random) {
    const double share = SAMPLES / model->scales.samples;
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++)
        for (int32_t i = 0; frame->part == PART_TRAIN && i < frame->row_count && spectrum->count < SAMPLES; i++) {
            Observation seen;
            if (random_uniform(random, 0, 1) > share || !observation_at(tracks, frame->first_row + i, &seen))
                continue;
            const Quad signal =
                quad_squash(units_vector(&model->units, seen.acceleration, model->scales.acceleration), OUTLIER);
            const float number =
                model->scales.class_count > 1 ? model->class_numbers[tracks->classes[frame->first_row + i]] : 0;
            spectrum->signals[spectrum->count][0] = signal;
            spectrum->signals[spectrum->count][1] = signal * number;
            spectrum->places[spectrum->count++] = units_position(&model->units, seen.position);
        }
}

// Evenly through a ball.
static Quad draw_wave(int dims, Random *random) {
    Quad direction = {0};
    for (int d = 0; d < dims; d++)
        direction[d] = (float)random_normal(random);
    const double length = (dims == 2 ? FASTEST_2D : FASTEST_3D) * pow(random_uniform(random, 0, 1), 1.0 / dims);
    return direction * (float)(length / sqrtf(quad_dot(direction, direction)));
}

static void measure_block(Spectrum *spectrum, const Kernels *kernels, int first) {
    const int count = spectrum->count;
    float waves[4][BLOCK], sums[SIGNALS][BLOCK];
    kernels->transpose(BLOCK, 4, (const float *)(spectrum->waves + first), waves[0]);
    Product phases = product_of(count, BLOCK, 4, (const float *)spectrum->places, waves[0], spectrum->sines);
    phases.activation = ACTIVATION_SIN;
    phases.slope = spectrum->cosines;
    kernels->product(&phases);
    for (int part = 0; part < 2; part++) {
        Product sum = product_of(SIGNALS, BLOCK, count, (const float *)spectrum->signals,
                                 part ? spectrum->cosines : spectrum->sines, sums[0]);
        sum.a_row_stride = 1;
        sum.a_depth_stride = SIGNALS;
        kernels->product(&sum);
        for (int signal = 0; signal < SIGNALS; signal++)
            for (int k = 0; k < BLOCK; k++)
                spectrum->powers[first + k] += 4.0 * sums[signal][k] * sums[signal][k] / ((double)count * count);
    }
}

// Returns the strongest candidate and silences those like it, or returns -1 when none is above `least`.
static int take_peak(Spectrum *spectrum, double least) {
    int peak = -1;
    for (int k = 0; k < CANDIDATES; k++)
        if (quad_dot(spectrum->waves[k], spectrum->waves[k]) > SLOWEST * SLOWEST && spectrum->powers[k] > least)
            least = spectrum->powers[peak = k];
    for (int k = 0; peak >= 0 && k < CANDIDATES; k++) {
        const Quad apart = spectrum->waves[k] - spectrum->waves[peak],
                   mirrored = spectrum->waves[k] + spectrum->waves[peak];
        if (fminf(quad_dot(apart, apart), quad_dot(mirrored, mirrored)) < PEAK_WIDTH * PEAK_WIDTH)
            spectrum->powers[k] = 0;
    }
    return peak;
}

// Each ripple becomes a sine and a cosine, in place of every other one of the usual waves.
static void adopt_peaks(Spectrum *spectrum, Model *model) {
    const Field *field = &model->field;
    const double faintest = LEAST_KICK / (model->units.acceleration * model->units.frame);
    for (int k = 0; k < CANDIDATES; k++)
        spectrum->sorted[k] = spectrum->powers[k];
    const double least = fmax(LEAST_CONTRAST * quantile(spectrum->sorted, CANDIDATES, 0.5), faintest * faintest);
    for (int ripple = 0; ripple < MIN(MOST_RIPPLES, field->extras / 4); ripple++) {
        const int peak = take_peak(spectrum, least);
        for (int part = 0; peak >= 0 && part < 2; part++) {
            const int wave = 4 * ripple + 2 * part;
            quad_store(model->parameters.values + field->waves.weight + wave * field->dims, spectrum->waves[peak],
                       field->dims);
            model->parameters.values[field->waves.bias + wave] = (float)(part * M_PI_2);
        }
    }
}

bool ripples_find(Model *model, const Tracks *tracks, Random *random) {
    Arena arena = {0};
    Spectrum *spectrum = ARENA_NEW(&arena, Spectrum, 1);
    if (!spectrum)
        return false;
    take_samples(spectrum, model, tracks, random);
    for (int k = 0; k < CANDIDATES; k++)
        spectrum->waves[k] = draw_wave(model->units.dims, random);
    for (int first = 0; spectrum->count > 0 && first < CANDIDATES; first += BLOCK)
        measure_block(spectrum, model->parameters.kernels, first);
    adopt_peaks(spectrum, model);
    arena_free(&arena);
    return true;
}
