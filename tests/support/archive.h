// Making arrays, archives and workbooks in memory.
#pragma once

#include "core/base/buffer.h"

typedef struct {
    const char *name;
    Bytes contents;
} ArchiveEntry;

// A new .npy file. `descr` is NumPy's type, such as "<f8", and `shape` a Python tuple, such as "(2, 3)".
Buffer make_npy(const char *descr, bool fortran_order, const char *shape, const void *items, size_t size);

// A new zip file; aborts without memory.
Buffer make_archive(const ArchiveEntry *entries, size_t count, bool compressed);
// `filter` is "gzip", "bzip2", "xz" or "zstd".
Buffer make_compressed(const char *filter, Bytes contents);
// A new .xlsx of up to four sheets. The texts are the XML inside styleSheet, sst and each sheetData.
Buffer make_workbook(const char *styles, const char *strings, const ArchiveEntry *sheets, size_t count);
