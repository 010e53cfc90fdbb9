#include "api/spec/json.h"

#include <math.h>
#include <string.h>

#include "api/spec/digits.h"

enum {
    MAX_OBJECTS = 100000, // jansson needs 78 times the text for a list of empty objects
};

static size_t count_byte(Bytes text, char wanted) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == wanted;
    return count;
}

// A new reference: to an integer in place of a whole number that is exact, and otherwise to `value`, changed likewise.
static json_t *restore_integers(json_t *value) {
    double number = json_real_value(value);
    if (json_is_real(value) && number == trunc(number) && fabs(number) <= 0x1p53)
        return json_integer((json_int_t)number);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, restore_integers(json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(value, at, restore_integers(json_object_iter_value(at)));
    return json_incref(value);
}

json_t *json_decode(Bytes text, json_error_t *fault) {
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;
    json_t *value = json_loadb(text.data, text.size, flags, fault);
    if (value || json_error_code(fault) != json_error_numeric_overflow)
        return value;
    json_t *reals = json_loadb(text.data, text.size, flags | JSON_DECODE_INT_AS_REAL, fault);
    value = restore_integers(reals);
    json_decref(reals);
    return value;
}

json_t *json_parse(Bytes text, Error *error) {
    if (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (Bytes){text.data + 3, text.size - 3};
    if (text.size == 0) {
        error_set(error, ERROR_MALFORMED, "the body is empty; send a JSON object");
        return NULL;
    }
    if (count_byte(text, '{') > MAX_OBJECTS) {
        error_set(error, ERROR_TOO_LARGE, "the JSON holds more than %d objects", MAX_OBJECTS);
        return NULL;
    }
    json_error_t fault;
    json_t *value = json_decode(text, &fault);
    if (!value)
        error_set(error, ERROR_MALFORMED, "the body is not valid JSON in UTF-8: line %d, column %d: %s", fault.line,
                  fault.column, fault.text);
    return value;
}

void json_write_string(Buffer *out, const char *text) {
    buffer_puts(out, "\"");
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        buffer_append(out, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            buffer_printf(out, "\\%c", *text++);
        else if (*text)
            buffer_printf(out, "\\u%04x", *text++);
    }
    buffer_puts(out, "\"");
}

void json_write_number(Buffer *out, double value) {
    if (!isfinite(value)) {
        buffer_puts(out, "null");
        return;
    }
    char digits[DIGITS_BYTES];
    size_t length = digits_print(digits, value);
    buffer_append(out, digits, length);
    if (fabs(value) >= 0x1p63 && !memchr(digits, 'e', length))
        buffer_puts(out, ".0"); // jansson would refuse it as an integer
}

void json_write_numbers(Buffer *out, const double *values, size_t count, size_t stride) {
    buffer_puts(out, "[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_append(out, ",", 1);
        json_write_number(out, values[i * stride]);
    }
    buffer_puts(out, "]");
}

static void write_array(Buffer *out, const json_t *array) {
    buffer_puts(out, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_puts(out, i ? "," : "");
        json_write(out, json_array_get(array, i));
    }
    buffer_puts(out, "]");
}

static void write_object(Buffer *out, const json_t *object) {
    const char *separator = "", *key;
    json_t *member;
    buffer_puts(out, "{");
    json_object_foreach((json_t *)object, key, member) {
        buffer_puts(out, separator);
        json_write_string(out, key);
        buffer_puts(out, ":");
        json_write(out, member);
        separator = ",";
    }
    buffer_puts(out, "}");
}

void json_write(Buffer *out, const json_t *value) {
    if (json_is_object(value))
        write_object(out, value);
    else if (json_is_array(value))
        write_array(out, value);
    else if (json_is_string(value))
        json_write_string(out, json_string_value(value));
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        json_write_number(out, json_real_value(value));
    else
        buffer_puts(out, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_finite_list(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(list, json_finite(values[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *json_at(const json_t *root, const char *path) {
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(root, path, length);
    return path[length] ? json_at(member, path + length + 1) : member;
}

double json_number_at(const json_t *root, const char *path, double when_absent) {
    const json_t *value = json_at(root, path);
    return json_is_number(value) ? json_number_value(value) : when_absent;
}

bool json_equals_at(const json_t *root, const char *path, const char *text) {
    const char *found = json_string_value(json_at(root, path));
    return found && strcmp(found, text) == 0;
}

bool json_set_at(json_t *root, const char *path, json_t *value) {
    size_t length = strcspn(path, ".");
    if (!path[length])
        return json_object_set_new(root, path, value) == 0;
    if (!json_object_getn(root, path, length))
        json_object_setn_new(root, path, length, json_object());
    return json_set_at(json_object_getn(root, path, length), path + length + 1, value);
}
