// Bytes that grow, and a view of bytes owned by someone else.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *data;
    size_t size;
} Bytes;

// Start one as `Buffer buffer = {0}`, append freely, then check `failed` once. Once anything has been appended,
// `data` comes from malloc and has a NUL after its `size` bytes.
typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} Buffer;

// Adds `size` uninitialised bytes and returns them, or NULL. Earlier pointers into the buffer become invalid.
void *buffer_extend(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_puts(Buffer *buffer, const char *text);
void buffer_printf(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Keeps the first `size` bytes, and the memory.
void buffer_truncate(Buffer *buffer, size_t size);
void buffer_free(Buffer *buffer);

// Makes the buffer an array of `count` uninitialised items, reusing its memory. NULL without memory.
static inline void *buffer_resize(Buffer *buffer, size_t count, size_t size) {
    buffer_truncate(buffer, 0);
    return buffer_extend(buffer, count * size);
}

static inline Bytes buffer_bytes(const Buffer *buffer) {
    return (Bytes){buffer->data, buffer->size};
}
