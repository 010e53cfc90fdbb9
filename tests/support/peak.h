// The arithmetic ceiling that benchmarks report against.
#pragma once

#include "core/kernels/kernels.h"

// Measures one core's float32 multiply-adds, in GFLOP/s, on an instruction set it has. Takes about 50 ms.
double fma_peak_gflops(Isa isa);

// The kernels to time: those that FIELDWORK_ISA names, or else the best and AVX2, which most labs have. Returns how
// many.
int kernels_to_time(const Kernels *kernels[2], Error *error);

typedef struct {
    // Returns the floating-point operations done.
    double (*run)(long rounds);
} PeakLoop;

ISA_DECLARE(PeakLoop, peak_loop);
