#include "core/base/random.h"

#include <math.h>

static uint64_t random_bits(Random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
    return bits ^ (bits >> 31);
}

Random random_seeded(uint64_t seed, uint64_t stream) {
    Random mixer = {seed};
    mixer.state = random_bits(&mixer) ^ stream;
    return (Random){random_bits(&mixer)};
}

size_t random_below(Random *random, size_t bound) {
    return random_bits(random) % bound; // the bias is bound / 2^64
}

double random_uniform(Random *random, double low, double high) {
    return low + (high - low) * ((double)(random_bits(random) >> 11) * 0x1p-53);
}

double random_normal(Random *random) {
    double radius = sqrt(-2 * log(1 - random_uniform(random, 0, 1)));
    return radius * cos(random_uniform(random, 0, 2 * M_PI));
}
