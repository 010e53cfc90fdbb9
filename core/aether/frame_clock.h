// Turns recorded times, which may be jittered or rounded, into whole frames.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The commonest of these positive steps between times, averaged over its jitter. Sorts them.
double commonest_step(double *steps, size_t count);

// Numbers the frames of one scene's ascending times, from 0.
void number_frames(const double *times, size_t count, double step, int64_t *numbers);
