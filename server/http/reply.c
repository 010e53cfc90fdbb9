#include "server/http/reply.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "server/base/problem.h"

// For a reply that a browser opens by itself, such as a plot: it may be styled, and nothing more.
#define INERT_POLICY "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox"

enum { STREAM_BLOCK_BYTES = 256 << 10 };

void reply_with_problem(Request *request) {
    Reply *reply = &request->reply;
    bool wrong_method = reply->status == MHD_HTTP_METHOD_NOT_ALLOWED; // which has no ErrorCode, and its own header
    buffer_free(&reply->body);
    if (!wrong_method)
        *reply = (Reply){problem_status(request->error.code)};
    reply_type(reply, PROBLEM_CONTENT_TYPE);
    problem_write(&reply->body, reply->status, &request->error);
    if (reply->status == MHD_HTTP_UNAUTHORIZED)
        reply_header(reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        reply_header(reply, MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

// Each part is read in a transaction of its own, so a slow client holds nothing of the database.
typedef struct {
    Store *store;
    int64_t blob, part_position;
    Buffer part;
} Stream;

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room) {
    Stream *stream = context;
    if (position - (uint64_t)stream->part_position >= stream->part.size) {
        Error error;
        Db *db = store_read(stream->store);
        Bytes part = blobs_part(db, stream->blob, (int64_t)position);
        stream->part_position = (int64_t)position;
        buffer_truncate(&stream->part, 0);
        buffer_append(&stream->part, part.data, part.size);
        if (!store_end(db, part.size > 0 && !stream->part.failed, &error))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t offset = position - (uint64_t)stream->part_position, count = MIN(room, stream->part.size - offset);
    memcpy(out, stream->part.data + offset, count);
    return (ssize_t)count;
}

static void free_stream(void *context) {
    Stream *stream = context;
    buffer_free(&stream->part);
    free(stream);
}

static struct MHD_Response *create_response(Reply *reply, Store *store) {
    if (!reply->blob.id) // the request, and so the body, lasts until the reply has been sent
        return MHD_create_response_from_buffer(reply->body.size, reply->body.data, MHD_RESPMEM_PERSISTENT);
    Stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (Stream){store, reply->blob.id};
    struct MHD_Response *response = MHD_create_response_from_callback((uint64_t)reply->blob.size, STREAM_BLOCK_BYTES,
                                                                      read_stream, stream, free_stream);
    if (!response)
        free(stream);
    return response;
}

static void add_unless_present(struct MHD_Response *response, const char *name, const char *value) {
    if (!MHD_get_response_header(response, name))
        MHD_add_response_header(response, name, value);
}

bool reply_send(Request *request, Store *store) {
    Reply *reply = &request->reply;
    struct MHD_Response *response = create_response(reply, store);
    if (!response)
        return false;
    for (size_t i = 0; i < MAX_REPLY_HEADERS && reply->headers[i].name; i++)
        MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
    if (reply->status != MHD_HTTP_NO_CONTENT)
        add_unless_present(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    add_unless_present(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    add_unless_present(response, "Content-Security-Policy", INERT_POLICY);
    bool queued = MHD_queue_response(request->connection, reply->status, response) == MHD_YES;
    MHD_destroy_response(response);
    return queued;
}
