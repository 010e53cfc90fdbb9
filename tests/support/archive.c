#include "tests/support/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdint.h>
#include <stdlib.h>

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

static la_ssize_t collect(struct archive *writer, void *file, const void *bytes, size_t size) {
    (void)writer;
    buffer_append(file, bytes, size);
    return (la_ssize_t)size;
}

static Buffer write_entries(struct archive *writer, const ArchiveEntry *entries, size_t count) {
    Buffer file = {0};
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open(writer, &file, NULL, collect, NULL);
    for (size_t i = 0; i < count; i++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, entries[i].name);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, (la_int64_t)entries[i].contents.size);
        archive_write_header(writer, entry);
        archive_write_data(writer, entries[i].contents.data, entries[i].contents.size);
        archive_entry_free(entry);
    }
    if (archive_write_free(writer) != ARCHIVE_OK || file.failed)
        abort();
    return file;
}

Buffer make_archive(const ArchiveEntry *entries, size_t count, bool compressed) {
    struct archive *writer = archive_write_new();
    archive_write_set_format_zip(writer);
    archive_write_set_format_option(writer, "zip", "compression", compressed ? "deflate" : "store");
    return write_entries(writer, entries, count);
}

Buffer make_compressed(const char *filter, Bytes contents) {
    struct archive *writer = archive_write_new();
    archive_write_set_format_raw(writer);
    archive_write_add_filter_by_name(writer, filter);
    return write_entries(writer, &(ArchiveEntry){"data", contents}, 1);
}

Buffer make_workbook(const char *styles, const char *strings, const ArchiveEntry *sheets, size_t count) {
    enum { MOST_SHEETS = 4, SHARED_PARTS = 4 };
    static const char *const PATHS[] = {"xl/workbook.xml", "xl/_rels/workbook.xml.rels",
                                        "xl/styles.xml",   "xl/strings.xml",
                                        "xl/0.xml",        "xl/1.xml",
                                        "xl/2.xml",        "xl/3.xml"};
    Buffer parts[SHARED_PARTS + MOST_SHEETS] = {0};
    buffer_puts(&parts[0], "<workbook xmlns:r='urn:r'><sheets>");
    buffer_puts(&parts[1], "<Relationships><Relationship Id='a' Type='urn:/styles' Target='styles.xml'/>"
                           "<Relationship Id='b' Type='urn:/sharedStrings' Target='/xl/strings.xml'/>");
    buffer_printf(&parts[2], "<styleSheet>%s</styleSheet>", styles);
    buffer_printf(&parts[3], "<sst>%s</sst>", strings);
    for (size_t i = 0; i < count && i < MOST_SHEETS; i++) {
        buffer_printf(&parts[0], "<sheet name='%s' r:id='s%zu'/>", sheets[i].name, i);
        buffer_printf(&parts[1], "<Relationship Id='s%zu' Type='urn:/worksheet' Target='%zu.xml'/>", i, i);
        buffer_printf(&parts[SHARED_PARTS + i], "<worksheet><sheetData>%.*s</sheetData></worksheet>",
                      (int)sheets[i].contents.size, sheets[i].contents.data);
    }
    buffer_puts(&parts[0], "</sheets></workbook>");
    buffer_puts(&parts[1], "</Relationships>");
    ArchiveEntry entries[SHARED_PARTS + MOST_SHEETS];
    for (size_t i = 0; i < SHARED_PARTS + MOST_SHEETS; i++)
        entries[i] = (ArchiveEntry){PATHS[i], buffer_bytes(&parts[i])};
    Buffer file = make_archive(entries, SHARED_PARTS + count, false);
    for (size_t i = 0; i < SHARED_PARTS + MOST_SHEETS; i++)
        buffer_free(&parts[i]);
    return file;
}
