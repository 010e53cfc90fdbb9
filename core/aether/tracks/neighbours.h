// Nearest neighbours in one frame, by a k-d tree. Nothing is allocated, and the same input gives the same lists.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NEIGHBOURS_MAX = 256 };

// The scratch memory that neighbours_find needs for up to this many objects.
size_t neighbours_scratch_bytes(size_t count);

// Finds each object's k = min(wanted, count - 1) nearest others and returns k; `wanted` is at most NEIGHBOURS_MAX.
// Object i is at positions[i * stride], and nearest[i * k] starts its list, nearest first. Positions that are not
// finite give valid but arbitrary indices.
size_t neighbours_find(const float *positions, size_t stride, size_t count, int dims, size_t wanted, int32_t *nearest,
                       void *scratch);
