#include "api/formats/table/decode.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

#include "core/base/numbers.h"

enum { BLOCK_BYTES = 4096, OPENING_BYTES = 256 };

static const char BOM[] = "\xEF\xBB\xBF";

static bool starts_with(Bytes bytes, const char *prefix) {
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static bool refuse_known_binary(Bytes file, Error *error) {
    static const struct {
        const char *magic, *advice;
    } KNOWN[] = {{"\xD0\xCF\x11\xE0", "an Excel workbook; save the sheet as CSV and upload that"},
                 {"\x93NUMPY", "a single NumPy array (.npy); save it with numpy.savez or numpy.savetxt"},
                 {"\x1F\x8B", "compressed with gzip; unpack it and upload the table inside"},
                 {"\x89HDF", "an HDF5 file; export the data as CSV, or with numpy.savez"},
                 {"MATLAB 5.0", "a MATLAB file; export the data as CSV with writematrix"},
                 {"PAR1\x15", "a Parquet file; export the data as CSV"},
                 {"%PDF-", "a PDF document; upload the data as CSV"}};
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        if (starts_with(file, KNOWN[i].magic))
            return FAIL(error, ERROR_INVALID, "this file is %s", KNOWN[i].advice);
    return true;
}

static size_t line_after(Bytes text) {
    size_t line = 1;
    for (size_t i = 0; i < text.size; i++)
        line += text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
    return line;
}

static bool refuse_bytes(Bytes text_before, const char *encoding, Error *error) {
    return FAIL(error, ERROR_INVALID,
                "line %zu is not %.40s text. If the file is a text table, name its encoding with ?encoding=, such as "
                "windows-1252 or UTF-16; if not, save it as CSV",
                line_after(text_before), encoding);
}

static bool refuse_encoding(const char *encoding, Error *error) {
    return FAIL(error, ERROR_INVALID, "?encoding=%.40s is not a known encoding; try windows-1252 or UTF-16", encoding);
}

static bool is_ascii(const char *bytes, size_t size) {
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= size; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        bits |= word;
    }
    for (; i < size; i++)
        bits |= (unsigned char)bytes[i];
    return (bits & 0x8080808080808080) == 0;
}

// Converts a block at a time into `out`. Without one it only checks UTF-8, and so can pass over ASCII.
static bool convert(iconv_t converter, Bytes file, const char *encoding, size_t max_bytes, Buffer *out, Error *error) {
    char *input = (char *)file.data, block[BLOCK_BYTES];
    for (size_t left = file.size; left > 0;) {
        size_t ahead = MIN(left, sizeof block), room = sizeof block;
        if (!out && is_ascii(input, ahead)) {
            input += ahead;
            left -= ahead;
            continue;
        }
        char *output = block;
        bool stuck = iconv(converter, &input, &left, &output, &room) == (size_t)-1 && errno != E2BIG;
        if (out)
            buffer_append(out, block, sizeof block - room);
        if (out && out->failed)
            return FAIL_NO_MEMORY(error);
        if (stuck)
            return refuse_bytes(out ? buffer_bytes(out) : (Bytes){file.data, file.size - left}, encoding, error);
        if (out && out->size > max_bytes)
            return FAIL(error, ERROR_TOO_LARGE, "as UTF-8 the file is larger than the limit of %zu bytes", max_bytes);
    }
    return true;
}

// Zero bytes are valid UTF-8, but text does not open with many of them.
static bool is_binary(Bytes text) {
    size_t looked_at = MIN(text.size, OPENING_BYTES), zeros = 0;
    for (size_t i = 0; i < looked_at; i++)
        zeros += text.data[i] == '\0';
    return zeros > looked_at / 4;
}

bool decode_text(Bytes file, const char *encoding, size_t max_bytes, Buffer *storage, Bytes *text, Error *error) {
    if (!refuse_known_binary(file, error))
        return false;
    bool as_is = !encoding || !*encoding;
    if (as_is)
        encoding = "UTF-8";
    if (strchr(encoding, '/')) // a suffix such as //IGNORE would drop bytes silently
        return refuse_encoding(encoding, error);
    // From UTF-8 to UTF-8, iconv would let code points beyond Unicode through.
    iconv_t converter = iconv_open(as_is ? "UTF-16" : "UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return refuse_encoding(encoding, error);
    bool converted = convert(converter, file, encoding, max_bytes, as_is ? NULL : storage, error);
    iconv_close(converter);
    if (!converted)
        return false;
    *text = as_is ? file : buffer_bytes(storage);
    if (starts_with(*text, BOM))
        *text = (Bytes){text->data + strlen(BOM), text->size - strlen(BOM)};
    if (text->size == 0)
        return FAIL(error, ERROR_INVALID, "the file is empty; with curl, send it as --data-binary @file");
    return !is_binary(*text) || refuse_bytes((Bytes){0}, encoding, error);
}
