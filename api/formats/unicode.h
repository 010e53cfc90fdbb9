// One spelling for text that Unicode can write in several ways. All text is UTF-8.
#pragma once

#include "core/base/buffer.h"

// Appends the composed form (NFC), in which "é" is one character however it was typed. Check `out->failed`.
void unicode_normalize(Buffer *out, Bytes text);

// Appends a key that is equal for texts that differ only in case or form (NFKC_Casefold), in any alphabet. It is for
// comparing and searching, not for showing. Check `out->failed`.
void unicode_fold(Buffer *out, Bytes text);

// Whether one of those two gives the same for both texts.
bool unicode_same(const char *a, const char *b, void (*spell)(Buffer *, Bytes));
