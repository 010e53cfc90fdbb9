// An .npz is a zip archive of .npy files.
#include "api/formats/npz.h"

#include <string.h>

#include "api/formats/npy.h"
#include "api/formats/table/rows.h"
#include "api/spec/json.h"
#include "core/base/text.h"

static const char SUFFIX[] = ".npy";

bool is_npz(const Members *members) {
    for (size_t i = 0; i < members->count; i++) {
        const char *name = members->items[i].name;
        if (strlen(name) <= strlen(SUFFIX) || strcmp(name + strlen(name) - strlen(SUFFIX), SUFFIX) != 0)
            return false;
    }
    return members->count > 0;
}

static bool describe_array(const Npy *npy, const char *name, json_t *arrays, Error *error) {
    if (json_object_get(arrays, name))
        return FAIL(error, ERROR_INVALID, "the archive has two arrays called \"%.80s\"; save it again", name);
    json_t *details = json_pack("{s:s,s:[]}", "dtype", npy->dtype, "shape");
    bool added = json_object_set_new(arrays, name, details) == 0;
    for (size_t axis = 0; added && axis < npy->array.rank; axis++)
        added = json_array_append_new(json_object_get(details, "shape"),
                                      json_integer((json_int_t)npy->array.shape[axis])) == 0;
    return added || FAIL_NO_MEMORY(error);
}

static bool add_array(const Member *member, json_t *arrays, Grid *grid, Error *error) {
    char name[MEMBER_NAME_BYTES];
    text_format(name, sizeof name, "%.*s", (int)(strlen(member->name) - strlen(SUFFIX)), member->name);
    Npy npy;
    if (!npy_parse(buffer_bytes(&member->contents), member->name, &npy, error) ||
        !describe_array(&npy, name, arrays, error))
        return false;
    size_t width = npy_width(&npy);
    return width == 0 || width > TABLE_MAX_COLUMNS - grid->width || npy_add_columns(&npy, name, grid, error);
}

json_t *npz_describe(const Members *members, Grid *grid, Error *error) {
    json_t *arrays = json_object();
    for (size_t i = 0; i < members->count; i++) {
        if (!add_array(&members->items[i], arrays, grid, error)) {
            json_decref(arrays);
            return NULL;
        }
    }
    if (json_array_size(json_at(arrays, "positions.shape")) > 2)
        grid_free(grid);
    return arrays;
}

static bool read_array(const Member *member, const char *name, Arena *arena, NpzArray *array, Error *error) {
    Npy npy;
    if (!npy_parse(buffer_bytes(&member->contents), member->name, &npy, error))
        return false;
    if (!item_is_number(npy.type))
        return FAIL(error, ERROR_INVALID, "array \"%.80s\" is of type %s; save it as floats or integers", name,
                    npy.dtype);
    npy.array.values = ARENA_NEW(arena, double, npy.array.count);
    if (!npy.array.values)
        return FAIL_NO_MEMORY(error);
    npy_convert(&npy, npy.array.values);
    *array = npy.array;
    return true;
}

bool npz_read(Bytes file, const char *name, Arena *arena, NpzArray *array, Error *error) {
    *array = (NpzArray){0};
    char member_name[MEMBER_NAME_BYTES];
    text_format(member_name, sizeof member_name, "%s%s", name, SUFFIX);
    Members members;
    bool read = unpack(file, member_name, SIZE_MAX, &members, error) &&
                (members.count == 0 || read_array(members.items, name, arena, array, error));
    members_free(&members);
    return read;
}
