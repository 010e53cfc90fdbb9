// Frames that go through the model together, with their objects numbered as one, in the model's units.
#pragma once

#include "core/aether/model/objects.h"

// Small frames are packed up to these sizes, which keep the kernels busy and the activations in cache.
enum { PACK_OBJECTS = 64, PACK_GRAPH_EDGES = 512 };
enum { PACK_MEMORY = 7 }; // the most velocities kept of each object

typedef struct {
    int frame_count, count;
    int first[PACK_OBJECTS + 1]; // each frame's first object
    int32_t *rows;               // [count] in the tracks
    uint8_t *classes;
    Quad *positions;
    Quad *headings;      // from the heading column, or else the latest velocity that was not zero
    Quad *past;          // [count][PACK_MEMORY] velocities, the latest first; that is zero where none is known
    uint8_t *past_count; // [count] how many are known
    bool headings_given;
} Pack;

// For frames of up to `objects` objects. The arena may be measuring.
Pack pack_create(size_t objects, Arena *arena);

static inline size_t pack_capacity(size_t objects) {
    return objects > PACK_OBJECTS ? objects : PACK_OBJECTS;
}

static inline void pack_clear(Pack *pack) {
    pack->frame_count = pack->count = 0;
}

// Whether a frame of this many objects may join. An empty pack takes any.
static inline bool pack_has_room(const Pack *pack, int objects, int most_objects) {
    return pack->count == 0 || pack->count + objects <= most_objects;
}

// Adds a frame, reading the `observe` frames that end with it. `classes` has one for each row of the tracks.
void pack_add(Pack *pack, const Units *units, const Tracks *tracks, const uint8_t *classes, size_t frame, int observe);

// The arena may be measuring.
Edges edges_create(size_t objects, size_t edges, Arena *arena);

// Gives the objects from `first` up to `end` their nearest `wanted` among themselves. Those before `first` have theirs.
void edges_link(const Edges *edges, const Quad *positions, int first, int end, int dims, int wanted, void *scratch);
