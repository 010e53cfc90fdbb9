// Memory with one owner: allocate many arrays, check once, free them together.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Start one as `Arena arena = {0}`. Not thread-safe.
typedef struct {
    struct ArenaBlock *blocks;
    size_t bytes;   // asked for so far
    bool failed;    // stays set once any allocation has failed
    bool measuring; // only count `bytes` and return NULL, so one layout function both sizes and allocates
} Arena;

// Zeroed, aligned to a cache line. NULL, with `failed` set, when there is no memory or the size overflows.
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);

// Leaves the arena empty and ready for use. The Arena itself may live in one of its own allocations.
void arena_free(Arena *arena);
