// A file is the header's length (8 bytes), a JSON header, then the tensors' bytes with no gaps, all little-endian.
#include "api/formats/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are copied as they lie in memory");

enum { WIDEST_ITEM = 8, MAX_HEADER_BYTES = 100000000, SHAPE_TEXT_SIZE = 96 };

static const char METADATA_KEY[] = "__metadata__";

static const struct {
    const char *name;
    size_t size;
} TYPES[] = {[TENSOR_F32] = {"F32", 4},
             [TENSOR_F64] = {"F64", 8},
             [TENSOR_I32] = {"I32", 4},
             [TENSOR_I64] = {"I64", 8},
             [TENSOR_U8] = {"U8", 1}};

typedef struct {
    TensorType type;
    TensorShape shape;
    size_t name_offset, data_offset, size; // in the writer's buffers
} WriterEntry;

void safetensors_add(TensorWriter *writer, const char *name, TensorType type, TensorShape shape, const void *values) {
    WriterEntry entry = {type, shape, writer->names.size, writer->data.size, TYPES[type].size};
    for (size_t axis = 0; axis < shape.rank; axis++)
        entry.size *= shape.sizes[axis];
    buffer_append(&writer->entries, &entry, sizeof entry);
    buffer_append(&writer->names, name, strlen(name) + 1);
    buffer_append(&writer->data, values, entry.size);
}

void safetensors_add_number(TensorWriter *writer, const char *name, double value) {
    safetensors_add(writer, name, TENSOR_F64, SHAPE_SCALAR, &value);
}

void safetensors_add_text(TensorWriter *writer, const char *key, const char *text) {
    buffer_puts(&writer->metadata, writer->metadata.size > 0 ? "," : "");
    json_write_string(&writer->metadata, key);
    buffer_puts(&writer->metadata, ":");
    json_write_string(&writer->metadata, text);
}

// Widest type first, so that every tensor is aligned without padding; PyTorch needs that.
static int compare_entries(const void *first, const void *second) {
    const WriterEntry *a = first, *b = second;
    if (TYPES[a->type].size != TYPES[b->type].size)
        return TYPES[a->type].size > TYPES[b->type].size ? -1 : 1;
    return (a->name_offset > b->name_offset) - (a->name_offset < b->name_offset);
}

static void write_header(const TensorWriter *writer, const WriterEntry *entries, size_t count, Buffer *header) {
    buffer_printf(header, "{\"%s\":{", METADATA_KEY);
    buffer_append(header, writer->metadata.data, writer->metadata.size);
    buffer_puts(header, "}");
    for (size_t i = 0, offset = 0; i < count; offset += entries[i++].size) {
        buffer_puts(header, ",");
        json_write_string(header, writer->names.data + entries[i].name_offset);
        buffer_printf(header, ":{\"dtype\":\"%s\",\"shape\":[", TYPES[entries[i].type].name);
        for (size_t axis = 0; axis < entries[i].shape.rank; axis++)
            buffer_printf(header, "%s%zu", axis > 0 ? "," : "", entries[i].shape.sizes[axis]);
        buffer_printf(header, "],\"data_offsets\":[%zu,%zu]}", offset, offset + entries[i].size);
    }
    buffer_puts(header, "}");
    buffer_printf(header, "%*s", (int)(round_up(header->size, WIDEST_ITEM) - header->size), "");
}

static void write_file(TensorWriter *writer, Buffer *out) {
    WriterEntry *entries = (WriterEntry *)writer->entries.data;
    size_t count = writer->entries.size / sizeof *entries;
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_entries);
    Buffer header = {0};
    write_header(writer, entries, count, &header);
    uint64_t header_size = header.size;
    out->failed |= header.failed;
    buffer_append(out, &header_size, sizeof header_size);
    buffer_append(out, header.data, header.size);
    for (size_t i = 0; i < count; i++)
        buffer_append(out, writer->data.data + entries[i].data_offset, entries[i].size);
    buffer_free(&header);
}

void safetensors_finish(TensorWriter *writer, Buffer *out) {
    Buffer *parts[] = {&writer->entries, &writer->names, &writer->data, &writer->metadata};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        out->failed |= parts[i]->failed;
    if (!out->failed)
        write_file(writer, out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_free(parts[i]);
}

static bool parse_size(const json_t *value, size_t *size) {
    *size = (size_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool parse_type(const json_t *entry, TensorType *type) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        *type = (TensorType)i;
        if (json_equals_at(entry, "dtype", TYPES[i].name))
            return true;
    }
    return false;
}

static bool parse_shape(const json_t *sizes, StoredTensor *tensor) {
    tensor->count = 1;
    if (!json_is_array(sizes) || json_array_size(sizes) > TENSOR_MAX_RANK)
        return false;
    tensor->shape.rank = json_array_size(sizes);
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (!parse_size(json_array_get(sizes, axis), &tensor->shape.sizes[axis]) ||
            __builtin_mul_overflow(tensor->count, tensor->shape.sizes[axis], &tensor->count))
            return false;
    return true;
}

static bool parse_tensor(const json_t *entry, Bytes data, StoredTensor *tensor, Error *error) {
    if (!parse_type(entry, &tensor->type))
        return FAIL(error, ERROR_INVALID, "tensor \"%.80s\" is not of type F32, F64, I32, I64 or U8", tensor->name);
    if (!parse_shape(json_object_get(entry, "shape"), tensor))
        return FAIL(error, ERROR_INVALID, "tensor \"%.80s\" has no valid shape", tensor->name);
    const json_t *offsets = json_object_get(entry, "data_offsets");
    size_t start, end, size;
    if (!parse_size(json_array_get(offsets, 0), &start) || !parse_size(json_array_get(offsets, 1), &end) ||
        start > end || end > data.size)
        return FAIL(error, ERROR_INVALID, "tensor \"%.80s\" lies outside the file, which may be cut short",
                    tensor->name);
    if (__builtin_mul_overflow(tensor->count, TYPES[tensor->type].size, &size) || size != end - start)
        return FAIL(error, ERROR_INVALID, "the shape of tensor \"%.80s\" does not match its size", tensor->name);
    tensor->data = (Bytes){data.data + start, size};
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const StoredTensor *)a)->name, ((const StoredTensor *)b)->name);
}

