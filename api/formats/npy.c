#include "api/formats/npy.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

// What follows `'key':`, or NULL.
static const char *value_of(const char *text, const char *quoted_key) {
    const char *at = strstr(text, quoted_key);
    if (!at)
        return NULL;
    at += strlen(quoted_key);
    return at + strspn(at, ": ");
}

static void parse_type(const char *descr, NpyHeader *header) {
    text_format(header->dtype, sizeof header->dtype, "%s", *descr == '[' ? "record" : "other");
    if (descr[0] != '\'' || !descr[1] || !strchr("<>|=", descr[1]) || !descr[2])
        return;
    char kind = descr[2], *end;
    unsigned long size = strtoul(descr + 3, &end, 10);
    const char *family = kind == 'f' ? "float" : kind == 'i' ? "int" : kind == 'u' ? "uint" : NULL;
    bool usual_size = *end == '\'' && ((size == 1 && kind != 'f') || size == 2 || size == 4 || size == 8);
    if (family && usual_size) {
        text_format(header->dtype, sizeof header->dtype, "%s%lu", family, 8 * size);
    } else if (kind == 'b' && size == 1) {
        text_format(header->dtype, sizeof header->dtype, "bool");
    } else {
        const char *name = kind == 'O' ? "object" : kind == 'U' ? "str" : kind == 'c' ? "complex" : "other";
        text_format(header->dtype, sizeof header->dtype, "%s", name);
        return;
    }
    header->kind = kind;
    header->item_size = size;
    header->big_endian = descr[1] == '>';
}

static bool parse_shape(const char *at, NpzArray *array) {
    if (*at++ != '(')
        return false;
    for (array->count = 1; isdigit((unsigned char)*at) && array->rank < NPZ_MAX_RANK; array->rank++) {
        char *end;
        unsigned long long size = strtoull(at, &end, 10);
        if (size > PTRDIFF_MAX || __builtin_mul_overflow(array->count, size, &array->count))
            return false;
        array->shape[array->rank] = size;
        at = end + strspn(end, "L, "); // Python 2 wrote 3L
    }
    return *at == ')';
}

bool npy_parse_header(const char *text, NpyHeader *header) {
    *header = (NpyHeader){0};
    const char *descr = value_of(text, "'descr'"), *order = value_of(text, "'fortran_order'");
    const char *shape = value_of(text, "'shape'");
    if (!descr || !order || !shape)
        return false;
    parse_type(descr, header);
    header->fortran_order = text_starts_with(order, "True");
    return parse_shape(shape, &header->array);
}

static double half_to_double(uint64_t bits) {
    int exponent = (int)(bits >> 10) & 31, fraction = (int)bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent > 0 ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static inline double item_to_double(uint64_t bits, char kind, size_t size) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } item = {bits};
    if (kind == 'f')
        return size == sizeof item.wide ? item.wide : size == sizeof item.narrow ? item.narrow : half_to_double(bits);
    size_t unused_bits = 64 - 8 * size;
    if (kind == 'i')
        return (double)((int64_t)(bits << unused_bits) >> unused_bits);
    return kind == 'b' ? bits != 0 : (double)bits;
}

// Inlined for each size, which makes the copy a single load.
static inline void convert_sized(const NpyHeader *header, size_t size, const unsigned char *items, size_t count,
                                 double *values) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, items + i * size, size);
        if (header->big_endian)
            bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        values[i] = item_to_double(bits, header->kind, size);
    }
}

void npy_convert(const NpyHeader *header, const unsigned char *items, size_t count, double *values) {
    if (header->item_size == 8)
        convert_sized(header, 8, items, count, values);
    else if (header->item_size == 4)
        convert_sized(header, 4, items, count, values);
    else if (header->item_size == 2)
        convert_sized(header, 2, items, count, values);
    else
        convert_sized(header, 1, items, count, values);
}
