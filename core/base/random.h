// Seeded random numbers: SplitMix64 (Steele, Lea and Flood, 2014). The whole state is one word, so it is easy to save.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

// Each (seed, stream) pair gives an unrelated sequence, so a scene or a step can have its own.
Random random_seeded(uint64_t seed, uint64_t stream);
size_t random_below(Random *random, size_t bound);
double random_uniform(Random *random, double low, double high);
double random_normal(Random *random);
