#include "server/http/connections.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "core/base/clock.h"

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

// The newest, at the head of the list, goes itself when all the others are held.
static void close_longest_waiting(Connections *connections) {
    Connection *longest = LIST_FIRST(&connections->open), *connection;
    LIST_FOREACH(connection, &connections->open, links) {
        if (!connection->closing && connection->waiting_since < longest->waiting_since)
            longest = connection;
    }
    begin_closing(connections, longest);
}

Connection *connections_add(Connections *connections, int socket) {
    Connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (Connection){.socket = socket, .waiting_since = clock_seconds()};
    pthread_mutex_lock(&connections->lock);
    LIST_INSERT_HEAD(&connections->open, connection, links);
    if (++connections->count > connections->limit)
        close_longest_waiting(connections);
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
