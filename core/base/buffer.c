#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { SMALLEST_CAPACITY = 256, USUAL_PRINT = 128 };

static bool grow(Buffer *buffer, size_t extra) {
    if (extra > PTRDIFF_MAX / 2)
        return false;
    size_t capacity = MAX(buffer->size + extra + 1, 2 * buffer->capacity + SMALLEST_CAPACITY);
    char *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void *buffer_extend(Buffer *buffer, size_t size) {
    if (buffer->failed || (size >= buffer->capacity - buffer->size && !grow(buffer, size))) {
        buffer->failed = true;
        return NULL;
    }
    char *added = buffer->data + buffer->size;
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return added;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    void *added = buffer_extend(buffer, size);
    if (added && size > 0)
        memcpy(added, bytes, size);
}

void buffer_puts(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    char usual[USUAL_PRINT];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(usual, sizeof usual, format, arguments);
    va_end(arguments);
    if (length < sizeof usual) {
        buffer_append(buffer, usual, length);
        return;
    }
    char *added = buffer_extend(buffer, length);
    if (!added)
        return;
    va_start(arguments, format);
    vsnprintf(added, length + 1, format, arguments);
    va_end(arguments);
}

void buffer_truncate(Buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
