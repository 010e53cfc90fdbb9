#include "server/scheduler/slots.h"

#include <math.h>
#include <time.h>

#include "core/base/numbers.h"

static int64_t bytes_in_use(const Slots *slots) {
    int64_t bytes = 0;
    for (int i = 0; i < MAX_SLOTS_WITH_SPARES; i++)
        bytes += slots->all[i].bytes;
    return bytes;
}

static Slot *find_room(Slots *slots, Slot wanted) {
    Slot *free_slot = NULL;
    int held = 0, taken = 0;
    for (Slot *slot = slots->all; slot < slots->all + MAX_SLOTS_WITH_SPARES; slot++) {
        held += slot->user == wanted.user;
        taken += slot->user != 0;
        free_slot = slot->user ? free_slot : slot;
    }
    bool has_turn = held == 0 || (held < slots->count - 1 && taken < slots->count);
    return has_turn && bytes_in_use(slots) + wanted.bytes <= slots->max_bytes ? free_slot : NULL;
}

Slot *slots_claim(Slots *slots, Slot wanted, double deadline) {
    struct timespec until = {(time_t)deadline, (long)(1e9 * fmod(deadline, 1))};
    pthread_mutex_lock(&slots->lock);
    Slot *slot;
    while (!(slot = find_room(slots, wanted)) &&
           pthread_cond_clockwait(&slots->freed, &slots->lock, CLOCK_MONOTONIC, &until) == 0)
        ;
    if (slot)
        *slot = wanted;
    pthread_mutex_unlock(&slots->lock);
    return slot;
}

bool slots_grow(Slots *slots, Slot *slot, int64_t bytes) {
    pthread_mutex_lock(&slots->lock);
    slot->bytes = MAX(slot->bytes, bytes);
    bool may_stay = bytes_in_use(slots) <= slots->max_bytes;
    for (int i = 0; i < MAX_SLOTS_WITH_SPARES; i++)
        may_stay |= slots->all[i].bytes > slot->bytes;
    pthread_mutex_unlock(&slots->lock);
    return may_stay;
}

void slots_release(Slots *slots, Slot *slot) {
    pthread_mutex_lock(&slots->lock);
    *slot = (Slot){0};
    pthread_cond_broadcast(&slots->freed);
    pthread_mutex_unlock(&slots->lock);
}
