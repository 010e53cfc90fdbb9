// An .npz is a zip archive of .npy files. Arrays are unpacked a block at a time, and never past their stated size.
#include "api/formats/npz.h"

#include <stdint.h>
#include <string.h>
#include <zip.h>

#include "api/formats/npy.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MAX_ENTRIES = 1000, MAX_HEADER_BYTES = 10000, BLOCK_ITEMS = 4096, WIDEST_ITEM = 8, NAME_BYTES = 200 };

static const char MAGIC[] = "\x93NUMPY", SUFFIX[] = ".npy";

typedef struct {
    const char *name;
    zip_file_t *file;
    NpyHeader header;
} Entry;

static zip_t *open_archive(Bytes file, Error *error) {
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = zip_source_buffer_create(file.data, file.size, 0, &cause);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!archive) {
        error_set(
            error, ERROR_INVALID,
            "the archive is damaged or cut short (%s); save it again, and with curl send it as --data-binary @file",
            zip_error_strerror(&cause));
        zip_source_free(source);
    }
    zip_error_fini(&cause);
    return archive;
}

static bool refuse_entry(const Entry *entry, const char *cause, Error *error) {
    return FAIL(error, ERROR_INVALID, "\"%.80s\" in the archive cannot be read: %s. Save it again with numpy.savez",
                entry->name, cause);
}

// Asking for no bytes checks that none are left, which is also when libzip compares the checksum.
static bool read_exactly(Entry *entry, void *bytes, size_t size, Error *error) {
    char extra;
    zip_int64_t got = size > 0 ? zip_fread(entry->file, bytes, size) : zip_fread(entry->file, &extra, 1);
    if (got < 0)
        return refuse_entry(entry, zip_file_strerror(entry->file), error);
    return (size_t)got == size || refuse_entry(entry, "its size does not match its shape", error);
}

static bool read_header(Entry *entry, size_t entry_size, Error *error) {
    unsigned char opening[sizeof MAGIC + 1]; // the magic, then a major and a minor version
    if (!read_exactly(entry, opening, sizeof opening, error))
        return false;
    if (memcmp(opening, MAGIC, strlen(MAGIC)) != 0)
        return refuse_entry(entry, "it is not a NumPy array", error);
    uint32_t length = 0;
    size_t length_size = opening[strlen(MAGIC)] == 1 ? 2 : 4;
    if (!read_exactly(entry, &length, length_size, error))
        return false;
    char text[MAX_HEADER_BYTES + 1] = "";
    if (length > 0 && length <= MAX_HEADER_BYTES && !read_exactly(entry, text, length, error))
        return false;
    if (!npy_parse_header(text, &entry->header))
        return refuse_entry(entry, "its header is damaged, or it has more than 8 axes", error);
    size_t size;
    if (entry->header.kind && (__builtin_mul_overflow(entry->header.array.count, entry->header.item_size, &size) ||
                               size > entry_size || entry_size - size != sizeof opening + length_size + length))
        return refuse_entry(entry, "its size does not match its shape", error);
    return true;
}

// Close it after a failure too.
static bool open_entry(zip_t *archive, zip_uint64_t index, Entry *entry, Error *error) {
    zip_stat_t facts;
    *entry = (Entry){"?"};
    if (zip_stat_index(archive, index, 0, &facts) == 0) {
        entry->name = facts.name;
        entry->file = zip_fopen_index(archive, index, 0);
    }
    return entry->file ? read_header(entry, facts.size, error) : refuse_entry(entry, zip_strerror(archive), error);
}

static void close_entry(Entry *entry) {
    if (entry->file)
        zip_fclose(entry->file);
}

// The place in C order of each item of an array in Fortran order, where the first axis turns fastest.
typedef struct {
    size_t index[NPZ_MAX_RANK], strides[NPZ_MAX_RANK], place;
} Transposer;

static void transpose_block(Transposer *walk, const NpzArray *array, const double *block, size_t count) {
    for (size_t i = 0; i < count; i++) {
        array->values[walk->place] = block[i];
        for (size_t axis = 0; axis < array->rank; axis++) {
            walk->place += walk->strides[axis];
            if (++walk->index[axis] < array->shape[axis])
                break;
            walk->place -= walk->strides[axis] * array->shape[axis];
            walk->index[axis] = 0;
        }
    }
}

// Without `values` in the header's array, only checks that the data is whole.
static bool read_items(Entry *entry, Error *error) {
    const NpyHeader *header = &entry->header;
    const NpzArray *array = &header->array;
    Transposer walk = {0};
    for (size_t axis = array->rank, stride = 1; axis-- > 0; stride *= array->shape[axis])
        walk.strides[axis] = stride;
    unsigned char items[BLOCK_ITEMS * WIDEST_ITEM];
    double block[BLOCK_ITEMS];
    for (size_t done = 0; done < array->count; done += BLOCK_ITEMS) {
        size_t count = MIN(array->count - done, BLOCK_ITEMS);
        if (!read_exactly(entry, items, count * header->item_size, error))
            return false;
        if (array->values)
            npy_convert(header, items, count, header->fortran_order ? block : array->values + done);
        if (array->values && header->fortran_order)
            transpose_block(&walk, array, block, count);
    }
    return read_exactly(entry, NULL, 0, error);
}

