#include "api/formats/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    MAX_HEADER_BYTES = 1 << 20,
    MAX_TEXT_ITEM = 1 << 16,
    NAME_BYTES = 256,
    // An array with few rows and many columns, as numpy.array([t, x]) gives, has a row for each quantity.
    MOST_LYING_ROWS = 16,
    LEAST_LYING_RATIO = 4,
};

static const char MAGIC[] = "\x93NUMPY";

bool is_npy(Bytes file) {
    return file.size >= strlen(MAGIC) && memcmp(file.data, MAGIC, strlen(MAGIC)) == 0;
}

// What follows `'key':`, or NULL.
static const char *value_of(const char *text, const char *quoted_key) {
    const char *at = strstr(text, quoted_key);
    if (!at)
        return NULL;
    at += strlen(quoted_key);
    return at + strspn(at, ": ");
}

// The seconds in a unit such as "[ms]", or 0.
static double tick_of(const char *unit) {
    static const struct {
        const char *unit;
        double seconds;
    } TICKS[] = {{"[W]", 604800}, {"[D]", 86400}, {"[h]", 3600},  {"[m]", 60},
                 {"[s]", 1},      {"[ms]", 1e-3}, {"[us]", 1e-6}, {"[ns]", 1e-9}};
    for (size_t i = 0; i < COUNT_OF(TICKS); i++)
        if (text_starts_with(unit, TICKS[i].unit))
            return TICKS[i].seconds;
    return 0;
}

// From a quoted type such as '<f8'. The size is set even where the kind is not.
static ItemType parse_type(const char *descr) {
    if (descr[0] != '\'' || !descr[1] || !strchr("<>|=", descr[1]) || !descr[2])
        return (ItemType){0};
    char kind = descr[2], *end;
    unsigned long size = strtoul(descr + 3, &end, 10);
    if (size > MAX_TEXT_ITEM)
        return (ItemType){0};
    ItemType type = {.size = kind == 'U' ? 4 * size : size, .big_endian = descr[1] == '>', .tick = tick_of(end)};
    bool usual_size = (size == 1 && kind != 'f') || size == 2 || size == 4 || size == 8;
    if ((strchr("fiu", kind) && usual_size) || (kind == 'b' && size == 1) || (strchr("SU", kind) && size > 0) ||
        (strchr("Mm", kind) && size == 8 && type.tick > 0))
        type.kind = kind;
    return type;
}

