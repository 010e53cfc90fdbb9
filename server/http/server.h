// HTTP, through libmicrohttpd with a thread for each connection, so that no client or handler can hold up another.
#pragma once

#include "server/http/connections.h"
#include "server/http/listener.h"
#include "server/http/request.h"

// Each that returns false has set the request's error, which is then the reply.
typedef struct {
    bool (*admit)(Request *request);               // before any of the body is read
    bool (*receive)(Request *request, Bytes part); // each part of the body
    bool (*answer)(Request *request);
    void (*finish)(Request *request); // last, whatever happened; the reply's status is 0 if none was sent
} HttpHandlers;

// Set the first three and leave the rest zero.
typedef struct {
    const HttpHandlers *handlers;
    struct Service *service;
    Store *store;
    struct MHD_Daemon *daemon;
    Connections connections;
    atomic_int open_requests;
} HttpServer;

bool http_start(HttpServer *server, const Listener *listener, const Config *config, Error *error);
// Gives the requests under way a moment to end, then drops every connection.
void http_stop(HttpServer *server);
