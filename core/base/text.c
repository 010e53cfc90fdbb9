#include "core/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"

enum { COMPARED_LENGTH = 64 };

// Bytes in the well-formed character at `text`, or 0 (Unicode, table 3-7).
static size_t character_length(const unsigned char *text) {
    unsigned char lead = text[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    unsigned char low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned char high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (text[1] < low || text[1] > high)
        return 0;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

void text_vformat(char *out, size_t size, const char *format, va_list arguments) {
    vsnprintf(out, size, format, arguments);
    while (*out) {
        size_t length = character_length((const unsigned char *)out);
        if (length == 0)
            *out++ = '?';
        out += length;
    }
}

void text_format(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(out, size, format, arguments);
    va_end(arguments);
}

static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, COMPARED_LENGTH), b_length = strnlen(b, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1];
    for (size_t j = 0; j <= COMPARED_LENGTH; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t substituted = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(substituted, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void nearest_word_offer(NearestWord *nearest, const char *candidate) {
    size_t distance = edit_distance(nearest->word, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
