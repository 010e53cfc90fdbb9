// Who gets which cores: the scheduling policy, as a function of its arguments alone.
//
// Cores are dealt afresh each time, one by one, to the user who has fewest. A user first keeps each running job going,
// then gives the oldest job all it can use, then starts the next. A running job that is dealt none must make way.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// With a launcher, what is dealt is a slot rather than a core, and `width` is the cores in it.
typedef struct {
    int wanted, width;
    size_t memory_bytes;
    // 0 for a waiting job. A running one gives its user's only core to a user with none once its own user's `usage`
    // is this many times theirs, so that more users than cores take turns.
    double tenure;
    int dealt; // out
} Claim;

typedef struct {
    Claim *claims; // oldest first
    size_t claim_count;
    int max_cores;
    double usage;     // recent core-seconds
    int dealt, cores; // out
} Share;

void plan_deal(Share *shares, size_t share_count, int count, size_t memory_bytes);
