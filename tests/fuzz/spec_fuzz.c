// A request body, as the daemon and a query worker check it on submission.
// A spec that passes must pass again as filled in.
#include <string.h>

#include "api/formats/dataset.h"
#include "api/jobs/spec.h"
#include "api/spec/json.h"
#include "tests/fuzz/fuzz.h"

static const char TABLE[] = "t,id,x,y,note\n0,1,0.5,1,a\n1,1,0.7,2,b\n2,1,0.6,4,a\n0,2,3,1,a\n1,2,4,,b\n2,2,5,3,a\n"
                            "3,1,0.2,5,a\n4,1,0,4,a\n5,1,0.1,2,c\n6,1,0.4,1,a\n";

static json_t *accept(json_t *body, Error *error) {
    static json_t *summary;
    if (!summary)
        summary = dataset_summarize((Bytes){TABLE, strlen(TABLE)}, (UploadOptions){.max_bytes = SIZE_MAX}, error);
    const JobKind *kind;
    JobSize size = {0};
    json_t *spec = spec_merge(body, &kind, error);
    if (!spec || !option_check(kind->spec, spec, error)) {
        json_decref(spec);
        return NULL;
    }
    json_t *ids = job_datasets_named(kind->dataset_paths, spec), *id;
    Buffer storage = {0};
    const char *pointer;
    json_object_foreach(ids, pointer, id) {
        JobDataset dataset = {.id = json_integer_value(id), .summary = summary, .file = {TABLE, strlen(TABLE)}};
        buffer_append(&storage, &dataset, sizeof dataset);
    }
    JobInput input = {.spec = spec, .datasets = {(JobDataset *)storage.data, json_object_size(ids)}};
    bool accepted = spec_check(kind, spec, input.datasets, &size, error) &&
                    (!size.quick_to_inspect || kind->inspect(&input, error));
    buffer_free(&storage);
    json_decref(ids);
    if (accepted)
        return spec;
    json_decref(spec);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error = {0};
    json_t *body = json_parse((Bytes){(const char *)data, size}, &error);
    json_t *spec = body ? accept(body, &error) : NULL;
    if (spec) {
        json_t *again = accept(spec, &error);
        expect(again);
        json_decref(again);
    } else {
        expect_refusal(&error);
    }
    json_decref(spec);
    json_decref(body);
    return 0;
}
