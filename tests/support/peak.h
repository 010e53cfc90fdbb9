// The arithmetic ceiling that benchmarks report against.
#pragma once

#include "core/kernels/kernels.h"

// Measures one core's float32 multiply-adds, in GFLOP/s, on the best instruction set it has. Takes about 50 ms.
double fma_peak_gflops(void);

typedef struct {
    // Returns the floating-point operations done.
    double (*run)(long rounds);
} PeakLoop;

ISA_DECLARE(PeakLoop, peak_loop);
