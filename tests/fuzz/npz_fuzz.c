// An input is an archive or else one array, which is zipped here so that its checksum is right.
#include "api/formats/npz.h"
#include "tests/fuzz/dataset.h"
#include "tests/support/archive.h"

static void read_arrays(Bytes file) {
    Error error = {0};
    json_t *summary = dataset_summarize(file, (UploadOptions){.max_bytes = FUZZ_MAX_BYTES}, &error), *details;
    Arena arena = {0};
    const char *name;
    json_object_foreach(json_object_get(summary, "arrays"), name, details) {
        NpzArray array;
        if (!npz_read(file, name, &arena, &array, &error))
            expect_refusal(&error);
        expect(!array.values || array.rank == json_array_size(json_object_get(details, "shape")));
    }
    arena_free(&arena);
    json_decref(summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {(const char *)data, size};
    Buffer zipped = is_zip(input) ? (Buffer){0} : make_archive(&(ArchiveEntry){"a.npy", input}, 1, false);
    Bytes file = zipped.data ? buffer_bytes(&zipped) : input;
    check_dataset(file, NULL);
    read_arrays(file);
    buffer_free(&zipped);
    return 0;
}
