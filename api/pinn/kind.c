// A PINN job's life in a worker, whichever method trains it.
#include "api/pinn/kind.h"

#include <stdlib.h>

#include "api/pinn/context.h"
#include "api/pinn/method.h"
#include "api/pinn/queries.h"
#include "api/pinn/result.h"
#include "api/pinn/spec.h"
#include "api/spec/json.h"

typedef struct {
    PinnData data;
    json_t *spec;
    const PinnMethod *method;
    void *trainer;
    PinnOutcome outcome; // once finished
} PinnJob;

static void destroy(void *job) {
    PinnJob *self = job;
    if (self->trainer)
        self->method->destroy(self->trainer);
    pinn_data_free(&self->data);
    json_decref(self->spec);
    free(self);
}

static bool create_trainer(PinnJob *self, const JobInput *input, Error *error) {
    PinnModel initial = {0};
    bool has_initial = input->init_model.size > 0;
    if (!has_initial || pinn_model_open(input->init_model, self->data.problem, &initial, error) ||
        FAIL_FIELD(error, "/init/job", "cannot start from init.job: %s", error->message))
        self->trainer = self->method->create(self->data.problem, input->spec, has_initial ? &initial : NULL, error);
    pinn_model_close(&initial);
    return self->trainer;
}

static bool set_up(PinnJob *self, const JobInput *input, Error *error) {
    self->spec = json_incref(input->spec);
    self->method = pinn_method_of(input->spec);
    return pinn_data_load(input, &self->data, error) && create_trainer(self, input, error);
}

static bool inspect(const JobInput *input, Error *error) {
    PinnData data;
    bool loaded = pinn_data_load(input, &data, error);
    pinn_data_free(&data);
    return loaded;
}

static void *create(const JobInput *input, Team *team, int64_t *steps, Error *error) {
    (void)team;
    *steps = (int64_t)json_number_at(input->spec, "train.steps", 0);
    PinnJob *self = calloc(1, sizeof *self);
    if (!self)
        (void)FAIL_NO_MEMORY(error);
    if (!self || set_up(self, input, error))
        return self;
    destroy(self);
    return NULL;
}

static bool step(void *job, Team *team, StepReport *report, Error *error) {
    PinnJob *self = job;
    if (!self->method->step(self->trainer, team, report, error))
        return false;
    if (!report->logging)
        return true;
    // The names are the job's own, since the model's problem may not outlive the step.
    const PinnProblem *problem = self->data.problem;
    PinnSolverModel model = self->method->model(self->trainer);
    for (int i = 0; i < (int)problem->source.unknown_count; i++)
        if (!problem->unknowns[i].per_run || problem->run_count == 1)
            step_report_metric(report, problem->unknowns[i].name,
                               model.parameters[pinn_parameter(model.problem, i, 0)]);
    return true;
}

static void save_model(const void *job, Buffer *out) {
    const PinnJob *self = job;
    TensorWriter writer = {0};
    PinnSolverModel model = self->method->model(self->trainer);
    out->failed |= !pinn_model_describe(&writer, self->method, model.problem, model.parameters);
    self->method->write_network(self->trainer, &writer);
    safetensors_finish(&writer, out);
}

static void save_state(const void *job, Buffer *out) {
    const PinnJob *self = job;
    TensorWriter writer = {0};
    pinn_blob_begin(&writer);
    out->failed |= !self->method->write_state(self->trainer, &writer);
    safetensors_finish(&writer, out);
}

static void save_context(const void *job, Buffer *out) {
    const PinnJob *self = job;
    pinn_context_save(&self->data, self->outcome.fit ? &self->outcome : NULL, out);
}

static bool load(void *trainer, Bytes bytes, bool (*loader)(void *, const TensorFile *, Error *), Error *error) {
    TensorFile file = {0};
    bool loaded = !loader || (pinn_blob_open(bytes, &file, error) && loader(trainer, &file, error));
    safetensors_close(&file);
    return loaded;
}

// No step is scored, so the latest model is the best, and one is loaded only to resume.
static bool load_model(void *job, Bytes model, Error *error) {
    PinnJob *self = job;
    return load(self->trainer, model, self->method->load_network, error);
}

static bool load_state(void *job, Bytes state, Error *error) {
    PinnJob *self = job;
    return load(self->trainer, state, self->method->load_state, error);
}

static json_t *finish(void *job, Team *team, Error *error) {
    (void)team;
    PinnJob *self = job;
    if (!self->method->finish(self->trainer, &self->outcome, error))
        return NULL;
    return pinn_result(self->spec, &self->data, &self->outcome, error);
}

const JobKind PINN_KIND = {
    .name = "pinn",
    .spec = &PINN_SPEC,
    .dataset_paths = (const char *const[]){"data.dataset", "runs.*.data.dataset", NULL},
    .result = &PINN_RESULT,
    .queries = PINN_QUERIES,
    .trim_preset = pinn_spec_trim_preset,
    .check = pinn_spec_check,
    .inspect = inspect,
    .create = create,
    .destroy = destroy,
    .step = step,
    .save_model = save_model,
    .save_state = save_state,
    .save_context = save_context,
    .load_model = load_model,
    .load_state = load_state,
    .finish = finish,
};
