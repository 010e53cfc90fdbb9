// A query string's parameters, as every route and every query of a job declares them: NAME=VALUE on each line.
#include <string.h>

#include "api/kind.h"
#include "server/base/parameters.h"
#include "server/routes/route.h"
#include "tests/fuzz/fuzz.h"

static void check_parameters(const Option *members, Bytes input) {
    const Option declared = {.type = OPTION_OBJECT, .members = members};
    char *text = strndup(input.data, input.size), *rest = text;
    json_t *values = json_object();
    Error error = {0};
    bool valid = true;
    for (char *value; valid && (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "=");
        valid = !value || parameters_add(values, &declared, name, (Bytes){value, strlen(value)}, &error);
    }
    if (valid && option_check(&declared, values, &error))
        expect(option_check(&declared, values, &error)); // again, as filled in
    else
        expect_refusal(&error);
    json_decref(values);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Bytes input = {(const char *)data, size};
    for (const Route *const *table = ROUTE_TABLES; *table; table++)
        for (const Route *route = *table; route->handle; route++)
            if (route->operation.parameters)
                check_parameters(route->operation.parameters, input);
    for (const JobKind *const *kind = JOB_KINDS; *kind; kind++)
        for (const JobQuery *query = (*kind)->queries; query->name; query++)
            if (query->parameters)
                check_parameters(query->parameters->members, input);
    return 0;
}
