// Which columns are the coordinates of a position, and which its velocity.
#pragma once

#include "api/formats/dataset.h"
#include "api/formats/guess/paths.h"

typedef struct {
    size_t columns[BOX_AXES], count;
} Coordinates;

typedef struct {
    Coordinates *positions; // in the sample's arena: one, or one for each object of a wide table
    size_t position_count;
    bool is_titled, is_sure;
    Coordinates velocity;   // none unless its values agree with the position's
    double velocity_factor; // as paths_velocity_factor gives it
} Vectors;

// False without memory.
bool vectors_find(Sample *sample, const Paths *paths, Vectors *vectors);

// Whether it holds measurements that vary, and is none of the keys.
bool is_measured(const Sample *sample, const Keys *keys, size_t column);
