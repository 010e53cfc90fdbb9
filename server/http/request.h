// A request and its reply. Each connection has a thread of its own, so a handler may block.
#pragma once

#include "api/spec/option.h"
#include "server/state/waiters.h"
#include "server/store/blobs.h"
#include "server/store/users.h"

enum { MAX_REPLY_HEADERS = 4, PATH_WORD_SIZE = 256 };

typedef struct {
    unsigned status;
    struct {
        const char *name;
        char value[640];
    } headers[MAX_REPLY_HEADERS];
    Buffer body;
    Blob blob; // streamed from the store in place of `body`, if it has an id
} Reply;

typedef struct Request {
    struct MHD_Connection *connection;
    const char *method, *path; // HEAD arrives as GET
    double began;
    int64_t declared_bytes; // the body's Content-Length, or 0
    int64_t received_bytes;
    Error error; // becomes the reply when a handler returns false
    Reply reply;

    // The router's, and the routes'.
    struct Service *service;
    const struct Route *route;
    int64_t id;                // the path's {id}
    char word[PATH_WORD_SIZE]; // its other placeholder
    User user;
    User subject; // the user that the path names
    json_t *parameters;
    Buffer body;
    json_t *json;
    int spool_fd; // holds a body that is a file; else -1
    int64_t spooled_bytes;
    struct Form *form; // takes that file out of a body that is multipart/form-data
    Waiter waiter;
} Request;

// NULL when absent.
const char *request_header(const Request *request, const char *name);
bool request_has_body(const Request *request);
int request_socket(const Request *request);
// Adds the URL's query to the JSON object `values`, typed as the members of `declared`.
bool request_read_query(Request *request, const Option *declared, json_t *values);

// The value must be plain ASCII.
void reply_header(Reply *reply, const char *name, const char *format, ...) __attribute__((format(printf, 3, 4)));
// Without this, a reply is JSON.
void reply_type(Reply *reply, const char *content_type);
// Has a browser save the reply under this name, in which anything unusual becomes an underscore.
void reply_as_file(Reply *reply, const char *content_type, const char *name);
