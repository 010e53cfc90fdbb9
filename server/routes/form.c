#include "server/routes/form.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/text.h"
#include "server/base/parameters.h"
#include "server/routes/route.h"

enum { PARSER_BYTES = 1 << 16, MAX_FIELD_BYTES = 1024, FILE_NAME_BYTES = 200 };

typedef struct Form {
    struct MHD_PostProcessor *parser;
    FileSink *sink;
    Option parameters;
    const Option *field; // whose value is arriving, or NULL
    Buffer value;
    char file_name[FILE_NAME_BYTES];
} Form;

static bool end_field(Request *request) {
    Form *form = request->form;
    const Option *field = form->field;
    form->field = NULL;
    if (form->value.failed)
        return FAIL_NO_MEMORY(&request->error);
    bool ended = !field || form->value.size == 0 ||
                 parameters_add(request->parameters, &form->parameters, field->name, buffer_bytes(&form->value),
                                &request->error);
    buffer_truncate(&form->value, 0);
    return ended;
}

static bool receive_file(Request *request, const char *key, const char *file_name, uint64_t offset, Bytes part) {
    Form *form = request->form;
    if (offset == 0 && request->spooled_bytes > 0)
        return FAIL(&request->error, ERROR_INVALID,
                    "the form has a second file or an unknown field, \"%.40s\"; send one file at a time", key);
    if (offset == 0 && file_name)
        text_format(form->file_name, sizeof form->file_name, "%s", file_name);
    return form->sink(request, part);
}

// A part's bytes come in pieces, of which the first has offset 0.
static enum MHD_Result on_piece(void *context, enum MHD_ValueKind kind, const char *key, const char *file_name,
                                const char *content_type, const char *transfer_encoding, const char *data,
                                uint64_t offset, size_t size) {
    (void)kind, (void)content_type, (void)transfer_encoding;
    Request *request = context;
    Form *form = request->form;
    if (size == 0)
        return MHD_YES;
    if (request->error.code || (offset == 0 && !end_field(request)))
        return MHD_NO;
    form->field = key && !file_name ? option_member(&form->parameters, key) : NULL;
    if (!form->field)
        return receive_file(request, key ? key : "", file_name, offset, (Bytes){data, size}) ? MHD_YES : MHD_NO;
    buffer_append(&form->value, data, size);
    if (form->value.size <= MAX_FIELD_BYTES)
        return MHD_YES;
    error_set(&request->error, ERROR_INVALID, "the form's %s is too long", form->field->name);
    return MHD_NO;
}

static bool refuse_form(Request *request) {
    return !request->error.code && FAIL(&request->error, ERROR_MALFORMED,
                                        "the body is not whole multipart/form-data, as its Content-Type says; send the "
                                        "file as the body instead");
}

bool form_open(Request *request, FileSink *sink) {
    const char *type = request_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);
    const char *wanted = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    if (!type || strncasecmp(type, wanted, strlen(wanted)) != 0)
        return true;
    request->form = malloc(sizeof *request->form);
    if (!request->form)
        return FAIL_NO_MEMORY(&request->error);
    *request->form = (Form){.parser = MHD_create_post_processor(request->connection, PARSER_BYTES, on_piece, request),
                            .sink = sink,
                            .parameters = {.type = OPTION_OBJECT, .members = request->route->operation.parameters}};
    return request->form->parser || refuse_form(request);
}

bool form_receive(Request *request, Bytes part) {
    return MHD_post_process(request->form->parser, part.data, part.size) == MHD_YES || refuse_form(request);
}

bool form_finish(Request *request) {
    Form *form = request->form;
    bool is_whole = MHD_destroy_post_processor(form->parser) == MHD_YES;
    form->parser = NULL;
    if (!is_whole || !end_field(request))
        return refuse_form(request);
    if (*form->file_name && !json_object_get(request->parameters, "name"))
        json_object_set_new(request->parameters, "name", json_string(form->file_name));
    return option_check(&form->parameters, request->parameters, &request->error);
}

void form_free(Request *request) {
    if (!request->form)
        return;
    if (request->form->parser)
        MHD_destroy_post_processor(request->form->parser);
    buffer_free(&request->form->value);
    free(request->form);
    request->form = NULL;
}
