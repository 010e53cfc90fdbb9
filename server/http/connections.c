#include "server/http/connections.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "core/base/clock.h"

// Closing takes a moment, so it begins well before the limit. A few are always spared, since the newest have had no
// time yet to send their requests.
static const double CROWDED_SHARE = 0.75, SPARED_SHARE = 0.125;

struct Connection {
    LIST_ENTRY(Connection) links;
    int socket;
    _Atomic double waiting_since; // infinite while it is held
    bool closing;
};

// The connection's own thread then sees the end of its input.
static void begin_closing(Connections *connections, Connection *connection) {
    shutdown(connection->socket, SHUT_RDWR);
    connection->closing = true;
    connections->count--;
}

static void close_longest_waiting(Connections *connections) {
    Connection *longest = NULL, *connection;
    unsigned waiting = 0;
    LIST_FOREACH(connection, &connections->open, links) {
        if (connection->closing || isinf(connection->waiting_since))
            continue;
        waiting++;
        if (!longest || connection->waiting_since < longest->waiting_since)
            longest = connection;
    }
    if (longest && waiting > SPARED_SHARE * connections->limit)
        begin_closing(connections, longest);
}

Connection *connections_add(Connections *connections, int socket) {
    Connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (Connection){.socket = socket, .waiting_since = clock_seconds()};
    pthread_mutex_lock(&connections->lock);
    if (connections->count >= CROWDED_SHARE * connections->limit)
        close_longest_waiting(connections);
    LIST_INSERT_HEAD(&connections->open, connection, links);
    connections->count++;
    pthread_mutex_unlock(&connections->lock);
    return connection;
}

void connections_remove(Connections *connections, Connection *connection) {
    if (!connection)
        return;
    pthread_mutex_lock(&connections->lock);
    LIST_REMOVE(connection, links);
    connections->count -= !connection->closing;
    pthread_mutex_unlock(&connections->lock);
    free(connection);
}

void connections_close_overdue(Connections *connections) {
    double overdue_since = clock_seconds() - connections->patience_seconds;
    Connection *connection;
    pthread_mutex_lock(&connections->lock);
    LIST_FOREACH(connection, &connections->open, links) {
        if (!connection->closing && connection->waiting_since < overdue_since)
            begin_closing(connections, connection);
    }
    pthread_mutex_unlock(&connections->lock);
}

void connection_hold(Connection *connection) {
    if (connection)
        connection->waiting_since = INFINITY;
}

void connection_await_client(Connection *connection) {
    if (connection)
        connection->waiting_since = clock_seconds();
}
