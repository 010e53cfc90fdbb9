#include "server/base/event.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/base/clock.h"

bool event_open(Event *event, Error *error) {
    event->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return event->fd >= 0 || FAIL(error, ERROR_UNAVAILABLE, "the server is short of resources: %s", strerror(errno));
}

void event_close(Event event) {
    if (event.fd >= 0)
        close(event.fd);
}

void event_signal(Event event) {
    eventfd_write(event.fd, 1);
}

Wakening event_wait(Event event, struct pollfd descriptor, double until) {
    struct pollfd watched[] = {{event.fd, POLLIN}, descriptor};
    int ready;
    do {
        double milliseconds = ceil(1e3 * (until - clock_seconds()));
        ready = poll(watched, 2, isfinite(until) ? (int)fmax(milliseconds, 0) : -1);
    } while (ready < 0 && errno == EINTR);
    if (ready <= 0)
        return WOKE_BY_TIME;
    eventfd_t count;
    return watched[0].revents && eventfd_read(event.fd, &count) == 0 ? WOKE_BY_EVENT : WOKE_BY_DESCRIPTOR;
}
