// A stream of frames, as from a broken worker or a launcher that writes into it.
#include "server/worker/protocol.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {(const char *)data, size};
    Blobs blobs = {0};
    Frame frame;
    for (size_t length; frame_parse(input, &frame, &length) == FRAME_COMPLETE;) {
        expect(length > frame.payload.size && length <= input.size && json_is_object(frame.header));
        if (frame.type == FRAME_BLOB)
            blobs_add(&blobs, &frame);
        if (frame.type == FRAME_FAILED) {
            Error error = {0};
            frame_read_error(frame.header, &error);
            expect(error.code > ERROR_NONE && error.code <= ERROR_INTERNAL);
        }
        json_decref(frame.header);
        input = (Bytes){input.data + length, input.size - length};
    }
    blobs_free(&blobs);
    return 0;
}
