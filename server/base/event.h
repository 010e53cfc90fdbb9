// A signal from one thread to another that can be awaited together with a pipe or a socket.
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "core/base/error.h"

typedef struct {
    int fd;
} Event;

#define NO_EVENT ((Event){-1})
#define NO_DESCRIPTOR ((struct pollfd){-1})

bool event_open(Event *event, Error *error);
void event_close(Event event);
void event_signal(Event event);

typedef enum { WOKE_BY_DESCRIPTOR, WOKE_BY_EVENT, WOKE_BY_TIME } Wakening;

// Waits until the event is signalled (which clears it), the descriptor is ready, or clock_seconds() reaches `until`.
Wakening event_wait(Event event, struct pollfd descriptor, double until);
