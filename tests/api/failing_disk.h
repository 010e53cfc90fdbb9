// A library that the daemon preloads, so that its writes to files fail when a test says so.
#pragma once

#include <stdatomic.h>

// Names the file that holds a FailingDisk, which the test and the library both map.
#define FAILING_DISK_VARIABLE "FAILING_DISK"

// Writes, syncs and truncations are counted, and those numbered from `first` to `last` fail with `cause` as errno.
typedef struct {
    atomic_long count, first, last;
    atomic_int cause;
} FailingDisk;