static bool is_array_name(const char *name) {
    size_t length = strlen(name);
    return length > strlen(SUFFIX) && strcmp(name + length - strlen(SUFFIX), SUFFIX) == 0;
}

// From the directory alone, so that nothing is unpacked before a refusal.
static bool check_directory(zip_t *archive, size_t max_bytes, Error *error) {
    if (zip_name_locate(archive, "xl/workbook.xml", 0) >= 0 || zip_name_locate(archive, "content.xml", 0) >= 0)
        return FAIL(error, ERROR_INVALID,
                    "this file is a spreadsheet (.xlsx or .ods); save the sheet as CSV and upload that");
    zip_int64_t count = zip_get_num_entries(archive, 0);
    if (count > MAX_ENTRIES)
        return FAIL(error, ERROR_TOO_LARGE, "the archive has more than %d arrays", MAX_ENTRIES);
    if (count <= 0)
        return FAIL(error, ERROR_INVALID, "the archive has no arrays");
    size_t total = 0;
    for (zip_int64_t index = 0; index < count; index++) {
        zip_stat_t facts;
        if (zip_stat_index(archive, (zip_uint64_t)index, 0, &facts) != 0)
            return FAIL(error, ERROR_INVALID, "the archive is damaged (%s)", zip_strerror(archive));
        if (facts.size > max_bytes - total)
            return FAIL(error, ERROR_TOO_LARGE, "the archive unpacks to more than the limit of %zu bytes", max_bytes);
        total += facts.size;
        if (!is_array_name(facts.name))
            return FAIL(error, ERROR_INVALID,
                        "this zip file is not a NumPy .npz: it holds \"%.80s\". Unpack it and upload the table itself",
                        facts.name);
    }
    return true;
}

static bool describe_entry(const Entry *entry, json_t *arrays, Error *error) {
    char name[NAME_BYTES];
    text_format(name, sizeof name, "%.*s", (int)(strlen(entry->name) - strlen(SUFFIX)), entry->name);
    if (json_object_get(arrays, name))
        return refuse_entry(entry, "there are two arrays of that name", error);
    json_t *details = json_pack("{s:s,s:[]}", "dtype", entry->header.dtype, "shape");
    bool added = json_object_set_new(arrays, name, details) == 0;
    for (size_t axis = 0; added && axis < entry->header.array.rank; axis++)
        added = json_array_append_new(json_object_get(details, "shape"),
                                      json_integer((json_int_t)entry->header.array.shape[axis])) == 0;
    return added || FAIL_NO_MEMORY(error);
}

json_t *npz_summarize(Bytes file, size_t max_bytes, Error *error) {
    zip_t *archive = open_archive(file, error);
    if (!archive)
        return NULL;
    json_t *arrays = json_object();
    bool sound = check_directory(archive, max_bytes, error);
    for (zip_int64_t index = 0; sound && index < zip_get_num_entries(archive, 0); index++) {
        Entry entry;
        sound = open_entry(archive, (zip_uint64_t)index, &entry, error) &&
                (!entry.header.kind || read_items(&entry, error)) && describe_entry(&entry, arrays, error);
        close_entry(&entry);
    }
    zip_discard(archive);
    if (sound)
        return arrays;
    json_decref(arrays);
    return NULL;
}

static bool read_array(Entry *entry, const char *name, Arena *arena, Error *error) {
    if (!entry->header.kind)
        return FAIL(error, ERROR_INVALID, "array \"%.80s\" is of type %s; save it as floats or integers", name,
                    entry->header.dtype);
    entry->header.array.values = ARENA_NEW(arena, double, entry->header.array.count);
    return entry->header.array.values ? read_items(entry, error) : FAIL_NO_MEMORY(error);
}

bool npz_read(Bytes file, const char *name, Arena *arena, NpzArray *array, Error *error) {
    *array = (NpzArray){0};
    zip_t *archive = open_archive(file, error);
    if (!archive)
        return false;
    char entry_name[NAME_BYTES + sizeof SUFFIX];
    text_format(entry_name, sizeof entry_name, "%s%s", name, SUFFIX);
    zip_int64_t index = zip_name_locate(archive, entry_name, 0);
    Entry entry = {0};
    bool read = index < 0 ||
                (open_entry(archive, (zip_uint64_t)index, &entry, error) && read_array(&entry, name, arena, error));
    if (read)
        *array = entry.header.array;
    close_entry(&entry);
    zip_discard(archive);
    return read;
}
