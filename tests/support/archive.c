#include "tests/support/archive.h"

#include <stdint.h>
#include <stdlib.h>
#include <zip.h>

Buffer make_npy(const char *descr, bool fortran_order, const char *shape, const void *items, size_t size) {
    Buffer header = {0}, file = {0};
    buffer_printf(&header, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr,
                  fortran_order ? "True" : "False", shape);
    buffer_append(&file, "\x93NUMPY\1\0", 8);
    buffer_append(&file, &(uint16_t){(uint16_t)header.size}, sizeof(uint16_t));
    buffer_append(&file, header.data, header.size);
    buffer_append(&file, items, size);
    buffer_free(&header);
    return file;
}

Buffer make_archive(const ArchiveEntry *entries, size_t count, bool compressed) {
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *archive = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    zip_source_keep(memory);
    for (size_t i = 0; i < count; i++) {
        zip_source_t *contents = zip_source_buffer(archive, entries[i].contents.data, entries[i].contents.size, 0);
        zip_file_add(archive, entries[i].name, contents, 0);
        zip_set_file_compression(archive, i, compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
    }
    zip_stat_t facts;
    if (zip_close(archive) != 0 || zip_source_stat(memory, &facts) != 0 || zip_source_open(memory) != 0)
        abort();
    Buffer file = {0};
    zip_source_read(memory, buffer_extend(&file, facts.size), facts.size);
    zip_source_close(memory);
    zip_source_free(memory);
    return file;
}
