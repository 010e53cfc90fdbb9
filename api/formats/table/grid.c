#include "api/formats/table/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/utf8.h>

#include "api/formats/table/layout.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

static const int64_t NOT_A_TIME = INT64_MIN;

static inline uint64_t item_bits(const char *item, size_t size, bool big_endian) {
    uint64_t bits = 0;
    if (size == sizeof bits) // a single load
        memcpy(&bits, item, sizeof bits);
    else
        memcpy(&bits, item, size);
    return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

static int64_t sign_extended(uint64_t bits, size_t size) {
    size_t unused_bits = 64 - 8 * size;
    return (int64_t)(bits << unused_bits) >> unused_bits;
}

static double half_to_double(uint64_t bits) {
    int exponent = (int)(bits >> 10) & 31, fraction = (int)bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent > 0 ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

double item_number(ItemType type, const char *item) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {.bits = item_bits(item, type.size, type.big_endian)};
    if (type.kind == 'f' && type.size == sizeof value.wide)
        return value.wide;
    if (type.kind == 'f')
        return type.size == sizeof value.narrow ? value.narrow : half_to_double(value.bits);
    if (type.kind == 'i')
        return (double)sign_extended(value.bits, type.size);
    return type.kind == 'b' ? value.bits != 0 : (double)value.bits;
}

bool grid_add_column(Grid *grid, const char *name, GridColumn column, Error *error) {
    if (grid->width == TABLE_MAX_COLUMNS)
        return FAIL(error, ERROR_INVALID, "the file has more than %d columns; a table needs a row for each measurement",
                    TABLE_MAX_COLUMNS);
    if (!grid->columns) {
        grid->columns = malloc(TABLE_MAX_COLUMNS * sizeof *grid->columns);
        grid->names = json_array();
    }
    if (!grid->columns || json_array_append_new(grid->names, json_array()) != 0 ||
        (*name && !names_add(json_array_get(grid->names, grid->width), (Bytes){name, strlen(name)})))
        return FAIL_NO_MEMORY(error);
    grid->columns[grid->width++] = column;
    grid->rows = MAX(grid->rows, column.length);
    return true;
}

void grid_free(Grid *grid) {
    free(grid->columns);
    json_decref(grid->names);
    *grid = (Grid){0};
}

static Cell time_cell(ItemType type, const char *item) {
    int64_t ticks = (int64_t)item_bits(item, type.size, type.big_endian);
    if (ticks == NOT_A_TIME)
        return (Cell){.form = FORM_EMPTY, .number = NAN};
    if (type.tick >= 1)
        return (Cell){.form = type.kind == 'm' ? FORM_WHOLE : FORM_DATE, .number = (double)ticks * type.tick};
    int64_t per_second = llround(1 / type.tick), seconds = ticks / per_second, rest = ticks % per_second;
    if (type.kind == 'm')
        return (Cell){.form = FORM_DECIMAL_POINT, .number = (double)ticks / (double)per_second};
    return (Cell){.form = FORM_DATE, .nanoseconds = (int)(rest * (1000000000 / per_second)), .number = (double)seconds};
}

static void append_text(Buffer *out, ItemType type, const char *item) {
    if (type.kind == 'S') {
        buffer_append(out, item, strnlen(item, type.size));
        return;
    }
    for (size_t at = 0; at < type.size; at += sizeof(uint32_t)) {
        uint64_t character = item_bits(item + at, sizeof(uint32_t), type.big_endian);
        uint8_t bytes[U8_MAX_LENGTH];
        size_t size = 0;
        if (character == 0)
            return;
        U8_APPEND_UNSAFE(bytes, size, U_IS_UNICODE_CHAR(character) ? (UChar32)character : '?');
        buffer_append(out, bytes, size);
    }
}

Cell grid_cell(const Grid *grid, size_t row, size_t column, CellStyle style) {
    const GridColumn *source = &grid->columns[column];
    if (row >= source->length)
        return (Cell){.form = FORM_EMPTY, .number = NAN};
    const char *item = source->items + row * source->stride;
    if (item_is_number(source->type)) {
        double number = item_number(source->type, item);
        if (isfinite(number))
            return (Cell){.form = FORM_DECIMAL_POINT, .number = number};
        return (Cell){.form = isnan(number) ? FORM_EMPTY : FORM_INFINITE, .number = NAN};
    }
    if (source->type.kind == 'M' || source->type.kind == 'm')
        return time_cell(source->type, item);
    if (source->type.kind == 'S')
        return cell_parse((Bytes){item, strnlen(item, source->type.size)}, style);
    Buffer text = {0};
    append_text(&text, source->type, item);
    Cell cell = cell_parse(buffer_bytes(&text), style);
    buffer_free(&text);
    return cell;
}

static void append_number(Buffer *out, ItemType type, const char *item) {
    uint64_t bits = item_bits(item, type.size, type.big_endian);
    double number = item_number(type, item);
    if (fabs(number) >= 0x1p53 && type.kind == 'u') // ids that a double would round
        buffer_printf(out, "%" PRIu64, bits);
    else if (fabs(number) >= 0x1p53 && type.kind == 'i')
        buffer_printf(out, "%" PRId64, sign_extended(bits, type.size));
    else if (isfinite(number))
        json_write_number(out, number);
    else if (isinf(number))
        buffer_puts(out, number < 0 ? "-inf" : "inf");
}

Bytes grid_text(const Grid *grid, size_t row, size_t column, Buffer *storage) {
    const GridColumn *source = &grid->columns[column];
    buffer_truncate(storage, 0);
    buffer_extend(storage, 0);
    if (row >= source->length)
        return (Bytes){"", 0};
    const char *item = source->items + row * source->stride;
    if (item_is_number(source->type)) {
        append_number(storage, source->type, item);
    } else if (source->type.kind == 'S' || source->type.kind == 'U') {
        append_text(storage, source->type, item);
    } else {
        Cell cell = time_cell(source->type, item);
        if (cell.form == FORM_DATE)
            write_date(storage, cell.number, cell.nanoseconds, true);
        else if (cell.form != FORM_EMPTY)
            json_write_number(storage, cell.number);
    }
    return storage->failed ? (Bytes){"", 0} : buffer_bytes(storage);
}
