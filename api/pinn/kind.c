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
    PinnProblem *problem;
    PinnRows rows;
    const PinnMethod *method;
    void *trainer;
    const PinnBand *band; // once finished
} PinnJob;

static void destroy(void *job) {
    PinnJob *self = job;
    if (self->trainer)
        self->method->destroy(self->trainer);
    pinn_problem_free(self->problem);
    free(self);
}

static bool create_trainer(PinnJob *self, const JobInput *input, Error *error) {
    PinnModel initial = {0};
    bool has_initial = input->init_model.size > 0;
    if (!has_initial || pinn_model_open(input->init_model, self->problem, &initial, error) ||
        FAIL_FIELD(error, "/init/job", "cannot start from init.job: %s", error->message))
        self->trainer = self->method->create(self->problem, input->spec, has_initial ? &initial : NULL, error);
    pinn_model_close(&initial);
    return self->trainer;
}

static bool set_up(PinnJob *self, const JobInput *input, Error *error) {
    PinnProblem *problem = self->problem = pinn_spec_problem(input->spec, error);
    self->method = pinn_method_of(input->spec);
    if (!problem || !pinn_data_load(problem, input, &self->rows, error))
        return false;
    if (!json_set_at(input->spec, "domain", json_pack("[ff]", problem->start, problem->end)))
        return FAIL_NO_MEMORY(error);
    return create_trainer(self, input, error);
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
    if (report->logging) {
        double unknowns[PINN_MAX_UNKNOWNS];
        self->method->unknowns(self->trainer, unknowns);
        for (int i = 0; i < self->problem->unknown_count; i++)
            step_report_metric(report, self->problem->unknowns[i].name, unknowns[i]);
    }
    return true;
}

static void save_model(const void *job, Buffer *out) {
    const PinnJob *self = job;
    TensorWriter writer = {0};
    double unknowns[PINN_MAX_UNKNOWNS];
    self->method->unknowns(self->trainer, unknowns);
    pinn_model_describe(&writer, self->method, self->problem, unknowns);
    self->method->write_network(self->trainer, &writer);
    safetensors_finish(&writer, out);
}

static void save_state(const void *job, Buffer *out) {
    const PinnJob *self = job;
    TensorWriter writer = {0};
    pinn_blob_begin(&writer);
    self->method->write_state(self->trainer, &writer);
    safetensors_finish(&writer, out);
}

static void save_context(const void *job, Buffer *out) {
    const PinnJob *self = job;
    pinn_context_save(self->problem, self->band, out);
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
    PinnSolution solution;
    PinnJudgement judgement;
    if (!self->method->finish(self->trainer, &solution, &judgement, error))
        return NULL;
    self->band = &solution.uncertainty->band;
    return pinn_result(self->problem, &solution, &judgement, self->rows, error);
}

const JobKind PINN_KIND = {
    .name = "pinn",
    .spec = &PINN_SPEC,
    .dataset_paths = (const char *const[]){"data.dataset", "runs.*.data.dataset", NULL},
    .result = &PINN_RESULT,
    .queries = PINN_QUERIES,
    .trim_preset = pinn_spec_trim_preset,
    .check = pinn_spec_check,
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
