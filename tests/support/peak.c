#include "tests/support/peak.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/clock.h"

enum { TRIALS = 100, ROUNDS = 300000 };

double fma_peak_gflops(Isa isa) {
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = clock_seconds();
        double operations = ISA_PICK(peak_loop, isa)->run(ROUNDS);
        best = fmax(best, operations / (clock_seconds() - start));
    }
    return best * 1e-9;
}

int kernels_to_time(const Kernels *kernels[2], Error *error) {
    kernels[0] = kernels_select(error);
    kernels[1] = kernels_for(ISA_AVX2);
    if (!kernels[0])
        return 0;
    return kernels[0]->isa > ISA_AVX2 && !getenv("FIELDWORK_ISA") ? 2 : 1;
}
