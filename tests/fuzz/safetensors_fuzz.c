// A file that opens must load whole, and open again once written back.
#include "api/formats/safetensors.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    TensorFile file, again;
    Error error = {0};
    if (!safetensors_open((Bytes){(const char *)data, size}, &file, &error)) {
        expect_refusal(&error);
        return 0;
    }
    Arena arena = {0};
    TensorWriter writer = {0};
    for (size_t i = 0; i < file.count; i++) {
        const StoredTensor *tensor = &file.tensors[i];
        TensorShape shape = {tensor->shape.rank};
        const void *values = safetensors_load(&file, tensor->name, tensor->type, &shape, &arena, &error);
        expect(values);
        safetensors_add(&writer, tensor->name, tensor->type, shape, values);
    }
    Buffer written = {0};
    safetensors_finish(&writer, &written);
    expect(safetensors_open(buffer_bytes(&written), &again, &error) && again.count == file.count);
    safetensors_close(&again);
    safetensors_close(&file);
    buffer_free(&written);
    arena_free(&arena);
    return 0;
}
