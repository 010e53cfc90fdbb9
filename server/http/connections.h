// Keeps slow and stalled clients from using up the connections. One that waits on its client, for a request or for a
// short reply to be read, has a deadline, and is closed sooner when room is short. Thread-safe.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

typedef struct Connection Connection;

// Start one as {PTHREAD_MUTEX_INITIALIZER, limit, patience_seconds}.
typedef struct {
    pthread_mutex_t lock;
    unsigned limit;
    double patience_seconds;
    unsigned count; // of those that have not been told to close
    LIST_HEAD(, Connection) open;
} Connections;

// Past the limit, this closes the one that has waited longest. NULL without memory, which the others accept.
Connection *connections_add(Connections *connections, int socket);
// Before its socket is closed.
void connections_remove(Connections *connections, Connection *connection);
void connections_close_overdue(Connections *connections);

// Spares it, while the server works for it or it counts against a user's own limit.
void connection_hold(Connection *connection);
// Starts its deadline afresh.
void connection_await_client(Connection *connection);
