#include "tests/support/peak.h"

#include "core/kernels/vector.h"

// More independent sums than any CPU's latency times its number of units.
enum { CHAINS = 12 };

static double run(long rounds) {
    volatile float opaque = 0.5f;
    const Vec factor = vec_splat(opaque);
    Vec sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = vec_splat(opaque);
    for (long round = 0; round < rounds; round++)
        VEC_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        opaque = vec_sum(sums[i]);
    return 2.0 * LANES * CHAINS * (double)rounds;
}

const PeakLoop ISA_NAME(peak_loop) = {run};
