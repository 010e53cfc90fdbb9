// Room for queries and uploads: a few slots, which share an amount of memory. Thread-safe.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { MIN_SLOTS = 3, MAX_SLOTS = 9, MAX_SLOTS_WITH_SPARES = 64 };

typedef struct {
    int64_t user; // 0 while free
    int64_t bytes;
} Slot;

// Start one as {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count, max_bytes}.
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    int count;
    int64_t max_bytes;
    Slot all[MAX_SLOTS_WITH_SPARES];
} Slots;

// Waits for a slot with room for `wanted.bytes`; NULL at the deadline. No user gets all `count` slots, and
// one who has none gets a spare when they are taken, so nobody waits behind other users' slow queries.
Slot *slots_claim(Slots *slots, Slot wanted, double deadline);
// Notes that it has come to use this much. False if it must go: memory is short, and no other slot uses more.
bool slots_grow(Slots *slots, Slot *slot, int64_t bytes);
void slots_release(Slots *slots, Slot *slot);
