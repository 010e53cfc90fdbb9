// An input is an archive or else one array, which is zipped here so that its checksum is right.
#include "api/formats/dataset.h"
#include "api/formats/npz.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/archive.h"

static void read_archive(Bytes file) {
    Error error = {0};
    json_t *arrays = npz_summarize(file, 1 << 20, &error), *details;
    if (!arrays)
        expect_refusal(&error);
    Arena arena = {0};
    const char *name;
    json_object_foreach(arrays, name, details) {
        NpzArray array;
        if (!npz_read(file, name, &arena, &array, &error))
            expect_refusal(&error);
        expect(!array.values || array.rank == json_array_size(json_object_get(details, "shape")));
    }
    arena_free(&arena);
    json_decref(arrays);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {(const char *)data, size};
    Buffer zipped = dataset_is_archive(input) ? (Buffer){0} : make_archive(&(ArchiveEntry){"a.npy", input}, 1, false);
    read_archive(zipped.data ? buffer_bytes(&zipped) : input);
    buffer_free(&zipped);
    return 0;
}
