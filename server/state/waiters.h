// The requests that hold a connection for long: waits, queries and transfers. Each user may have only so many, and
// those that wait for a job or a sweep are woken when it changes.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/base/event.h"
#include "server/store/objects.h"

// What a request holds that is limited for each user: an upload on the disk, or a reply in memory.
typedef enum { HELD_UPLOAD, HELD_REPLY, HELD_KIND_COUNT } Held;

// Start one as {0}.
typedef struct Waiter {
    struct Waiter *next;
    int64_t user; // 0 unless it has joined
    Object watched;
    int64_t held_bytes[HELD_KIND_COUNT];
    Event event;
} Waiter;

// Start one as {PTHREAD_MUTEX_INITIALIZER, max_per_user}.
typedef struct {
    pthread_mutex_t lock;
    int max_per_user;
    Waiter *first;
    atomic_bool closed;
} Waiters;

// Joining twice, or leaving without having joined, does nothing.
bool waiters_join(Waiters *waiters, Waiter *waiter, int64_t user, Error *error);
void waiters_leave(Waiters *waiters, Waiter *waiter);

// Notes how much it holds now, and returns the total over its user's requests.
int64_t waiters_note_held(Waiters *waiters, Waiter *waiter, Held kind, int64_t bytes);

// Watch first, then look at the object, then sleep: no change is missed in that order.
void waiters_watch(Waiters *waiters, Waiter *waiter, Object object);
// True if the object may have changed. False at `until`, when the client on `socket` has gone, or when closed.
bool waiters_sleep(Waiters *waiters, Waiter *waiter, int socket, double until);

void waiters_announce(Waiters *waiters, Object changed);
// For a change to many objects, or to who may see them.
void waiters_announce_all(Waiters *waiters);
// Ends every wait, now and from now on.
void waiters_close(Waiters *waiters);