static void name_type(const char *descr, Npy *npy) {
    char kind = *descr == '\'' && descr[1] ? descr[2] : *descr;
    const char *name = kind == 'f'   ? "float"
                       : kind == 'i' ? "int"
                       : kind == 'u' ? "uint"
                       : kind == 'b' ? "bool"
                       : kind == 'O' ? "object"
                       : kind == 'U' ? "str"
                       : kind == 'c' ? "complex"
                       : kind == '[' ? "record"
                                     : "other";
    if (kind && strchr("fiu", kind))
        text_format(npy->dtype, sizeof npy->dtype, "%s%zu", name, 8 * npy->type.size);
    else
        text_format(npy->dtype, sizeof npy->dtype, "%s", name);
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

// A name as Python prints it. Formats 1 and 2 keep it in Latin-1, and format 3 in UTF-8.
static const char *take_field_name(const char *at, const char *end, bool is_utf8, char name[NAME_BYTES]) {
    size_t size = 0;
    for (char quote = *at++; at < end && *at != quote; at++) {
        bool escaped = *at == '\\' && at + 1 < end;
        unsigned char byte = (unsigned char)(escaped ? *++at : *at);
        if (size + 2 >= NAME_BYTES)
            continue;
        if (byte >= 0x80 && !is_utf8)
            name[size++] = (char)(0xC0 | byte >> 6);
        name[size++] = (char)(escaped && strchr("nrt", byte) ? ' ' : byte >= 0x80 && !is_utf8 ? byte & 0xBF : byte);
    }
    name[size] = '\0';
    return at;
}

// Takes a plain field, `('name', '<f8')`, from the start of `fields`.
static bool take_field(Bytes *fields, bool is_utf8, char name[NAME_BYTES], ItemType *type) {
    const char *at = fields->data, *end = at + fields->size;
    while (at < end && (*at == '[' || *at == ',' || *at == ' '))
        at++;
    if (end - at < 2 || *at != '(' || (at[1] != '\'' && at[1] != '"'))
        return false;
    at = take_field_name(at + 1, end, is_utf8, name);
    const char *close = memchr(at, ')', (size_t)(end - at));
    if (!close || close - at < 4 || close[-1] != '\'')
        return false;
    char descr[NPY_DTYPE_BYTES];
    text_format(descr, sizeof descr, "%.*s", (int)(close - at - 3), at + 3);
    *type = parse_type(descr);
    *fields = (Bytes){close + 1, (size_t)(end - close - 1)};
    return type->size > 0;
}

// 0 if a field is an object, an array or a record itself.
static size_t record_size(Bytes fields) {
    char name[NAME_BYTES];
    size_t size = 0;
    for (ItemType type; fields.size > 0 && *fields.data != ']'; size += type.size)
        if (!take_field(&fields, true, name, &type))
            return 0;
    return size;
}

static bool parse_header(Bytes header, const char *text, Npy *npy) {
    const char *descr = value_of(text, "'descr'"), *order = value_of(text, "'fortran_order':");
    const char *shape = order ? value_of(order, "'shape'") : NULL;
    shape = shape ? shape : value_of(text, "'shape'");
    if (!descr || !order || !shape)
        return false;
    npy->type = parse_type(descr);
    name_type(descr, npy);
    if (*descr == '[') {
        Bytes fields = {header.data + (descr - text), header.size - (size_t)(descr - text)};
        npy->type.size = record_size(fields);
        npy->fields = npy->type.size > 0 ? fields : (Bytes){0};
    }
    npy->fortran_order = text_starts_with(order, "True");
    return parse_shape(shape, &npy->array);
}

static bool refuse_array(const char *name, const char *cause, Error *error) {
    if (*name)
        return FAIL(error, ERROR_INVALID, "\"%.80s\" in the archive cannot be read: %s. Save it again with numpy.savez",
                    name, cause);
    return FAIL(error, ERROR_INVALID, "the array cannot be read: %s. Save it again with numpy.save", cause);
}

bool npy_parse(Bytes file, const char *name, Npy *npy, Error *error) {
    *npy = (Npy){0};
    size_t version_at = strlen(MAGIC), length_at = version_at + 2;
    uint32_t length = 0;
    if (!is_npy(file) || file.size < length_at + sizeof length)
        return refuse_array(name, "it is not a NumPy array", error);
    size_t length_size = file.data[version_at] == 1 ? 2 : 4, header_at = length_at + length_size, size;
    memcpy(&length, file.data + length_at, length_size);
    npy->names_in_utf8 = file.data[version_at] >= 3;
    bool is_whole = length <= MAX_HEADER_BYTES && length <= file.size - header_at;
    char *text = strndup(file.data + header_at, is_whole ? length : 0);
    if (!text)
        return FAIL_NO_MEMORY(error);
    bool parsed = parse_header((Bytes){file.data + header_at, strlen(text)}, text, npy);
    free(text);
    if (!parsed)
        return refuse_array(name, "its header is damaged, or it has more than 8 axes", error);
    npy->items = (Bytes){file.data + header_at + length, file.size - header_at - length};
    return (!npy->type.kind && !npy->fields.data) ||
           (!__builtin_mul_overflow(npy->array.count, npy->type.size, &size) && size == npy->items.size) ||
           refuse_array(name, "its size does not match its shape", error);
}

void npy_convert(const Npy *npy, double *values) {
    const NpzArray *array = &npy->array;
    size_t index[NPZ_MAX_RANK] = {0}, strides[NPZ_MAX_RANK], place = 0;
    for (size_t axis = array->rank, stride = 1; axis-- > 0; stride *= array->shape[axis])
        strides[axis] = stride;
    for (size_t i = 0; i < array->count; i++) {
        values[npy->fortran_order ? place : i] = item_number(npy->type, npy->items.data + i * npy->type.size);
        for (size_t axis = 0; npy->fortran_order && axis < array->rank; axis++) { // the first axis turns fastest
            place += strides[axis];
            if (++index[axis] < array->shape[axis])
                break;
            place -= strides[axis] * array->shape[axis];
            index[axis] = 0;
        }
    }
}

static bool is_vector(const NpzArray *array) {
    return array->rank == 1 || (array->rank == 2 && (array->shape[0] == 1 || array->shape[1] == 1));
}

static bool is_lying(const NpzArray *array) {
    return array->shape[0] <= MOST_LYING_ROWS && array->shape[1] > MOST_LYING_ROWS &&
           array->shape[1] >= LEAST_LYING_RATIO * array->shape[0];
}

size_t npy_width(const Npy *npy) {
    const NpzArray *array = &npy->array;
    if (array->count == 0 || (!npy->type.kind && !npy->fields.data))
        return 0;
    if (is_vector(array))
        return 1;
    return array->rank == 2 && npy->type.kind ? array->shape[is_lying(array) ? 0 : 1] : 0;
}

static bool add_fields(const Npy *npy, Grid *grid, Error *error) {
    Bytes fields = npy->fields;
    char name[NAME_BYTES];
    GridColumn column = {.items = npy->items.data, .stride = npy->type.size, .length = npy->array.count};
    for (; take_field(&fields, npy->names_in_utf8, name, &column.type); column.items += column.type.size)
        if (column.type.kind && !grid_add_column(grid, name, column, error))
            return false;
    return true;
}

bool npy_add_columns(const Npy *npy, const char *name, Grid *grid, Error *error) {
    const NpzArray *array = &npy->array;
    size_t size = npy->type.size;
    if (npy->fields.data)
        return add_fields(npy, grid, error);
    GridColumn column = {.items = npy->items.data, .stride = size, .length = array->count, .type = npy->type};
    if (is_vector(array))
        return grid_add_column(grid, name, column, error);
    size_t strides[2] = {npy->fortran_order ? size : size * array->shape[1],
                         npy->fortran_order ? size * array->shape[0] : size};
    size_t along = is_lying(array), across = 1 - along;
    column.stride = strides[along];
    column.length = array->shape[along];
    for (size_t i = 0; i < array->shape[across]; i++, column.items += strides[across]) {
        char title[NAME_BYTES] = "";
        if (*name)
            text_format(title, sizeof title, along ? "%.150s[%zu,:]" : "%.150s[:,%zu]", name, i);
        if (!grid_add_column(grid, title, column, error))
            return false;
    }
    return true;
}
