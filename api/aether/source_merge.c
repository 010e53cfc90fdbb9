// Several datasets as one source, with one list of classes.
#include <string.h>

#include "api/aether/labels.h"
#include "api/aether/source.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

bool source_blame_dataset(const json_t *spec, const JobDataset *dataset, size_t index, Error *error) {
    if (!json_at(spec, "data.datasets"))
        return false;
    Error cause = *error;
    error_set(error, cause.code, "dataset %lld%s%.60s%s: %s", (long long)dataset->id, dataset->name ? " (" : "",
              dataset->name ? dataset->name : "", dataset->name ? ")" : "", cause.message);
    if (strcmp(cause.pointer, "/data/dataset") == 0)
        return FAIL_AT(error, "/data/datasets/%zu", index);
    return FAIL_AT(error, "%s", cause.pointer);
}

json_t *source_classes(const Source *source) {
    return labels_of_values(source->labels, source->tracks.class_values, source->tracks.class_count);
}

bool source_set_classes(Source *source, json_t *classes, Error *error) {
    Tracks *tracks = &source->tracks;
    json_t *own = source_classes(source);
    int becomes[TRACKS_MAX_CLASSES] = {0};
    bool ok = own || FAIL_NO_MEMORY(error);
    for (size_t index = 0; ok && index < json_array_size(own); index++)
        ok = labels_find_class(classes, json_array_get(own, index), &becomes[index], error);
    json_decref(own);
    if (!ok)
        return false;
    for (size_t row = 0; row < tracks->row_count; row++)
        tracks->classes[row] = (uint8_t)becomes[tracks->classes[row]];
    tracks->class_count = (int)MIN(json_array_size(classes), TRACKS_MAX_CLASSES);
    tracks->classes_numeric = tracks->class_count > 0;
    for (int index = 0; index < tracks->class_count; index++)
        tracks->classes_numeric &= json_is_number(json_array_get(classes, (size_t)index));
    for (int index = 0; index < tracks->class_count; index++)
        tracks->class_values[index] =
            tracks->classes_numeric ? json_number_value(json_array_get(classes, (size_t)index)) : index;
    json_object_del(source->labels, "classes");
    return tracks->classes_numeric || tracks->class_count == 0 ||
           json_object_set(source->labels, "classes", classes) == 0 || FAIL_NO_MEMORY(error);
}

// As a table orders its labels: numbers ascending, then text.
static int compare_labels(const json_t *one, const json_t *other) {
    if (json_is_string(one) && json_is_string(other))
        return strcmp(json_string_value(one), json_string_value(other));
    if (json_is_string(one) || json_is_string(other))
        return json_is_string(one) ? 1 : -1;
    return compare_doubles(&(double){json_number_value(one)}, &(double){json_number_value(other)});
}

static bool add_classes(json_t *classes, const Source *part) {
    json_t *own = source_classes(part);
    bool ok = own;
    for (size_t index = 0, at = 0; ok && index < json_array_size(own); index++) {
        json_t *label = json_array_get(own, index);
        while (at < json_array_size(classes) && compare_labels(json_array_get(classes, at), label) < 0)
            at++;
        if (at == json_array_size(classes) || compare_labels(json_array_get(classes, at), label) > 0)
            ok = json_array_insert(classes, at, label) == 0;
    }
    json_decref(own);
    return ok;
}

static bool share_classes(Source *parts, size_t count, Error *error) {
    json_t *classes = json_array();
    bool ok = classes || FAIL_NO_MEMORY(error);
    for (size_t index = 0; ok && index < count; index++)
        ok = add_classes(classes, &parts[index]) || FAIL_NO_MEMORY(error);
    ok = ok && (json_array_size(classes) <= TRACKS_MAX_CLASSES ||
                FAIL_FIELD(error, "/data/datasets", "the datasets have %zu classes between them, and the limit is %d",
                           json_array_size(classes), TRACKS_MAX_CLASSES));
    for (size_t index = 0; ok && index < count; index++)
        ok = source_set_classes(&parts[index], classes, error);
    json_decref(classes);
    return ok;
}

static bool check_alike(const Source *part, const Source *first, Error *error) {
    const Tracks *tracks = &part->tracks, *model = &first->tracks;
    if (!same_frame_step(tracks->dt, model->dt))
        return FAIL_FIELD(error, "/data/dataset",
                          "its frames are %g seconds apart, and the first dataset's %g; a job has one frame step",
                          tracks->dt, model->dt);
    const char *unit = json_string_value(json_object_get(part->labels, "length_unit"));
    const char *first_unit = json_string_value(json_object_get(first->labels, "length_unit"));
    if (unit && first_unit && strcmp(unit, first_unit) != 0)
        return FAIL_FIELD(error, "/data/dataset", "its positions are in %.20s, and the first dataset's in %.20s", unit,
                          first_unit);
    const char *odd = tracks->velocities_given != model->velocities_given ? "velocities"
                      : !tracks->class_count != !model->class_count       ? "classes"
                      : !tracks->headings != !model->headings             ? "headings"
                      : !tracks->responses != !model->responses           ? "responses"
                      : !tracks->strengths != !model->strengths           ? "strengths"
                                                                          : NULL;
    return !odd ||
           FAIL_FIELD(error, "/data/dataset", "either it or the first dataset gives %s, and the other does not", odd);
}

