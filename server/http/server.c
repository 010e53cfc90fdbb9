#include "server/http/server.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/http/reply.h"

enum { DESCRIPTORS_PER_CONNECTION = 4, THREAD_STACK_BYTES = 4 << 20, CONNECTION_MEMORY_BYTES = 64 << 10 };
enum { MAX_CLOSING = 1024 }; // connections that have made way, which libmicrohttpd counts until their threads end

static const double STOPPING_SECONDS = 1;
// After a refusal, how long the rest of a body is read and dropped: in all, and at a pause.
static const double DRAIN_SECONDS = 10, DRAIN_PAUSE_SECONDS = 0.5;

typedef struct {
    Request request;
    double refused_at; // or 0
    bool body_unread;
} Exchange;

static Connection *connection_of(const Request *request) {
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

// A client may be as slow as it likes only with a request that counts against its user's limit.
static void await_client(const Request *request) {
    if (!request->waiter.user)
        connection_await_client(connection_of(request));
}

static enum MHD_Result send_reply(HttpServer *server, Request *request, bool ok) {
    if (!ok || (request->reply.body.failed && !FAIL_NO_MEMORY(&request->error)))
        reply_with_problem(request);
    return reply_send(request, server->store) ? MHD_YES : MHD_NO;
}

// A client that writes the head and the body separately holds the body back until the head is acknowledged, which
// Linux would put off for 40 ms.
static void acknowledge_head(const Request *request) {
    setsockopt(request_socket(request), IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

static enum MHD_Result begin(HttpServer *server, Exchange *exchange) {
    Request *request = &exchange->request;
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    request->declared_bytes = length ? strtoll(length, NULL, 10) : 0;
    if (request_has_body(request))
        acknowledge_head(request);
    connection_hold(connection_of(request));
    bool admitted = server->handlers->admit(request);
    await_client(request);
    if (admitted)
        return MHD_YES;
    exchange->refused_at = clock_seconds();
    exchange->body_unread = request_has_body(request);
    // Replying on this first call closes the connection, so it is done only to avoid reading a body.
    return exchange->body_unread ? send_reply(server, request, false) : MHD_YES;
}

// libmicrohttpd takes no reply in the middle of a body, so a refusal there has to wait for its end.
static enum MHD_Result receive(HttpServer *server, Exchange *exchange, Bytes part) {
    exchange->request.received_bytes += (int64_t)part.size;
    if (exchange->refused_at)
        return clock_seconds() < exchange->refused_at + DRAIN_SECONDS ? MHD_YES : MHD_NO;
    if (!server->handlers->receive(&exchange->request, part))
        exchange->refused_at = clock_seconds();
    return MHD_YES;
}

static enum MHD_Result answer(HttpServer *server, Exchange *exchange) {
    Request *request = &exchange->request;
    connection_hold(connection_of(request));
    bool answered = !exchange->refused_at && server->handlers->answer(request);
    await_client(request);
    return send_reply(server, request, answered);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **state) {
    (void)version;
    HttpServer *server = context;
    Exchange *exchange = *state;
    if (!exchange) {
        exchange = *state = malloc(sizeof *exchange);
        if (!exchange)
            return MHD_NO;
        server->open_requests++;
        *exchange = (Exchange){{connection, strcmp(method, "HEAD") == 0 ? "GET" : method, path, clock_seconds(),
                                .service = server->service, .spool_fd = -1}};
        return begin(server, exchange);
    }
    if (*size == 0)
        return answer(server, exchange);
    Bytes part = {data, *size};
    *size = 0;
    return receive(server, exchange, part);
}

// Closing a socket with unread input resets it, and a client that is still sending would never see the refusal.
static void drain(int socket) {
    char dropped[1 << 16];
    for (double until = clock_seconds() + DRAIN_SECONDS; clock_seconds() < until;)
        if (event_wait(NO_EVENT, (struct pollfd){socket, POLLIN}, clock_seconds() + DRAIN_PAUSE_SECONDS) ==
                WOKE_BY_TIME ||
            read(socket, dropped, sizeof dropped) <= 0)
            return;
}

static void on_completion(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_RequestTerminationCode code) {
    (void)connection;
    HttpServer *server = context;
    Exchange *exchange = *state;
    if (!exchange)
        return;
    server->handlers->finish(&exchange->request);
    server->open_requests--;
    await_client(&exchange->request);
    if (exchange->body_unread && code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        drain(request_socket(&exchange->request));
    buffer_free(&exchange->request.reply.body);
    free(exchange);
    *state = NULL;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *state = connections_add(context, request_socket(&(Request){connection}));
    else
        connections_remove(context, *state);
}

// Decoding %00 would cut a path short, and make it another.
static size_t unescape(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

// Clients must not use up the descriptors that workers and the database need.
static unsigned within_descriptors(long connections) {
    return (unsigned)MIN(connections, MAX(sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_CONNECTION, 1));
}

bool http_start(HttpServer *server, const Listener *listener, const Config *config, Error *error) {
    bool secure = listener->certificate.size > 0;
    struct MHD_OptionItem tls[] = {
        {secure ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, listener->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, listener->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    server->connections =
        (Connections){PTHREAD_MUTEX_INITIALIZER, within_descriptors(config->max_connections), config->idle_seconds};
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (secure ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener->socket,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, &server->connections,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_CONNECTION_LIMIT, server->connections.limit + within_descriptors(MAX_CLOSING),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)config->idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
    return server->daemon || FAIL(error, ERROR_INTERNAL, "cannot start serving%s",
                                  secure ? " with TLS; check that --tls-key is the key of --tls-cert" : "");
}

void http_stop(HttpServer *server) {
    MHD_quiesce_daemon(server->daemon); // which also leaves the socket for the listener to close
    for (double until = clock_seconds() + STOPPING_SECONDS; server->open_requests > 0 && clock_seconds() < until;)
        usleep(1000);
    MHD_stop_daemon(server->daemon);
}
