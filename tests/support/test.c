#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

Buffer read_file(const char *path) {
    Buffer contents = {0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return contents;
    char block[1 << 16];
    size_t size;
    do {
        size = fread(block, 1, sizeof block, file);
        buffer_append(&contents, block, size);
    } while (size > 0);
    fclose(file);
    return contents;
}

static Buffer read_in_folder(const char *folder, const char *name) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return read_file(path);
}

Buffer read_reference_file(const char *name) {
    Buffer contents = read_in_folder("tests/reference", name);
    require(contents.data, "cannot read tests/reference/%s", name);
    return contents;
}

Buffer find_data_file(const char *name) {
    const char *folder = getenv("FIELDWORK_DATA");
    return folder ? read_in_folder(folder, name) : (Buffer){0};
}

Buffer read_data_file(const char *name) {
    Buffer contents = find_data_file(name);
    if (!contents.data)
        skip();
    return contents;
}
