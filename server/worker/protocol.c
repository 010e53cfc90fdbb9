#include "server/worker/protocol.h"

#include <stdlib.h>
#include <string.h>

#include "api/spec/json.h"
#include "core/base/numbers.h"

enum { MAX_LINE = 64, MAX_HEADER_BYTES = 64 << 20 };
static const uint64_t MAX_PAYLOAD_BYTES = UINT64_C(1) << 36;

static const char *const TYPE_NAMES[FRAME_TYPE_COUNT] = {
    [FRAME_BLOB] = "BLOB",         [FRAME_TRAIN] = "TRAIN",         [FRAME_CORES] = "CORES",
    [FRAME_STOP] = "STOP",         [FRAME_SUMMARIZE] = "SUMMARIZE", [FRAME_QUERY] = "QUERY",
    [FRAME_INSPECT] = "INSPECT",   [FRAME_HELLO] = "HELLO",         [FRAME_STARTED] = "STARTED",
    [FRAME_PROGRESS] = "PROGRESS", [FRAME_SNAPSHOT] = "SNAPSHOT",   [FRAME_CHECKPOINT] = "CHECKPOINT",
    [FRAME_STOPPED] = "STOPPED",   [FRAME_FINISHED] = "FINISHED",   [FRAME_REPLY] = "REPLY",
    [FRAME_FAILED] = "FAILED",     [FRAME_CHOSEN] = "CHOSEN",       [FRAME_OVERRUN] = "OVERRUN",
};

typedef struct {
    FrameType type;
    uint64_t header_bytes, payload_bytes;
} FrameLine;

static bool parse_line(const char *line, FrameLine *parsed) {
    size_t length = strcspn(line, " ");
    for (parsed->type = 0; parsed->type < FRAME_TYPE_COUNT; parsed->type++)
        if (strlen(TYPE_NAMES[parsed->type]) == length && memcmp(TYPE_NAMES[parsed->type], line, length) == 0)
            break;
    char *end;
    parsed->header_bytes = strtoull(line + length, &end, 10);
    parsed->payload_bytes = strtoull(end, &end, 10);
    return parsed->type < FRAME_TYPE_COUNT && *end == '\0' && parsed->header_bytes <= MAX_HEADER_BYTES &&
           parsed->payload_bytes <= MAX_PAYLOAD_BYTES;
}

FrameStatus frame_parse(Bytes input, Frame *frame, size_t *size) {
    *size = 0;
    const char *line_end = input.size ? memchr(input.data, '\n', MIN(input.size, MAX_LINE)) : NULL;
    if (!line_end)
        return input.size < MAX_LINE ? FRAME_PARTIAL : FRAME_CORRUPT;
    char line[MAX_LINE] = "";
    size_t line_length = (size_t)(line_end - input.data);
    memcpy(line, input.data, line_length);
    FrameLine parsed;
    if (!parse_line(line, &parsed))
        return FRAME_CORRUPT;
    *size = line_length + 1 + parsed.header_bytes + parsed.payload_bytes + 1;
    if (input.size < *size)
        return FRAME_PARTIAL;
    json_t *header = json_loadb(line_end + 1, parsed.header_bytes, 0, NULL);
    if (!json_is_object(header) || input.data[*size - 1] != '\n') {
        json_decref(header);
        return FRAME_CORRUPT;
    }
    *frame = (Frame){parsed.type, header, {line_end + 1 + parsed.header_bytes, parsed.payload_bytes}};
    return FRAME_COMPLETE;
}

void frame_write(Buffer *out, FrameType type, json_t *header, Bytes payload) {
    Buffer text = {0};
    json_write(&text, header);
    out->failed |= !header || text.failed;
    buffer_printf(out, "%s %zu %zu\n", TYPE_NAMES[type], text.size, payload.size);
    buffer_append(out, text.data, text.size);
    buffer_append(out, payload.data, payload.size);
    buffer_puts(out, "\n");
    buffer_free(&text);
    json_decref(header);
}

void frame_write_blob(Buffer *out, BlobName name, Bytes bytes) {
    frame_write(out, FRAME_BLOB, json_pack("{si}", "name", (int)name), bytes);
}

void frame_write_error(Buffer *out, const Error *error) {
    frame_write(out, FRAME_FAILED,
                json_pack("{si ss ss si}", "code", (int)error->code, "message", error->message, "pointer",
                          error->pointer, "character", error->character),
                (Bytes){0});
}

void frame_read_error(const json_t *header, Error *error) {
    const char *message = "a worker failed without saying why", *pointer = "";
    int code = ERROR_INTERNAL, character = 0;
    json_unpack((json_t *)header, "{si ss ss si}", "code", &code, "message", &message, "pointer", &pointer, "character",
                &character);
    error_set(error, code > ERROR_NONE && code < ERROR_INTERNAL ? (ErrorCode)code : ERROR_INTERNAL, "%s", message);
    error_locate(error, "%s", pointer);
    error->character = character;
}

bool blobs_add(Blobs *blobs, const Frame *frame) {
    double name = json_number_at(frame->header, "name", -1);
    if (name < 0 || name >= BLOB_COUNT)
        return false;
    Buffer *blob = &blobs->named[(int)name];
    buffer_append(blob, frame->payload.data, frame->payload.size);
    return !blob->failed;
}

void blobs_free(Blobs *blobs) {
    for (int name = 0; name < BLOB_COUNT; name++)
        buffer_free(&blobs->named[name]);
}
