// Files built into the binary: presets, migrations and the dashboard. The Makefile generates the table.
#pragma once

#include "core/base/buffer.h"

typedef struct {
    const char *path; // from the repository's root; packaged libraries appear under clients/dashboard/lib/
    const char *start, *end;
} EmbeddedFile;

// Sorted by path and ending in {0}. Each file is followed by a NUL.
extern const EmbeddedFile EMBEDDED_FILES[];

static inline Bytes embedded_bytes(const EmbeddedFile *file) {
    return (Bytes){file->start, (size_t)(file->end - file->start)};
}
