// Cuts tracks into stretches that can be filtered apart from each other.
#pragma once

#include "core/aether/inference/filter.h"

typedef struct {
    Segment *items; // in an order that makes every first few an even sample
    size_t count, rows;
} Segments;

enum { FITTED_PARTS = 1 << PART_TRAIN | 1 << PART_VALIDATION, TEST_PART = 1 << PART_TEST };

// Of the parts that `parts` has a bit for. Nothing outside them is read, but that the test part is led into by the
// frames before it. False when the arena fails.
bool segments_plan(Segments *segments, const Tracks *tracks, unsigned parts, Arena *arena);

// The rows of its counted frames.
size_t segment_rows(const Tracks *tracks, const Segment *segment);

// The first segments that hold at least this many rows, or all of them.
Segments segments_sample(const Segments *all, const Tracks *tracks, size_t rows);
