#include "api/formats/dataset.h"
#include "api/formats/npz.h"
#include "api/spec/json.h"
#include "tests/support/archive.h"
#include "tests/support/test.h"

enum { LIMIT = 1 << 20 };

// Takes over `npy`.
static Buffer archive_of(const char *name, Buffer npy, bool compressed) {
    Buffer file = make_archive(&(ArchiveEntry){name, buffer_bytes(&npy)}, 1, compressed);
    buffer_free(&npy);
    return file;
}

static void assert_reads(Buffer npy, bool compressed, const double *expected, size_t count) {
    Buffer file = archive_of("a.npy", npy, compressed);
    Error error = {0};
    Arena arena = {0};
    NpzArray array;
    json_t *summary = dataset_summarize(buffer_bytes(&file), (UploadOptions){.max_bytes = LIMIT}, &error);
    assert_succeeds(summary && option_check(&DATASET_SUMMARY, summary, &error), error);
    assert_succeeds(npz_read(buffer_bytes(&file), "a", &arena, &array, &error), error);
    assert_int_equal(array.count, count);
    assert_memory_equal(array.values, expected, count * sizeof *expected);
    assert_succeeds(npz_read(buffer_bytes(&file), "absent", &arena, &array, &error), error);
    assert_null(array.values);
    json_decref(summary);
    arena_free(&arena);
    buffer_free(&file);
}

// Takes over `file`.
static void assert_refused(Buffer file, ErrorCode code, const char *cause) {
    Error error = {0};
    assert_null(dataset_summarize(buffer_bytes(&file), (UploadOptions){.max_bytes = LIMIT}, &error));
    assert_contains(error.message, cause);
    assert_int_equal(error.code, code);
    buffer_free(&file);
}

TEST(every_type_in_either_byte_order) {
    static const struct {
        const char *descr, *bytes;
        double value;
    } ITEMS[] = {{"<f8", "\0\0\0\0\0\0\xF8\xBF", -1.5},
                 {">f8", "\xBF\xF8\0\0\0\0\0\0", -1.5},
                 {"<f4", "\0\0\xC0\xBF", -1.5},
                 {">f4", "\xBF\xC0\0\0", -1.5},
                 {"<f2", "\0\xBE", -1.5},
                 {"<f2", "\1\0", 0x1p-24},
                 {"|i1", "\xFE", -2},
                 {">i2", "\xFF\xFE", -2},
                 {"<i4", "\xFE\xFF\xFF\xFF", -2},
                 {"<i8", "\0\0\0\0\1\0\0\0", 0x1p32},
                 {"|u1", "\xFE", 254},
                 {">u4", "\x80\0\0\0", 0x1p31},
                 {"<u8", "\0\0\0\0\0\0\0\x80", 0x1p63},
                 {"|b1", "\1", 1}};
    for (size_t i = 0; i < COUNT_OF(ITEMS); i++)
        assert_reads(make_npy(ITEMS[i].descr, false, "()", ITEMS[i].bytes, ITEMS[i].descr[2] - '0'), i % 2,
                     &ITEMS[i].value, 1);
}

TEST(fortran_order_across_blocks) {
    enum { A = 7, B = 50, C = 31 };
    static double expected[A][B][C];
    static float stored[C][B][A];
    for (int i = 0; i < A * B * C; i++)
        expected[i / (B * C)][i / C % B][i % C] = stored[i % C][i / C % B][i / (B * C)] = (float)i;
    assert_reads(make_npy("<f4", true, "(7, 50, 31)", stored, sizeof stored), true, **expected, (size_t)A * B * C);
    assert_reads(make_npy("<f8", false, "(7, 50, 31)", expected, sizeof expected), false, **expected,
                 (size_t)A * B * C);
}

TEST(an_array_of_text_matters_only_when_read) {
    Buffer file = archive_of("note.npy", make_npy("<U1", false, "(1,)", "a\0\0\0", 4), false);
    Error error = {0};
    json_t *summary = dataset_summarize(buffer_bytes(&file), (UploadOptions){.max_bytes = LIMIT}, &error);
    assert_true(json_equals_at(summary, "arrays.note.dtype", "str"));
    assert_false(npz_read(buffer_bytes(&file), "note", &(Arena){0}, &(NpzArray){0}, &error));
    assert_contains(error.message, "save it as floats or integers");
    json_decref(summary);
    buffer_free(&file);
}

TEST(damage_is_found_at_upload) {
    assert_refused(archive_of("a.npy", make_npy("<f8", false, "(1000000000000,)", "", 0), true), ERROR_INVALID,
                   "does not match its shape");
    assert_refused(archive_of("a.npy", make_npy("<f8", false, "(4294967296, 4294967296)", "", 0), true), ERROR_INVALID,
                   "header is damaged");
    Buffer file = archive_of("a.npy", make_npy("|u1", false, "(4,)", "WXYZ", 4), false);
    *(char *)memmem(file.data, file.size, "WXYZ", 4) = 0;
    assert_refused(file, ERROR_INVALID, "CRC");
    file = archive_of("a.npy", make_npy("|u1", false, "(4,)", "WXYZ", 4), false);
    buffer_truncate(&file, file.size - 10);
    assert_refused(file, ERROR_INVALID, "cut short");
}

TEST(an_archive_cannot_unpack_past_the_limit) {
    static char zeros[LIMIT];
    Buffer file = archive_of("a.npy", make_npy("|u1", false, "(1048576,)", zeros, sizeof zeros), true);
    assert_in_range(file.size, 0, LIMIT / 100);
    assert_refused(file, ERROR_TOO_LARGE, "unpacks to more than");

    // Nor by understating its size, in the directory and in the array's header alike.
    Buffer npy = make_npy("|u1", false, "(1,)", zeros, sizeof zeros);
    uint32_t stated = (uint32_t)(npy.size - sizeof zeros + 1);
    file = archive_of("a.npy", npy, true);
    memcpy((char *)memmem(file.data, file.size, "PK\1\2", 4) + 24, &stated, sizeof stated);
    assert_refused(file, ERROR_TOO_LARGE, "unpacks to more than");
}

TEST(a_file_written_by_numpy) {
    Buffer file = read_reference_file("lorentz.npz");
    Error error = {0};
    Arena arena = {0};
    NpzArray dt, positions;
    assert_succeeds(npz_read(buffer_bytes(&file), "dt", &arena, &dt, &error), error);
    assert_succeeds(npz_read(buffer_bytes(&file), "positions", &arena, &positions, &error), error);
    assert_near(dt.values[0], 0.1, 1e-15);
    assert_memory_equal(positions.shape, ((size_t[]){3, 5, 20, 3}), 4 * sizeof(size_t));
    arena_free(&arena);
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_type_in_either_byte_order),
                                       cmocka_unit_test(fortran_order_across_blocks),
                                       cmocka_unit_test(an_array_of_text_matters_only_when_read),
                                       cmocka_unit_test(damage_is_found_at_upload),
                                       cmocka_unit_test(an_archive_cannot_unpack_past_the_limit),

                                       cmocka_unit_test(a_file_written_by_numpy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
