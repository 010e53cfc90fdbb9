// From an upload's bytes to UTF-8 text.
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

enum { ENCODING_NAME_BYTES = 64 };

typedef struct {
    Bytes text; // without a BOM; in the file itself if that is UTF-8, and otherwise in `storage`
    char encoding[ENCODING_NAME_BYTES];
    Buffer storage; // the caller frees it, after a failure too
} Decoded;

// ICU converts the text, and names its encoding if `encoding` is NULL.
bool decode_text(Bytes file, const char *encoding, size_t max_bytes, Decoded *decoded, Error *error);

// For a dataset stored by 0.1.0, whose encoding has the name and the meaning that iconv gives it.
bool decode_with_iconv(Bytes file, const char *encoding, Decoded *decoded, Error *error);
