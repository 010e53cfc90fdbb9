#include "api/formats/unicode.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

enum {
    LONGEST_EXPANSION = 18, // of one character, under any normalisation (Unicode Standard Annex 15)
    UTF8_BYTES_PER_UNIT = 3,
    REPLACEMENT_CHARACTER = 0xFFFD,
    MAX_TEXT_BYTES = INT32_MAX / (LONGEST_EXPANSION * UTF8_BYTES_PER_UNIT) - 1,
};

typedef const UNormalizer2 *Form(UErrorCode *status);

static void append_as_utf8(Buffer *out, const UChar *units, int32_t count, UErrorCode *status) {
    size_t start = out->size;
    int32_t size = 0, room = UTF8_BYTES_PER_UNIT * count;
    char *bytes = buffer_extend(out, (size_t)room);
    if (!bytes)
        return;
    u_strToUTF8(bytes, room, &size, units, count, status);
    buffer_truncate(out, start + (U_SUCCESS(*status) ? (size_t)size : 0));
}

static void append_in_form(Buffer *out, Bytes text, Form *form) {
    int32_t size = (int32_t)text.size, count = 0;
    UChar *units =
        text.size <= MAX_TEXT_BYTES ? malloc((1 + LONGEST_EXPANSION) * (text.size + 1) * sizeof *units) : NULL;
    if (!units) {
        out->failed = true;
        return;
    }
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8WithSub(units, size, &count, text.data, size, REPLACEMENT_CHARACTER, NULL, &status);
    UChar *normal = units + size + 1;
    count = unorm2_normalize(form(&status), units, count, normal, LONGEST_EXPANSION * size, &status);
    append_as_utf8(out, normal, U_SUCCESS(status) ? count : 0, &status);
    out->failed |= U_FAILURE(status);
    free(units);
}

void unicode_normalize(Buffer *out, Bytes text) {
    append_in_form(out, text, unorm2_getNFCInstance);
}

void unicode_fold(Buffer *out, Bytes text) {
    append_in_form(out, text, unorm2_getNFKCCasefoldInstance);
}

bool unicode_same(const char *a, const char *b, void (*spell)(Buffer *, Bytes)) {
    Buffer first = {0}, second = {0};
    spell(&first, (Bytes){a, strlen(a)});
    spell(&second, (Bytes){b, strlen(b)});
    bool same = !first.failed && !second.failed && strcmp(first.data, second.data) == 0;
    buffer_free(&first);
    buffer_free(&second);
    return same;
}