// How the scenes of several files are told apart: by their own ids if no two files share one, and otherwise by the file
// as well, which goes by its name if no two share that.
typedef struct {
    bool own_ids, file_names;
} SceneNaming;

// Adds a label to a set of them, and says whether it is new.
static bool is_new_label(json_t *seen, json_t *label) {
    Buffer text = {0};
    json_write(&text, label);
    bool is_new =
        !text.failed && !json_object_get(seen, text.data) && json_object_set(seen, text.data, json_null()) == 0;
    buffer_free(&text);
    json_decref(label);
    return is_new;
}

static SceneNaming choose_naming(const Source *parts, size_t count, const JobInput *input) {
    SceneNaming naming = {.own_ids = true, .file_names = true};
    json_t *ids = json_object(), *names = json_object();
    for (size_t index = 0; index < count; index++) {
        const char *name = spec_dataset(input->spec, input->datasets, index)->name;
        naming.file_names = naming.file_names && name && *name && is_new_label(names, json_string(name));
        const Tracks *tracks = &parts[index].tracks;
        const json_t *own = json_object_get(parts[index].labels, "scenes");
        for (size_t scene = 0; naming.own_ids && scene < tracks->scene_count; scene++)
            naming.own_ids = is_new_label(ids, label_at(own, (size_t)tracks->scenes[scene].id));
    }
    json_decref(ids);
    json_decref(names);
    return naming;
}

static json_t *scene_label(const Source *part, size_t scene, const JobDataset *dataset, SceneNaming naming) {
    const json_t *ids = json_object_get(part->labels, "scenes");
    json_t *own = label_at(ids, (size_t)part->tracks.scenes[scene].id);
    if (naming.own_ids)
        return own;
    json_t *file = naming.file_names ? json_string(dataset->name) : json_integer(dataset->id);
    if (!ids && part->tracks.scene_count == 1) {
        json_decref(own);
        return file;
    }
    Buffer text = {0};
    label_write_text(&text, file);
    buffer_puts(&text, "/");
    label_write_text(&text, own);
    json_t *label = text.failed ? NULL : json_string(text.data);
    buffer_free(&text);
    json_decref(own);
    json_decref(file);
    return label;
}

static bool append_part(Source *merged, const Source *part, const JobDataset *dataset, SceneNaming naming) {
    json_t *scenes = json_object_get(merged->labels, "scenes"), *objects = json_object_get(merged->labels, "objects");
    const Tracks *tracks = &part->tracks;
    TrackVectors vectors = tracks_vectors(tracks);
    int32_t first_scene = (int32_t)json_array_size(scenes), first_object = (int32_t)json_array_size(objects), last = 0;
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++) {
        tracks_add_frame(&merged->tracks, first_scene + frame->scene, frame->number,
                         frame->time * (tracks->time_scale / merged->tracks.time_scale));
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
            size_t added = tracks_add_row(&merged->tracks, first_object + tracks->objects[row],
                                          tracks->class_values[tracks->classes[row]]);
            tracks_set_vectors(&merged->tracks, added, &vectors, (size_t)row);
            last = MAX(last, tracks->objects[row]);
        }
    }
    merged->rows_read += part->rows_read;
    merged->rows_skipped += part->rows_skipped;
    merged->dated |= part->dated;
    bool ok = true;
    for (size_t scene = 0; ok && scene < tracks->scene_count; scene++)
        ok = json_array_append_new(scenes, scene_label(part, scene, dataset, naming)) == 0;
    for (size_t object = 0; ok && object <= (size_t)last; object++)
        ok = json_array_append_new(objects, label_at(json_object_get(part->labels, "objects"), object)) == 0;
    return ok;
}

static bool allocate_merged(Source *merged, const Source *parts, size_t count, Error *error) {
    const Tracks *first = &parts->tracks;
    TrackVectors vectors = tracks_vectors(first);
    TracksShape shape = tracks_shape_for(&vectors, first->dims, first->dt);
    for (const Source *part = parts; part < parts + count; part++) {
        shape.scenes += part->tracks.scene_count;
        shape.frames += part->tracks.frame_count;
        shape.rows += part->tracks.row_count;
    }
    if (!tracks_allocate(&merged->tracks, &shape, error))
        return false;
    merged->tracks.time_scale = first->time_scale;
    tracks_copy_classes(&merged->tracks, first->class_values, first->class_count, first->classes_numeric);
    merged->labels = json_copy(parts->labels);
    json_object_del(merged->labels, "time_origin"); // each file counts from its own
    return json_object_update_new(merged->labels, json_pack("{s[] s[]}", "scenes", "objects")) == 0 ||
           FAIL_NO_MEMORY(error);
}

bool sources_merge(Source *merged, Source *parts, const JobInput *input, Error *error) {
    size_t count = spec_dataset_count(input->spec);
    for (size_t index = 1; index < count; index++)
        if (!check_alike(&parts[index], parts, error))
            return source_blame_dataset(input->spec, spec_dataset(input->spec, input->datasets, index), index, error);
    if (!share_classes(parts, count, error) || !allocate_merged(merged, parts, count, error))
        return false;
    SceneNaming naming = choose_naming(parts, count, input);
    for (size_t index = 0; index < count; index++)
        if (!append_part(merged, &parts[index], spec_dataset(input->spec, input->datasets, index), naming))
            return FAIL_NO_MEMORY(error);
    tracks_finish(&merged->tracks);
    return true;
}
