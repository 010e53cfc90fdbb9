#include "server/http/request.h"

#include <ctype.h>
#include <microhttpd.h>
#include <string.h>

#include "core/base/text.h"
#include "server/base/parameters.h"

const char *request_header(const Request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

bool request_has_body(const Request *request) {
    return request->declared_bytes > 0 || request_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

int request_socket(const Request *request) {
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

typedef struct {
    const Option *declared;
    json_t *values;
    Error *error;
    bool ok;
} QueryReader;

static enum MHD_Result read_pair(void *context, enum MHD_ValueKind kind, const char *key, size_t key_size,
                                 const char *value, size_t value_size) {
    (void)kind;
    QueryReader *reader = context;
    if (key_size > 0)
        reader->ok = parameters_add(reader->values, reader->declared, key, (Bytes){value ? value : "", value_size},
                                    reader->error);
    return reader->ok ? MHD_YES : MHD_NO;
}

bool request_read_query(Request *request, const Option *declared, json_t *values) {
    QueryReader reader = {declared, values, &request->error, true};
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, read_pair, &reader);
    return reader.ok;
}

void reply_header(Reply *reply, const char *name, const char *format, ...) {
    size_t i = 0;
    while (i < MAX_REPLY_HEADERS - 1 && reply->headers[i].name)
        i++;
    reply->headers[i].name = name;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(reply->headers[i].value, sizeof reply->headers[i].value, format, arguments);
    va_end(arguments);
}

void reply_type(Reply *reply, const char *content_type) {
    reply_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, "%s", content_type);
}

void reply_as_file(Reply *reply, const char *content_type, const char *name) {
    char plain[128] = "";
    for (size_t i = 0; name[i] && i < sizeof plain - 1; i++)
        plain[i] = isalnum((unsigned char)name[i]) || (i > 0 && strchr(".-", name[i])) ? name[i] : '_';
    reply_type(reply, content_type);
    reply_header(reply, MHD_HTTP_HEADER_CONTENT_DISPOSITION, "attachment; filename=\"%s\"", plain);
}