static bool parse_tensors(TensorFile *file, Bytes data, Error *error) {
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors);
    if (!file->tensors)
        return FAIL_NO_MEMORY(error);
    const char *name;
    json_t *entry;
    size_t total = 0;
    json_object_foreach(file->header, name, entry) {
        if (strcmp(name, METADATA_KEY) == 0)
            continue;
        StoredTensor *tensor = &file->tensors[file->count++];
        tensor->name = name;
        if (!parse_tensor(entry, data, tensor, error))
            return false;
        total += tensor->data.size;
    }
    // Overlapping tensors would let a small file ask for far more memory than its size.
    if (total != data.size)
        return FAIL(error, ERROR_INVALID, "the tensors take %zu bytes, but the file holds %zu", total, data.size);
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_names);
    return true;
}

bool safetensors_open(Bytes bytes, TensorFile *file, Error *error) {
    *file = (TensorFile){0};
    uint64_t header_size;
    if (bytes.size < sizeof header_size)
        return FAIL(error, ERROR_INVALID, "not a safetensors file: it has only %zu bytes", bytes.size);
    memcpy(&header_size, bytes.data, sizeof header_size);
    Bytes rest = {bytes.data + sizeof header_size, bytes.size - sizeof header_size};
    if (header_size > MIN(rest.size, MAX_HEADER_BYTES))
        return FAIL(error, ERROR_INVALID, "not a safetensors file, or one cut short: its header does not fit");
    file->header = json_loadb(rest.data, header_size, JSON_REJECT_DUPLICATES, NULL);
    bool opened = json_is_object(file->header)
                      ? parse_tensors(file, (Bytes){rest.data + header_size, rest.size - header_size}, error)
                      : FAIL(error, ERROR_INVALID, "not a safetensors file: its header is not a JSON object");
    if (!opened)
        safetensors_close(file);
    return opened;
}

void safetensors_close(TensorFile *file) {
    free(file->tensors);
    json_decref(file->header);
    *file = (TensorFile){0};
}

const StoredTensor *safetensors_find(const TensorFile *file, const char *name) {
    StoredTensor key = {name};
    return file->count > 0 ? bsearch(&key, file->tensors, file->count, sizeof key, compare_names) : NULL;
}

const char *safetensors_text(const TensorFile *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, METADATA_KEY), key));
}

static void describe(TensorType type, const TensorShape *shape, char text[SHAPE_TEXT_SIZE]) {
    text_format(text, SHAPE_TEXT_SIZE, "%s", TYPES[type].name);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        size_t used = strlen(text);
        text_format(text + used, SHAPE_TEXT_SIZE - used, "[%zu]", shape->sizes[axis]);
    }
}

static const StoredTensor *find_shaped(const TensorFile *file, const char *name, TensorType type,
                                       const TensorShape *shape, Error *error) {
    const StoredTensor *tensor = safetensors_find(file, name);
    if (!tensor) {
        error_set(error, ERROR_INVALID, "there is no tensor \"%s\"", name);
        return NULL;
    }
    if (tensor->type == type && tensor->shape.rank == shape->rank &&
        memcmp(tensor->shape.sizes, shape->sizes, shape->rank * sizeof *shape->sizes) == 0)
        return tensor;
    char found[SHAPE_TEXT_SIZE], wanted[SHAPE_TEXT_SIZE];
    describe(tensor->type, &tensor->shape, found);
    describe(type, shape, wanted);
    error_set(error, ERROR_INVALID, "tensor \"%s\" is %s, where %s is needed", name, found, wanted);
    return NULL;
}

bool safetensors_read(const TensorFile *file, const char *name, TensorType type, TensorShape shape, void *values,
                      Error *error) {
    const StoredTensor *tensor = find_shaped(file, name, type, &shape, error);
    if (tensor && tensor->count > 0)
        memcpy(values, tensor->data.data, tensor->data.size);
    return tensor != NULL;
}

void *safetensors_load(const TensorFile *file, const char *name, TensorType type, TensorShape *shape, Arena *arena,
                       Error *error) {
    const StoredTensor *tensor = safetensors_find(file, name);
    for (size_t axis = 0; tensor && axis < shape->rank; axis++)
        if (shape->sizes[axis] == 0)
            shape->sizes[axis] = tensor->shape.sizes[axis];
    tensor = find_shaped(file, name, type, shape, error);
    if (!tensor)
        return NULL;
    void *values = arena_copy(arena, tensor->data.data, tensor->count, TYPES[type].size);
    if (!values)
        error_set(error, ERROR_NO_MEMORY, "out of memory for tensor \"%s\"", name);
    return values;
}
