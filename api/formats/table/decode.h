// From an upload's bytes to UTF-8 text.
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

// Sets `text`, without a BOM: the file itself when `encoding` is NULL or empty, and otherwise its conversion, kept in
// `storage`, which the caller frees.
bool decode_text(Bytes file, const char *encoding, size_t max_bytes, Buffer *storage, Bytes *text, Error *error);
