// Making .npz files in memory.
#pragma once

#include "core/base/buffer.h"

typedef struct {
    const char *name; // with its ".npy"
    Bytes contents;
} ArchiveEntry;

// A new .npy file. `descr` is NumPy's type, such as "<f8", and `shape` a Python tuple, such as "(2, 3)".
Buffer make_npy(const char *descr, bool fortran_order, const char *shape, const void *items, size_t size);

// A new zip file; aborts without memory.
Buffer make_archive(const ArchiveEntry *entries, size_t count, bool compressed);
