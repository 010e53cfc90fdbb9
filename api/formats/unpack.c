#include "api/formats/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum { BLOCK_BYTES = 1 << 18, GZIP_TRAILER_BYTES = 8, TAR_MAGIC_AT = 257 };

static bool has_at(Bytes file, size_t offset, const char *magic) {
    return file.size >= offset + strlen(magic) && memcmp(file.data + offset, magic, strlen(magic)) == 0;
}

bool is_zip(Bytes file) {
    // A zip file opens with its first entry or, when it has none, with the end of its directory.
    return has_at(file, 0, "PK\3\4") || has_at(file, 0, "PK\5\6");
}

bool is_packed(Bytes file) {
    bool is_tar = has_at(file, TAR_MAGIC_AT, "ustar") && file.data[TAR_MAGIC_AT - 1] == '\0';
    return is_zip(file) || is_tar || has_at(file, 0, "\x1F\x8B") || has_at(file, 0, "\3757zXZ") ||
           has_at(file, 0, "\x28\xB5\x2F\xFD") || (has_at(file, 0, "BZh") && has_at(file, 4, "1AY&SY"));
}

static bool refuse_damage(const char *cause, Error *error) {
    return FAIL(error, ERROR_INVALID, "the archive is damaged or cut short, and cannot be read (%.200s); save it again",
                cause ? cause : "no cause is given");
}

static bool refuse_size(size_t max_bytes, Error *error) {
    return FAIL(error, ERROR_TOO_LARGE, "the archive unpacks to more than the limit of %zu bytes", max_bytes);
}

// Only filters that are built in are named, so that libarchive never starts a program.
static struct archive *open_reader(Bytes file, Error *error) {
    struct archive *reader = archive_read_new();
    if (!reader) {
        error_set(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    if (is_zip(file)) {
        archive_read_support_format_zip_seekable(reader);
        archive_read_set_format_option(reader, "zip", "mac-ext", NULL);
    } else {
        archive_read_support_filter_gzip(reader);
        archive_read_support_filter_bzip2(reader);
        archive_read_support_filter_xz(reader);
        archive_read_support_filter_zstd(reader);
        archive_read_support_format_tar(reader);
        archive_read_support_format_raw(reader);
    }
    if (archive_read_open_memory(reader, file.data, file.size) == ARCHIVE_OK)
        return reader;
    refuse_damage(archive_error_string(reader), error);
    archive_read_free(reader);
    return NULL;
}

// NULL at the end, or with the error set.
static struct archive_entry *next_file(struct archive *reader, Error *error) {
    struct archive_entry *entry;
    int status;
    while ((status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK || status == ARCHIVE_WARN)
        if (archive_entry_filetype(entry) == AE_IFREG)
            return entry;
    if (status != ARCHIVE_EOF)
        refuse_damage(archive_error_string(reader), error);
    return NULL;
}

// A zip file states its sizes, so that nothing need be unpacked before a refusal.
static bool check_directory(Bytes file, size_t max_bytes, Error *error) {
    struct archive *reader = open_reader(file, error);
    size_t room = max_bytes;
    for (struct archive_entry *entry; !error->code && (entry = next_file(reader, error));) {
        size_t size = (size_t)archive_entry_size(entry);
        if (size > room)
            refuse_size(max_bytes, error);
        room -= size;
    }
    archive_read_free(reader);
    return !error->code;
}

static bool read_contents(struct archive *reader, size_t room, size_t max_bytes, Buffer *contents, Error *error) {
    for (;;) {
        size_t size = contents->size;
        char *block = buffer_extend(contents, MIN(size + 1024, BLOCK_BYTES));
        if (!block)
            return FAIL_NO_MEMORY(error);
        la_ssize_t got = archive_read_data(reader, block, contents->size - size);
        if (got < 0)
            return refuse_damage(archive_error_string(reader), error);
        buffer_truncate(contents, size + (size_t)got);
        if (contents->size > room)
            return refuse_size(max_bytes, error);
        if (got == 0)
            return true;
    }
}

static Member *add_member(Members *members, struct archive *reader, struct archive_entry *entry, Error *error) {
    if (members->count == MAX_MEMBERS || archive_entry_is_encrypted(entry)) {
        if (members->count == MAX_MEMBERS)
            error_set(error, ERROR_TOO_LARGE, "the archive has more than %d files or arrays", MAX_MEMBERS);
        else
            error_set(error, ERROR_INVALID, "the archive needs a password; unpack it and upload the table itself");
        return NULL;
    }
    Member *member = &members->items[members->count++];
    const char *name = archive_format(reader) == ARCHIVE_FORMAT_RAW ? "" : archive_entry_pathname(entry);
    text_format(member->name, sizeof member->name, "%s", !name ? "?" : text_starts_with(name, "./") ? name + 2 : name);
    return member;
}

// libarchive leaves gzip's checksum unchecked. The trailer (RFC 1952) covers the last stream, which ends the contents.
static bool check_gzip(Bytes file, const Buffer *contents, Error *error) {
    uint32_t trailer[2]; // the CRC-32 and the size, little-endian
    memcpy(trailer, file.data + file.size - GZIP_TRAILER_BYTES, GZIP_TRAILER_BYTES);
    size_t size = trailer[1];
    return contents->size > UINT32_MAX ||
           (size <= contents->size &&
            crc32_z(0, (const Bytef *)contents->data + contents->size - size, size) == trailer[0]) ||
           refuse_damage("its checksum is wrong", error);
}

static bool read_members(Bytes file, const char *only, size_t max_bytes, Members *members, Error *error) {
    struct archive *reader = open_reader(file, error);
    size_t room = max_bytes;
    for (struct archive_entry *entry; !error->code && (entry = next_file(reader, error));) {
        const char *name = archive_entry_pathname(entry);
        if (only && (!name || strcmp(name, only) != 0))
            continue;
        Member *member = add_member(members, reader, entry, error);
        if (!member || !read_contents(reader, room, max_bytes, &member->contents, error))
            break;
        room -= member->contents.size;
        if (!*member->name && archive_filter_count(reader) == 2 &&
            archive_filter_code(reader, 0) == ARCHIVE_FILTER_GZIP)
            check_gzip(file, &member->contents, error);
        else if (!*member->name && archive_filter_count(reader) == 1)
            refuse_damage("its header is not whole", error);
    }
    archive_read_free(reader);
    return !error->code;
}

bool unpack(Bytes file, const char *only, size_t max_bytes, Members *members, Error *error) {
    *members = (Members){.items = calloc(MAX_MEMBERS, sizeof *members->items)};
    if (!members->items)
        return FAIL_NO_MEMORY(error);
    // libarchive gives names in the thread's locale, and none at all where that cannot spell them.
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    Error fault = {0};
    bool read = (!is_zip(file) || check_directory(file, max_bytes, &fault)) &&
                read_members(file, only, max_bytes, members, &fault);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    if (!read)
        *error = fault;
    return read;
}

void members_free(Members *members) {
    for (size_t i = 0; i < members->count; i++)
        buffer_free(&members->items[i].contents);
    free(members->items);
    *members = (Members){0};
}

const Member *member_named(const Members *members, const char *name) {
    for (size_t i = 0; i < members->count; i++)
        if (strcmp(members->items[i].name, name) == 0)
            return &members->items[i];
    return NULL;
}
