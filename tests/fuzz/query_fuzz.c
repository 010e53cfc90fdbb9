// A JSON object, put as the body or the parameters to every query of a few small jobs.
#include "api/jobs/spec.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_POINTS = 300 };

static const char *const SPECS[] = {
    "{\"preset\": \"friction-curve\", \"data\": {\"noise\": \"white\"}}",
    "{\"preset\": \"electrostatic-quick\", \"data\": {\"simulate\": {\"scenes\": 6}, \"split\": [4, 1, 1]},"
    " \"model\": {\"layers\": 0}, \"train\": {\"steps\": 3}}",
    "{\"preset\": \"lorentz-paper\", \"data\": {\"simulate\": {\"scenes\": 7, \"objects\": 3}},"
    " \"model\": {\"hidden\": 4}, \"train\": {\"steps\": 1, \"batch\": 2}}",
};

typedef struct {
    const JobKind *kind;
    json_t *spec, *result;
    Buffer context, model;
} TrainedJob;

static TrainedJob train(const char *text) {
    TrainedJob trained = {0};
    Error error = {0};
    json_t *body = json_loads(text, 0, NULL);
    trained.spec = spec_merge(body, &trained.kind, &error);
    json_decref(body);
    const JobKind *kind = trained.kind;
    expect(trained.spec && option_check(kind->spec, trained.spec, &error) &&
           spec_check(kind, trained.spec, (JobDatasets){0}, &(JobSize){0}, &error));
    int64_t steps;
    void *job = kind->create(&(JobInput){.spec = trained.spec, .max_threads = 1}, NULL, &steps, &error);
    expect(job);
    for (StepReport report = {0}; !report.done && report.step < steps;) {
        report = (StepReport){.step = report.step + 1};
        expect(kind->step(job, NULL, &report, &error));
    }
    kind->save_model(job, &trained.model);
    trained.result = kind->finish(job, NULL, &error);
    expect(trained.result);
    kind->save_context(job, &trained.context);
    kind->destroy(job);
    return trained;
}

static void ask(const TrainedJob *job, const JobQuery *query, const json_t *question) {
    json_t *given = json_deep_copy(question), *none = json_object();
    const QueryInput input = {.spec = job->spec,
                              .result = job->result,
                              .parameters = query->body ? none : given,
                              .body = query->body ? given : NULL,
                              .context = buffer_bytes(&job->context),
                              .model = buffer_bytes(&job->model),
                              .is_best = true,
                              .max_points = MAX_POINTS};
    Error error = {0};
    Buffer reply = {0};
    if (option_check(query->body ? query->body : query->parameters, given, &error) &&
        query->run(&input, &reply, &error))
        expect(reply.size > 0);
    else if (error.code != ERROR_CONFLICT && error.code != ERROR_NOT_FOUND) // the job has no such part
        expect_refusal(&error);
    buffer_free(&reply);
    json_decref(given);
    json_decref(none);
}

static TrainedJob jobs[COUNT_OF(SPECS)];

// Here, the training does not count against an input's time limit.
int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv) {
    for (size_t i = 0; i < COUNT_OF(SPECS); i++)
        jobs[i] = train(SPECS[i]);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *question = json_parse((Bytes){(const char *)data, size}, &(Error){0});
    for (const TrainedJob *job = jobs; json_object_size(question) > 0 && job < jobs + COUNT_OF(jobs); job++)
        for (const JobQuery *query = job->kind->queries; query->name; query++)
            if (query->body || query->parameters)
                ask(job, query, question);
    json_decref(question);
    return 0;
}
