// The files inside a zip or tar archive, or inside gzip, bzip2, xz or zstd compression.
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

enum { MAX_MEMBERS = 1000, MEMBER_NAME_BYTES = 256 };

typedef struct {
    char name[MEMBER_NAME_BYTES]; // its path; empty where compression alone wraps it
    Buffer contents;
} Member;

typedef struct {
    Member *items;
    size_t count;
} Members;

// Whether the file opens as one of those formats does.
bool is_packed(Bytes file);
bool is_zip(Bytes file);

// Unpacks every regular file, or `only` the one of that name. More than `max_bytes` in all is ERROR_TOO_LARGE. Free
// the members after a failure too.
bool unpack(Bytes file, const char *only, size_t max_bytes, Members *members, Error *error);
void members_free(Members *members);

// NULL if there is none.
const Member *member_named(const Members *members, const char *name);
