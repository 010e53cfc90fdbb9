#include "api/formats/choice.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/formats/unicode.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { NAMES_LISTED = 8, DEEPEST_FOLDER = 100 };

static const char *const TABLE_SUFFIXES[] = {".csv",    ".tsv",       ".dat",  ".xlsx", ".npy", ".npz", ".xyz",
                                             ".extxyz", ".lammpstrj", ".dump", ".gz",   ".bz2", ".xz"};

bool choice_offer(const json_t *names, const char *parameter, Error *error) {
    char message[sizeof error->message];
    text_format(message, sizeof message, "%.400s. Pick a %s with ?%s=:", error->message, parameter, parameter);
    for (size_t i = 0; i < MIN(json_array_size(names), NAMES_LISTED); i++)
        text_format(message + strlen(message), sizeof message - strlen(message), "%s \"%.60s\"", i > 0 ? "," : "",
                    json_string_value(json_array_get(names, i)));
    error_set(error, error->code, "%s%s", message, json_array_size(names) > NAMES_LISTED ? ", …" : "");
    return FAIL_AT(error, "/%s", parameter);
}

bool choice_find(const json_t *names, const char *parameter, const char *wanted, size_t *index, Error *error) {
    size_t count = json_array_size(names);
    for (int exact = 1; exact >= 0; exact--) {
        for (*index = 0; *index < count; ++*index) {
            const char *name = json_string_value(json_array_get(names, *index));
            if (exact ? strcmp(name, wanted) == 0 : unicode_same(name, wanted, unicode_fold))
                return true;
        }
    }
    char *end;
    *index = strtoul(wanted, &end, 10) - 1;
    if (!*end && *index < count)
        return true;
    error_set(error, ERROR_INVALID, "there is no %s \"%.80s\"", parameter, wanted);
    return choice_offer(names, parameter, error);
}

// Higher for a likelier table: by its suffix, and then by lying in fewer folders. A .txt may as well be notes.
static size_t likelihood(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *suffix = strrchr(name, '.');
    size_t rank = !suffix || strcasecmp(suffix, ".txt") == 0, depth = 0;
    for (size_t i = 0; suffix && i < COUNT_OF(TABLE_SUFFIXES); i++)
        rank = strcasecmp(suffix, TABLE_SUFFIXES[i]) == 0 ? 2 : rank;
    if (strncasecmp(name, "readme", strlen("readme")) == 0 || strncasecmp(name, "licen", strlen("licen")) == 0)
        rank = 0;
    for (; *path; path++)
        depth += *path == '/';
    return (rank + 1) * DEEPEST_FOLDER - MIN(depth, DEEPEST_FOLDER - 1);
}

bool choice_of_member(const json_t *names, size_t *index, Error *error) {
    size_t best = 0, equals = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        size_t rank = likelihood(json_string_value(json_array_get(names, i)));
        if (rank > best) {
            best = rank;
            equals = 0;
            *index = i;
        }
        equals += rank == best;
    }
    if (equals <= 1)
        return equals == 1 || FAIL(error, ERROR_INVALID, "the archive has no files or arrays in it");
    error_set(error, ERROR_INVALID, "the archive holds several files that could be the table");
    return choice_offer(names, "member", error);
}
