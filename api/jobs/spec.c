#include "api/jobs/spec.h"

#include <string.h>

#include "api/embedded.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#define PRESET_FOLDER "api/presets/"

// The preset's name, which is not terminated; empty for any other file.
static Bytes preset_name(const EmbeddedFile *file) {
    if (!text_starts_with(file->path, PRESET_FOLDER))
        return (Bytes){0};
    const char *name = file->path + strlen(PRESET_FOLDER);
    return (Bytes){name, strlen(name) - strlen(".json")};
}

// A job made from a preset is named after it, unless the preset or the user says otherwise.
static json_t *load_preset(const EmbeddedFile *file) {
    json_t *preset = json_loads(file->start, JSON_REJECT_DUPLICATES, NULL);
    Bytes name = preset_name(file);
    if (!json_object_get(preset, "name"))
        json_object_set_new(preset, "name", json_stringn(name.data, name.size));
    return preset;
}

json_t *spec_presets(void) {
    json_t *presets = json_object();
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++) {
        Bytes name = preset_name(file);
        if (name.size > 0 && json_object_setn_new(presets, name.data, name.size, load_preset(file)) != 0) {
            json_decref(presets);
            return NULL;
        }
    }
    return presets;
}

static void refuse_preset(const char *wanted, Error *error) {
    json_t *presets = spec_presets(), *preset;
    NearestWord nearest = {.word = wanted};
    const char *name;
    json_object_foreach(presets, name, preset) nearest_word_offer(&nearest, name);
    (void)FAIL_FIELD(error, "/preset", "there is no preset \"%.60s\"; did you mean \"%s\"?", wanted,
                     nearest.best ? nearest.best : "");
    json_decref(presets);
}

// A new object for the body to be merged over: its preset, or an empty one.
static json_t *starting_point(const json_t *body, Error *error) {
    const json_t *choice = json_object_get(body, "preset");
    if (!choice || json_is_null(choice))
        return json_object();
    if (!json_is_string(choice)) {
        (void)FAIL_FIELD(error, "/preset", "preset must be the name of one, such as \"spring\"");
        return NULL;
    }
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++) {
        Bytes name = preset_name(file);
        if (name.size > 0 && name.size == json_string_length(choice) &&
            memcmp(name.data, json_string_value(choice), name.size) == 0)
            return load_preset(file);
    }
    refuse_preset(json_string_value(choice), error);
    return NULL;
}

static bool find_kind(const json_t *body, const json_t *preset, const JobKind **kind, Error *error) {
    const json_t *given = json_object_get(body, "kind"), *implied = json_object_get(preset, "kind");
    if (given && implied && !json_equal(given, implied))
        return FAIL_FIELD(error, "/kind", "kind must be \"%s\" with this preset", json_string_value(implied));
    *kind = job_kind_named(json_string_value(given ? given : implied));
    if (*kind)
        return true;
    char kinds[128] = "";
    for (const JobKind *const *known = JOB_KINDS; *known; known++)
        text_format(kinds + strlen(kinds), sizeof kinds - strlen(kinds), "%s\"%s\"", *kinds ? " or " : "",
                    (*known)->name);
    return FAIL_FIELD(error, "/kind", "kind must be %s, unless a preset is named", kinds);
}

static bool merge(const JobKind *kind, json_t *spec, json_t *body, Error *error) {
    if (kind->trim_preset)
        kind->trim_preset(spec, body);
    return option_merge(kind->spec, spec, body, error);
}

json_t *spec_merge(json_t *body, const JobKind **kind, Error *error) {
    if (!json_is_object(body)) {
        error_set(error, ERROR_INVALID, "a spec must be a JSON object, such as {\"preset\": \"spring\"}");
        return NULL;
    }
    *error = (Error){ERROR_NO_MEMORY, "out of memory"}; // unless something says otherwise
    json_t *spec = starting_point(body, error);
    if (!spec || !find_kind(body, spec, kind, error) || !merge(*kind, spec, body, error)) {
        json_decref(spec);
        return NULL;
    }
    // Kept, it would bring back whatever the user removed when this spec is submitted again.
    json_object_del(spec, "preset");
    *error = (Error){0};
    return spec;
}

bool spec_check(const JobKind *kind, json_t *spec, JobDatasets datasets, JobSize *size, Error *error) {
    *size = (JobSize){.cores = size->cores};
    if (!kind->check(spec, datasets, size, error))
        return false;
    int allowed = (int)json_number_at(spec, "train.threads", TEAM_MAX_SIZE);
    size->max_threads = CLAMP(size->max_threads, 1, allowed);
    double steps = json_number_at(spec, "train.steps", 0);
    return steps == 0 || spec_fill_intervals(spec, (int64_t)steps, error);
}

int64_t spec_usual_interval(int64_t steps, int64_t usual_count) {
    return (int64_t)divide_up((size_t)MAX(steps, 1), (size_t)usual_count);
}

static bool fill_interval(json_t *spec, const char *path, int64_t steps, int64_t usual_count) {
    return json_at(spec, path) || json_set_at(spec, path, json_integer(spec_usual_interval(steps, usual_count)));
}

bool spec_fill_intervals(json_t *spec, int64_t steps, Error *error) {
    return (fill_interval(spec, "train.log_every", steps, SPEC_USUAL_SERIES_POINTS) &&
            fill_interval(spec, "train.snapshot_every", steps, SPEC_USUAL_SNAPSHOTS)) ||
           FAIL_NO_MEMORY(error);
}

bool spec_interval_due(int64_t step, int64_t every, int64_t steps, int64_t most) {
    if (every <= 0 || step % every != 0)
        return false;
    int64_t number = step / every, total = steps / every, dense = most / 2;
    if (total <= most || number <= dense)
        return true;
    return (number - dense) % (int64_t)divide_up((size_t)(total - dense), (size_t)(most - dense)) == 0;
}
