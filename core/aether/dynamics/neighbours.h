// Who is within reach of whom, by a grid of cells, in time linear in the bodies. Periodic images count, even a body's
// own.
#pragma once

#include "core/aether/terms/term.h"
#include "core/base/buffer.h"

// A Verlet list. Start one as {0}. Its arrays grow as needed.
typedef struct {
    const Space *space;
    double reach;
    size_t pairs; // listed, each way counting as one
    Buffer spans, edges, cells, members, candidates, found;
} NeighbourList;

// Lists those within the reach and a skin beyond it, so that the list holds while no distance changes by more than the
// skin. Borrows the space. False without memory.
bool neighbour_list_build(NeighbourList *list, const Space *space, const Body *bodies, size_t count, double reach,
                          double skin);

// Those within reach of one body, with the same bodies as they are now. Valid until the next call.
Neighbours neighbour_list_near(NeighbourList *list, const Body *bodies, size_t index);

void neighbour_list_free(NeighbourList *list);
