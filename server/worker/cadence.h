// When to log metrics, or to take a snapshot.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Start one as {.every, .steps, .usual_count, .most}.
typedef struct {
    int64_t every, steps;
    int64_t usual_count, most; // over a whole job
    int64_t time_marks;        // passed so far
} Cadence;

// The default interval is a share of the steps. Where the time limit will come first, it is that share of the time.
bool cadence_is_due(Cadence *cadence, int64_t step, double time_share);
