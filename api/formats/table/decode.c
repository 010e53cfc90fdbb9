#include "api/formats/table/decode.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    BLOCK_BYTES = 1 << 14,
    OPENING_BYTES = 256,
    // ICU's detector reads only 45 MB a second, so it is shown the opening and the first bytes that are not ASCII.
    SAMPLE_OPENING_BYTES = 2048,
    SAMPLE_BYTES = 1 << 15,
    CERTAIN = 100,
    NOT_RULED_OUT = 10, // the confidence that ICU gives to an encoding for which it has no evidence
};

static const char BOM[] = "\xEF\xBB\xBF";

// A few column titles are too little to tell languages apart, so among ICU's candidates these win, in this order.
static const char *const USUAL_ENCODINGS[] = {"UTF-8", "windows-1252", "ISO-8859-1"};

// Python's names that ICU lacks.
static const char *const ALIASES[][2] = {{"utf-8-sig", "UTF-8"},  {"u8", "UTF-8"},         {"cp65001", "UTF-8"},
                                         {"u16", "UTF-16"},       {"latin", "ISO-8859-1"}, {"8859", "ISO-8859-1"},
                                         {"ansi", "cp1252"},      {"mac_latin2", "macce"}, {"mac_greek", "macgr"},
                                         {"mac_turkish", "mactr"}};

static size_t line_after(Bytes text) {
    size_t line = 1;
    for (size_t i = 0; i < text.size; i++)
        line += text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
    return line;
}

static bool refuse_bytes(Bytes text_before, const char *encoding, Error *error) {
    return FAIL_FIELD(
        error, "/encoding",
        "line %zu is not %.40s text. If the file is a text table, name its encoding with ?encoding=, such "
        "as windows-1252 or UTF-16; if not, save it as CSV",
        line_after(text_before), encoding);
}

static bool refuse_name(const char *encoding, Error *error) {
    return FAIL_FIELD(error, "/encoding", "\"%.40s\" is not a known encoding; try windows-1252 or UTF-16", encoding);
}

static size_t ascii_length(Bytes text) {
    size_t length = 0;
    for (uint64_t word; length + sizeof word <= text.size; length += sizeof word) {
        memcpy(&word, text.data + length, sizeof word);
        if (word & 0x8080808080808080)
            break;
    }
    while (length < text.size && (unsigned char)text.data[length] < 0x80)
        length++;
    return length;
}

static size_t take_sample(Bytes file, char sample[SAMPLE_BYTES]) {
    size_t plain = ascii_length(file), opening = MIN(plain, SAMPLE_OPENING_BYTES);
    size_t from = MAX(opening, plain - MIN(plain, OPENING_BYTES)), rest = MIN(file.size - from, SAMPLE_BYTES - opening);
    memcpy(sample, file.data, opening);
    memcpy(sample + opening, file.data + from, rest);
    return opening + rest;
}

static size_t rank_of(const UCharsetMatch *match, UErrorCode *status) {
    size_t rank = 0;
    while (rank < COUNT_OF(USUAL_ENCODINGS) && strcmp(ucsdet_getName(match, status), USUAL_ENCODINGS[rank]) != 0)
        rank++;
    return ucsdet_getConfidence(match, status) == CERTAIN ? 0 : rank + 1;
}

// A static name, or NULL.
static const char *detect_encoding(Bytes file) {
    char sample[SAMPLE_BYTES];
    UErrorCode status = U_ZERO_ERROR;
    UCharsetDetector *detector = ucsdet_open(&status);
    ucsdet_setText(detector, sample, (int32_t)take_sample(file, sample), &status);
    int32_t count = 0;
    const UCharsetMatch **matches = ucsdet_detectAll(detector, &count, &status), *best = NULL;
    for (int32_t i = 0; U_SUCCESS(status) && i < count; i++)
        if (ucsdet_getConfidence(matches[i], &status) > NOT_RULED_OUT &&
            (!best || rank_of(matches[i], &status) < rank_of(best, &status)))
            best = matches[i];
    const char *name = best ? ucsdet_getName(best, &status) : NULL;
    ucsdet_close(detector);
    return name && strcmp(name, "ISO-8859-1") == 0 ? "windows-1252" : name; // which adds "€" and dashes to it
}

static UConverter *open_converter(const char *encoding, Bytes file, UErrorCode *status) {
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++)
        if (ucnv_compareNames(encoding, ALIASES[i][0]) == 0)
            encoding = ALIASES[i][1];
    // Without a BOM, ICU would read "UTF-16" as big-endian, unlike Windows and Python.
    if (ucnv_compareNames(encoding, "UTF-16") == 0 &&
        !ucnv_detectUnicodeSignature(file.data, (int32_t)MIN(file.size, 4), NULL, status))
        encoding = "UTF-16LE";
    UConverter *converter = ucnv_open(encoding, status);
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, status);
    return converter;
}

