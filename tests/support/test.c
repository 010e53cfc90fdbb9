#include "tests/support/test.h"

#include <stdio.h>
#include <unistd.h>

#define SHARED_FOLDER "../shared"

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

Buffer read_shared_file(const char *relative_path) {
    if (access(SHARED_FOLDER, R_OK) != 0)
        skip();
    char path[512];
    snprintf(path, sizeof path, SHARED_FOLDER "/%s", relative_path);
    Buffer contents = read_file(path);
    require(contents.data, "cannot read %s", path);
    return contents;
}
