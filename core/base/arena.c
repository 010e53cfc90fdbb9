#include "core/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

// Each allocation is its own block, so that the sanitizers see every overrun.
struct ArenaBlock {
    struct ArenaBlock *next;
};

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2 || arena->bytes > PTRDIFF_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    arena->bytes += bytes;
    if (arena->measuring)
        return NULL;
    // calloc leaves large blocks untouched, so they cost nothing until used.
    struct ArenaBlock *block = calloc(1, bytes + CACHE_LINE);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block + (CACHE_LINE - (uintptr_t)block % CACHE_LINE);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    if (copy)
        memcpy(copy, text, length);
    return copy;
}

void arena_free(Arena *arena) {
    struct ArenaBlock *block = arena->blocks;
    *arena = (Arena){0};
    while (block) {
        struct ArenaBlock *next = block->next;
        free(block);
        block = next;
    }
}
