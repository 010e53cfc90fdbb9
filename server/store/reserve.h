// A file that holds a little of the disk, and is given up when the rest runs out. Without it, a full disk could not
// even record that a job has paused or been deleted.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int folder_fd;
    bool held;
} Reserve;

bool reserve_open(Reserve *reserve, const char *folder);
void reserve_close(Reserve *reserve);

// Whether this many bytes are free, beyond a margin. Thread-safe.
bool reserve_leaves_room(const Reserve *reserve, int64_t bytes);

// Gives up or retakes the file, as the disk has filled or emptied. True while it is held.
bool reserve_tend(Reserve *reserve);
