#include "api/formats/safetensors.h"
#include "tests/support/test.h"

static const float WEIGHTS[2][3] = {{1, 2, 3}, {4, 5, 6}};

static Buffer sample_file(void) {
    TensorWriter writer = {0};
    safetensors_add(&writer, "flags", TENSOR_U8, SHAPE(3), "abc");
    safetensors_add(&writer, "w \"1\"", TENSOR_F32, SHAPE(2, 3), WEIGHTS);
    safetensors_add(&writer, "none", TENSOR_I32, SHAPE(0, 2), NULL);
    safetensors_add(&writer, "step", TENSOR_I64, SHAPE_SCALAR, &(int64_t){-7});
    safetensors_add_text(&writer, "note", "µ\n");
    Buffer file = {0};
    safetensors_finish(&writer, &file);
    return file;
}

TEST(the_bytes_are_fixed_and_aligned) {
    static const char HEADER[] = "{\"__metadata__\":{\"note\":\"µ\\u000a\"},"
                                 "\"step\":{\"dtype\":\"I64\",\"shape\":[],\"data_offsets\":[0,8]},"
                                 "\"w \\\"1\\\"\":{\"dtype\":\"F32\",\"shape\":[2,3],\"data_offsets\":[8,32]},"
                                 "\"none\":{\"dtype\":\"I32\",\"shape\":[0,2],\"data_offsets\":[32,32]},"
                                 "\"flags\":{\"dtype\":\"U8\",\"shape\":[3],\"data_offsets\":[32,35]}}";
    Buffer file = sample_file();
    uint64_t header_size = round_up(strlen(HEADER), 8);
    assert_int_equal(file.size, 8 + header_size + 35);
    assert_memory_equal(file.data, &header_size, 8);
    assert_memory_equal(file.data + 8, HEADER, strlen(HEADER));
    assert_memory_equal(file.data + 8 + header_size + 8, WEIGHTS, sizeof WEIGHTS);
    buffer_free(&file);
}

TEST(tensors_are_read_only_as_what_they_are) {
    Buffer bytes = sample_file();
    TensorFile file;
    Error error = {0};
    Arena arena = {0};
    int64_t step;
    TensorShape shape = SHAPE(0, 3);
    assert_succeeds(safetensors_open(buffer_bytes(&bytes), &file, &error), error);
    assert_true(safetensors_read(&file, "step", TENSOR_I64, SHAPE_SCALAR, &step, &error) && step == -7);
    assert_string_equal(safetensors_text(&file, "note"), "µ\n");
    assert_null(safetensors_text(&file, "other"));
    const float *weights = safetensors_load(&file, "w \"1\"", TENSOR_F32, &shape, &arena, &error);
    assert_memory_equal(weights, WEIGHTS, sizeof WEIGHTS);
    assert_int_equal(shape.sizes[0], 2);
    assert_non_null(safetensors_load(&file, "none", TENSOR_I32, &SHAPE(0, 2), &arena, &error));
    assert_false(safetensors_read(&file, "w \"1\"", TENSOR_F32, SHAPE(3, 2), (float[6]){0}, &error));
    assert_contains(error.message, "is F32[2][3], where F32[3][2] is needed");
    assert_false(safetensors_read(&file, "step", TENSOR_F64, SHAPE_SCALAR, &(double){0}, &error));
    assert_false(safetensors_read(&file, "absent", TENSOR_F64, SHAPE_SCALAR, &(double){0}, &error));
    assert_contains(error.message, "no tensor \"absent\"");
    arena_free(&arena);
    safetensors_close(&file);
    buffer_free(&bytes);
}

TEST(a_file_cut_anywhere_is_refused) {
    Buffer bytes = sample_file();
    for (size_t size = 0; size < bytes.size; size++)
        assert_false(safetensors_open((Bytes){bytes.data, size}, &(TensorFile){0}, &(Error){0}));
    buffer_free(&bytes);
}

static void assert_refused(const char *dtype, const char *shape, const char *offsets, const char *cause) {
    Buffer header = {0}, bytes = {0};
    buffer_printf(&header,
                  "{\"a\":{\"dtype\":\"U8\",\"shape\":[4],\"data_offsets\":[0,4]},"
                  "\"b\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":%s}}",
                  dtype, shape, offsets);
    buffer_append(&bytes, &(uint64_t){header.size}, sizeof(uint64_t));
    buffer_printf(&bytes, "%s12345678", header.data);
    Error error = {0};
    assert_false(safetensors_open(buffer_bytes(&bytes), &(TensorFile){0}, &error));
    assert_contains(error.message, cause);
    buffer_free(&header);
    buffer_free(&bytes);
}

TEST(a_header_is_not_trusted) {
    assert_refused("BF16", "[2]", "[4,8]", "is not of type");
    assert_refused("F32", "[-1]", "[4,8]", "no valid shape");
    assert_refused("F32", "[4294967296,4294967296]", "[4,4]", "no valid shape");
    assert_refused("F32", "[4611686018427387905]", "[4,8]", "does not match its size");
    assert_refused("F32", "[1]", "[8,12]", "outside the file");
    assert_refused("F32", "[1]", "[8,4]", "outside the file");
    assert_refused("F32", "[2]", "[0,8]", "take 12 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_are_fixed_and_aligned), cmocka_unit_test(tensors_are_read_only_as_what_they_are),
        cmocka_unit_test(a_file_cut_anywhere_is_refused), cmocka_unit_test(a_header_is_not_trusted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
