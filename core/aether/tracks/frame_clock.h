// Turns recorded times, which may be jittered or rounded, into whole frames.
#pragma once

#include <stdint.h>

#include "core/base/arena.h"

// The commonest of these positive steps between times, averaged over its jitter. Sorts them.
double commonest_step(double *steps, size_t count);

// Numbers the frames of one scene's ascending times, from 0.
void number_frames(const double *times, size_t count, double step, int64_t *numbers);

// An object's own clock may be out of phase with the scene's, near the border of two frames. So a row that comes
// `steps` after the object's last, in frame `last`, stays one frame on from it, as long as the scene's clock agrees to
// within a frame.
int64_t follow_own_clock(int64_t scene_number, int64_t last, double steps);

// For rows without times: sets how many of the earlier rows have each row's key. False without memory.
bool count_repeats(const uint64_t *keys, size_t count, double *repeats, Arena *scratch);
