#include "server/state/waiters.h"

bool waiters_join(Waiters *waiters, Waiter *waiter, int64_t user, Error *error) {
    if (waiter->user)
        return true;
    if (!event_open(&waiter->event, error))
        return false;
    pthread_mutex_lock(&waiters->lock);
    int count = 0;
    for (const Waiter *other = waiters->first; other; other = other->next)
        count += other->user == user;
    if (count < waiters->max_per_user) {
        waiter->user = user;
        waiter->next = waiters->first;
        waiters->first = waiter;
    }
    pthread_mutex_unlock(&waiters->lock);
    if (waiter->user)
        return true;
    event_close(waiter->event);
    return FAIL(error, ERROR_QUOTA,
                "you have %d waits, queries and transfers open, which is the limit; let some end and try again", count);
}

void waiters_leave(Waiters *waiters, Waiter *waiter) {
    if (!waiter->user)
        return;
    pthread_mutex_lock(&waiters->lock);
    Waiter **link = &waiters->first;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    pthread_mutex_unlock(&waiters->lock);
    event_close(waiter->event);
    *waiter = (Waiter){0};
}

int64_t waiters_note_held(Waiters *waiters, Waiter *waiter, Held kind, int64_t bytes) {
    pthread_mutex_lock(&waiters->lock);
    waiter->held_bytes[kind] = bytes;
    int64_t total = 0;
    for (const Waiter *other = waiters->first; other; other = other->next)
        total += other->user == waiter->user ? other->held_bytes[kind] : 0;
    pthread_mutex_unlock(&waiters->lock);
    return total;
}

void waiters_watch(Waiters *waiters, Waiter *waiter, Object object) {
    pthread_mutex_lock(&waiters->lock);
    waiter->watched = object;
    pthread_mutex_unlock(&waiters->lock);
}

bool waiters_sleep(Waiters *waiters, Waiter *waiter, int socket, double until) {
    return !waiters->closed && event_wait(waiter->event, (struct pollfd){socket, POLLRDHUP}, until) == WOKE_BY_EVENT;
}

void waiters_announce(Waiters *waiters, Object changed) {
    pthread_mutex_lock(&waiters->lock);
    for (const Waiter *waiter = waiters->first; waiter; waiter = waiter->next)
        if (waiter->watched.type == changed.type && waiter->watched.id == changed.id)
            event_signal(waiter->event);
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_announce_all(Waiters *waiters) {
    pthread_mutex_lock(&waiters->lock);
    for (const Waiter *waiter = waiters->first; waiter; waiter = waiter->next)
        event_signal(waiter->event);
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_close(Waiters *waiters) {
    waiters->closed = true;
    waiters_announce_all(waiters);
}
