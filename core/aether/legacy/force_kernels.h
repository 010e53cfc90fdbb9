// The inner loops of the forces, once for each instruction set. Everything adds to its outputs.
#pragma once

#include "core/aether/graph/batch.h"
#include "core/kernels/kernels.h"

// Point sources are rows of one matrix, with a column for each source. At offset d, with r = |d|, core radius s and
// shape b, one gives strength × d / (r⁴ + b s² r² + s⁴)^¾: an inverse square far away, and finite at its centre.
enum {
    SOURCE_X,
    SOURCE_Y,
    SOURCE_Z,
    SOURCE_LOG_CORE,  // log(s / SOURCE_CORE)
    SOURCE_LOG_SHAPE, // log(b + 1); b = 2 is Plummer's softening
    SOURCE_STRENGTH,  // and a further row for each further class
};
#define SOURCE_CORE 0.1f

typedef struct {
    int count;          // a multiple of 16, up to SOURCES_MAX
    float scale;        // multiplies every strength
    Quad origin;        // what the sources' positions are measured from
    const float *table; // [SOURCE_STRENGTH + classes][count]
} PointSources;

enum { SOURCES_MAX = 128 };

// The pair law is tabulated against x = r² / spacing² + 2^-PAIR_OCTAVES/2, at 16 even steps in each octave of x, so
// that the bits of a float are an index and a fraction.
enum { PAIR_OCTAVES = 24, PAIR_STEP_BITS = 4, PAIR_ENTRIES = (PAIR_OCTAVES << PAIR_STEP_BITS) + 1 };
#define PAIR_LOWEST (1.0f / (1 << PAIR_OCTAVES / 2))

// With d and u the sender's position and velocity relative to a receiver of velocity v, an entry t gives the
// acceleration (t₀ + t₁ u·d + t₂ v·d) d + t₃ u.
typedef struct {
    int groups;
    float inverse_square_spacing;
    const uint8_t *receiver_groups, *sender_groups; // [classes]
    const Quad *entries;                            // [PAIR_ENTRIES][receiver's group][sender's group]
} PairTable;

typedef struct {
    void (*sources_forward)(const PointSources *sources, const Objects *objects, Quad *accelerations);
    void (*pairs_forward)(const PairTable *table, const Objects *objects, const Edges *edges, Quad *accelerations);
} ForceKernels;

ISA_DECLARE(ForceKernels, force_kernels);