// UTF-8 is only checked, not copied.
static bool convert(UConverter *from, UConverter *to, Bytes file, size_t max_bytes, Decoded *decoded, Error *error) {
    bool as_is = ucnv_getType(from) == UCNV_UTF8;
    Buffer *out = &decoded->storage;
    UChar pivot[BLOCK_BYTES], *pivot_read = pivot, *pivot_written = pivot;
    const char *at = file.data + (as_is ? ascii_length(file) : 0), *end = file.data + file.size;
    for (bool finished = false; !finished;) {
        char block[BLOCK_BYTES], *written = block;
        const char *limit = at + MIN((size_t)(end - at), (size_t)INT32_MAX);
        UErrorCode status = U_ZERO_ERROR;
        ucnv_convertEx(to, from, &written, block + sizeof block, &at, limit, pivot, &pivot_read, &pivot_written,
                       pivot + COUNT_OF(pivot), false, limit == end, &status);
        if (!as_is)
            buffer_append(out, block, (size_t)(written - block));
        if (out->failed)
            return FAIL_NO_MEMORY(error);
        if (U_FAILURE(status) && status != U_BUFFER_OVERFLOW_ERROR)
            return refuse_bytes(as_is ? (Bytes){file.data, (size_t)(at - file.data)} : buffer_bytes(out),
                                decoded->encoding, error);
        if (out->size > max_bytes)
            return FAIL(error, ERROR_TOO_LARGE, "as UTF-8 the file is larger than the limit of %zu bytes", max_bytes);
        finished = U_SUCCESS(status) && limit == end;
    }
    decoded->text = as_is ? file : buffer_bytes(out);
    return true;
}

// Zero bytes are valid UTF-8, but text does not open with many of them.
static bool is_binary(Bytes text) {
    size_t looked_at = MIN(text.size, OPENING_BYTES), zeros = 0;
    for (size_t i = 0; i < looked_at; i++)
        zeros += text.data[i] == '\0';
    return zeros > looked_at / 4;
}

static bool finish(Decoded *decoded, Error *error) {
    Bytes *text = &decoded->text;
    if (text->size >= strlen(BOM) && memcmp(text->data, BOM, strlen(BOM)) == 0)
        *text = (Bytes){text->data + strlen(BOM), text->size - strlen(BOM)};
    if (text->size == 0)
        return FAIL(error, ERROR_INVALID, "the file is empty");
    return !is_binary(*text) || refuse_bytes((Bytes){0}, decoded->encoding, error);
}

bool decode_text(Bytes file, const char *encoding, size_t max_bytes, Decoded *decoded, Error *error) {
    *decoded = (Decoded){0};
    if (file.size == 0)
        return finish(decoded, error);
    if (encoding && strpbrk(encoding, "/,")) // ICU would take these for a path, or for options
        return refuse_name(encoding, error);
    if (!encoding && !(encoding = detect_encoding(file)))
        return refuse_bytes((Bytes){file.data, ascii_length(file)}, "UTF-8", error);
    text_format(decoded->encoding, sizeof decoded->encoding, "%s", encoding);
    UErrorCode status = U_ZERO_ERROR;
    UConverter *from = open_converter(encoding, file, &status), *to = ucnv_open("UTF-8", &status);
    bool converted =
        U_SUCCESS(status) ? convert(from, to, file, max_bytes, decoded, error) : refuse_name(encoding, error);
    ucnv_close(from);
    ucnv_close(to);
    return converted && finish(decoded, error);
}

bool decode_with_iconv(Bytes file, const char *encoding, Decoded *decoded, Error *error) {
    *decoded = (Decoded){0};
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL(error, ERROR_INVALID, "this server does not know the encoding %.40s; upload the file again",
                    encoding);
    char *input = (char *)file.data;
    bool stuck = false;
    for (size_t left = file.size, flushed = 0; !stuck && !flushed;) {
        char block[BLOCK_BYTES], *written = block;
        size_t room = sizeof block;
        flushed = left == 0; // Windows-1258 holds back a letter in case an accent follows
        stuck = iconv(converter, flushed ? NULL : &input, &left, &written, &room) == (size_t)-1 && errno != E2BIG;
        buffer_append(&decoded->storage, block, sizeof block - room);
    }
    iconv_close(converter);
    decoded->text = buffer_bytes(&decoded->storage);
    if (decoded->storage.failed)
        return FAIL_NO_MEMORY(error);
    return stuck ? refuse_bytes(decoded->text, encoding, error) : finish(decoded, error);
}
