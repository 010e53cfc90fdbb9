#include "api/kind.h"

#include <string.h>

#include "api/aether/kind.h"
#include "api/pinn/kind.h"

const JobKind *const JOB_KINDS[] = {&PINN_KIND, &AETHER_KIND, NULL};

const Option SPEC_TAG = {.type = OPTION_STRING, .min = 1, .max = 64};

const Option SPEC_INIT_MEMBERS[] = {
    {"job", OPTION_INTEGER, "The job to copy them from.", .required = true, .min = 1, .max = 0x1p53},
    {0},
};

const JobKind *job_kind_named(const char *name) {
    for (const JobKind *const *kind = JOB_KINDS; name && *kind; kind++)
        if (strcmp((*kind)->name, name) == 0)
            return *kind;
    return NULL;
}

const JobQuery *job_kind_query(const JobKind *kind, const char *method, const char *name) {
    for (const JobQuery *query = kind->queries; query->name; query++)
        if (strcmp(query->method, method) == 0 && strcmp(query->name, name) == 0)
            return query;
    return NULL;
}

bool query_check_points(const QueryInput *input, size_t count, const char *pointer, Error *error) {
    return count <= input->max_points ||
           FAIL_FIELD(error, pointer,
                      "this asks for %zu points, and a query may have at most %zu; ask for fewer at a time", count,
                      input->max_points);
}
