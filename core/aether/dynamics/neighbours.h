// Who is within reach of whom, by a grid of cells, in time linear in the bodies. Periodic images count, even a body's
// own.
#pragma once

#include "core/aether/terms/term.h"
#include "core/base/buffer.h"

// Start one as {0}. Its arrays grow as needed.
typedef struct {
    Buffer first, edges, cells, members;
} NeighbourList;

// Sets the crowd, which borrows the bodies and the list. False without memory.
bool neighbour_list_build(NeighbourList *list, const Space *space, const Body *bodies, size_t count, double reach,
                          Crowd *crowd);
void neighbour_list_free(NeighbourList *list);
