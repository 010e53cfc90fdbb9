// Plane waves on a lattice, in float32: the costly part of most fields.
#pragma once

#include "core/aether/terms/term.h"

enum { WAVE_BLOCK = 16 };

// Wave j is direction_j (cosine_j cos kⱼ·x + sine_j sin kⱼ·x). Each array is padded with zeros to whole blocks.
typedef struct {
    size_t count;
    float *wave_vector[AXES], *direction[AXES], *cosine, *sine;
} Waves;

// Both average over the body's blur P, which multiplies a wave by exp(-kᵀ P k / 2).
typedef struct {
    // Sets sum [AXES], and slope [AXES][AXES] unless it is NULL.
    void (*sum)(const Waves *waves, int dims, const Body *body, double *sum, double (*slope)[AXES]);
    // Sets cosines and sines [count, padded].
    void (*basis)(const Waves *waves, const Body *body, float *cosines, float *sines);
    // out [count] = factor × direction × basis
    void (*scale)(size_t count, double factor, const float *direction, const float *basis, double *out);
} WaveKernels;

ISA_DECLARE(WaveKernels, wave_kernels);

// From 1 where the data are to 0 a little beyond, so that the lattice does not repeat them.
double waves_window(const Space *space, const double *position);
