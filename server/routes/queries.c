// /jobs/{id}/NAME: whatever the job's kind offers under that name, answered by a worker.
#include "server/routes/checkpoints.h"

static const Option COMMON_PARAMETERS[] = {
    {"step", OPTION_INTEGER, "Use the snapshot taken at this step, in place of the best checkpoint.", .max = 0x1p53},
    {0},
};

typedef struct {
    Request *request;
    const JobQuery *query;
    int64_t step; // or -1 for the best
} Question;

static bool refuse_query(Request *request, const JobKind *kind) {
    Buffer offered = {0};
    for (const JobQuery *query = kind->queries; query->name; query++)
        buffer_printf(&offered, "%s%s %s", offered.size ? ", " : "", query->method, query->name);
    error_set(&request->error, ERROR_NOT_FOUND, "a job of kind %s has no %s %.64s; it has %s", kind->name,
              request->method, request->word, offered.data ? offered.data : "none");
    buffer_free(&offered);
    return false;
}

static bool find_query(Request *request, const JobQuery **query) {
    JobStatus status;
    Db *db = store_read(store_of(request));
    if (!store_end(db, jobs_status(db, request->id, &status, &request->error), &request->error))
        return false;
    if (!status.kind)
        return FAIL(&request->error, ERROR_CONFLICT, "this version of the server does not know the job's kind");
    *query = job_kind_query(status.kind, request->method, request->word);
    return *query || refuse_query(request, status.kind);
}

// Checks the query's own parameters together with `step`, and then takes that out.
static bool check_parameters(Request *request, Question *question) {
    Buffer members = {0};
    const Option *own = question->query->parameters;
    for (const Option *member = own ? own->members : NULL; member && member->type; member++)
        buffer_append(&members, member, sizeof *member);
    buffer_append(&members, COMMON_PARAMETERS, sizeof COMMON_PARAMETERS);
    const Option declared = {.type = OPTION_OBJECT, .members = (const void *)members.data};
    bool valid = (!members.failed || FAIL_NO_MEMORY(&request->error)) &&
                 request_read_query(request, &declared, request->parameters) &&
                 option_check(&declared, request->parameters, &request->error);
    buffer_free(&members);
    question->step = integer_parameter(request, "step", -1);
    json_object_del(request->parameters, "step");
    return valid;
}

static bool find_model(Db *db, const Question *question, Blob *model) {
    return question->step < 0 ? find_best_model(db, question->request, model)
                              : find_model_at(db, question->request, question->step, model);
}

static json_t *query_header(Db *db, const Question *question, Blob model) {
    const Request *request = question->request;
    return json_pack("{so* ss ss sO sI sb sI}", "result", jobs_result(db, request->id), "method",
                     question->query->method, "name", question->query->name, "parameters", request->parameters, "step",
                     (json_int_t)model.step, "is_best", question->step < 0, "max_points",
                     (json_int_t)request->service->config->max_query_points);
}

// In one transaction, since a running job replaces its checkpoints.
static bool send_question(void *context, Process *process, Error *error) {
    const Question *question = context;
    Request *request = question->request;
    Blob model;
    Db *db = store_read(store_of(request));
    bool sent = find_model(db, question, &model) &&
                process_send_bytes(process, BLOB_SPEC, jobs_spec(db, request->id)) &&
                process_send_blob(process, BLOB_CONTEXT, db, blobs_find(db, request->id, ROLE_CONTEXT, 0)) &&
                process_send_blob(process, BLOB_MODEL, db, model) &&
                process_send_bytes(process, BLOB_BODY, buffer_bytes(&request->body)) &&
                process_send(process, FRAME_QUERY, query_header(db, question, model));
    return store_end(db, sent, error);
}

static bool ask(Request *request) {
    Question question = {request};
    if (!find_query(request, &question.query) || !check_parameters(request, &question))
        return false;
    Blob model;
    Db *db = store_read(store_of(request)); // refused here, a question costs no worker
    if (!store_end(db, find_model(db, &question, &model), &request->error))
        return false;
    Reply *reply = &request->reply;
    Errand errand = {
        .user = request->user.id,
        .seconds = request->service->config->query_seconds,
        .send = send_question,
        .context = &question,
        .reply = &reply->body,
        .client_socket = request_socket(request),
    };
    if (!pool_run_errand(request->service->pool, &errand, &request->error))
        return false;
    reply_type(reply, errand.content_type);
    return true;
}

// clang-format off
const Route QUERY_ROUTES[] = {
    {{"GET", "/jobs/{id}/" QUERY_PLACEHOLDER, "get", .parameters = COMMON_PARAMETERS},
     ACCESS_READER, OBJECT_JOB, ask, .checks_own_input = true},
    {{"POST", "/jobs/{id}/" QUERY_PLACEHOLDER, "post", .parameters = COMMON_PARAMETERS},
     ACCESS_READER, OBJECT_JOB, ask, .checks_own_input = true},
    END_OF_ROUTES,
};
// clang-format on
