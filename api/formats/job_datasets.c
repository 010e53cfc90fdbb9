#include "api/formats/job_datasets.h"

#include <string.h>

#include "core/base/text.h"

const JobDataset *job_dataset(JobDatasets datasets, const json_t *id) {
    for (size_t i = 0; id && i < datasets.count; i++)
        if (datasets.items[i].id == json_integer_value(id))
            return &datasets.items[i];
    return NULL;
}

bool job_datasets_read(const json_t *descriptions, Bytes files, Buffer *storage, JobDatasets *datasets, Error *error) {
    size_t index, position = 0;
    const json_t *description;
    json_array_foreach(descriptions, index, description) {
        size_t size = files.size ? (size_t)json_integer_value(json_object_get(description, "size")) : 0;
        if (size > files.size - position)
            return FAIL(error, ERROR_INTERNAL, "a dataset reached the worker cut short");
        JobDataset dataset = {
            .id = json_integer_value(json_object_get(description, "id")),
            .name = json_string_value(json_object_get(description, "name")),
            .summary = json_object_get(description, "summary"),
            .file = {size ? files.data + position : NULL, size},
            .encoding = json_string_value(json_object_get(description, "encoding")),
        };
        buffer_append(storage, &dataset, sizeof dataset);
        position += size;
    }
    *datasets = (JobDatasets){(const JobDataset *)storage->data, storage->size / sizeof(JobDataset)};
    return !storage->failed || FAIL_NO_MEMORY(error);
}

// `value` lies at `pointer`, and `path` leads on from there.
static bool collect_ids(json_t *value, const char *path, const char *pointer, json_t *ids) {
    if (!value || !*path)
        return !json_is_integer(value) || json_object_set(ids, pointer, value) == 0;
    size_t length = strcspn(path, ".");
    const char *rest = path + length + (path[length] == '.');
    char inner[sizeof(Error){0}.pointer];
    if (*path != '*') {
        text_format(inner, sizeof inner, "%s/%.*s", pointer, (int)length, path);
        return collect_ids(json_object_getn(value, path, length), rest, inner, ids);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        text_format(inner, sizeof inner, "%s/%zu", pointer, i);
        if (!collect_ids(json_array_get(value, i), rest, inner, ids))
            return false;
    }
    return true;
}

json_t *job_datasets_named(const char *const *paths, json_t *spec) {
    json_t *ids = json_object();
    for (; ids && *paths; paths++) {
        if (!collect_ids(spec, *paths, "", ids)) {
            json_decref(ids);
            return NULL;
        }
    }
    return ids;
}
