// train.method "gauss-newton". Its model holds `knots` [windows] and `weights` [windows][states][units].
// The solver's steps depend on the problem alone, so its state is their number, and it resumes by repeating them.
#include <stdlib.h>

#include "api/pinn/method.h"
#include "api/spec/json.h"
#include "core/pinn/solver.h"

typedef struct {
    PinnSolver *solver;
    PinnProblem *problem;
    int64_t steps;
} Trainer;

static bool size(const PinnProblem *problem, const json_t *spec, size_t measurements, JobSize *needs, Error *error) {
    (void)spec, (void)error;
    *needs = (JobSize){pinn_solver_memory(problem, measurements), 1};
    return true;
}

static void *create(PinnProblem *problem, const json_t *spec, const PinnModel *initial, Error *error) {
    PinnSolverOptions options = {json_number_at(spec, "train.tolerance", 0), initial ? &initial->curve : NULL,
                                 initial ? initial->unknowns : NULL};
    Trainer *self = malloc(sizeof *self);
    if (!self) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *self = (Trainer){pinn_solver_create(problem, &options, error), problem};
    if (self->solver)
        return self;
    free(self);
    return NULL;
}

static void destroy(void *trainer) {
    pinn_solver_destroy(((Trainer *)trainer)->solver);
    free(trainer);
}

static bool step(void *trainer, Team *team, StepReport *report, Error *error) {
    (void)team;
    Trainer *self = trainer;
    PinnProgress progress;
    if (!pinn_solver_step(self->solver, &progress, error))
        return false;
    self->steps++;
    report->done = progress.done;
    report->logging |= progress.done;
    if (report->logging) {
        pinn_report_losses(report, progress.loss, progress.data_loss, progress.physics_loss);
        step_report_metric(report, "windows", (double)progress.windows);
    }
    return true;
}

static void unknowns(const void *trainer, double *values) {
    const Trainer *self = trainer;
    for (int i = 0; i < self->problem->unknown_count; i++)
        values[i] = pinn_solver_unknowns(self->solver)[i];
}

static bool finish(void *trainer, PinnSolution *solution, PinnJudgement *judgement, Error *error) {
    Trainer *self = trainer;
    return pinn_solver_finish(self->solver, solution, error) && pinn_judge(self->problem, solution, judgement, error);
}

static TensorShape weight_shape(const PinnNetwork *network) {
    return SHAPE(network->windows, network->states, WINDOW_UNITS);
}

static void write_network(const void *trainer, TensorWriter *writer) {
    const PinnNetwork *network = pinn_solver_network(((const Trainer *)trainer)->solver);
    safetensors_add(writer, "knots", TENSOR_F64, SHAPE(network->windows), network->knots);
    safetensors_add(writer, "weights", TENSOR_F64, weight_shape(network), network->weights);
}

static void write_state(const void *trainer, TensorWriter *writer) {
    safetensors_add_integer(writer, "steps", ((const Trainer *)trainer)->steps);
}

static bool load_state(void *trainer, const TensorFile *state, Error *error) {
    Trainer *self = trainer;
    int64_t steps;
    if (!safetensors_read_integer(state, "steps", &steps, error))
        return false;
    for (PinnProgress progress = {0}; self->steps < steps && !progress.done; self->steps++)
        if (!pinn_solver_step(self->solver, &progress, error))
            return false;
    return true;
}

static bool read_network(const TensorFile *file, PinnModel *model, Error *error) {
    const StoredTensor *knots = safetensors_find(file, "knots");
    if (!knots || knots->count < 2)
        return FAIL(error, ERROR_INVALID, "the model has no knots");
    PinnNetwork *network = model->windows = pinn_network_create(model->states, knots->count);
    if (!network)
        return FAIL_NO_MEMORY(error);
    if (!safetensors_read(file, "knots", TENSOR_F64, SHAPE(network->windows), network->knots, error) ||
        !safetensors_read(file, "weights", TENSOR_F64, weight_shape(network), network->weights, error))
        return false;
    model->curve = pinn_network_curve(network);
    return pinn_network_is_valid(network) || FAIL(error, ERROR_INVALID, "the model's windows are damaged");
}

static PinnTimes collocation(const PinnModel *model, const json_t *spec, double start, double end, Arena *arena) {
    (void)spec, (void)start, (void)end;
    size_t cells = model->windows->windows - 1;
    PinnTimes points = {0, ARENA_NEW(arena, double, cells *CELL_POINTS)};
    for (size_t cell = 0; points.times && cell < cells; cell++)
        points.count += pinn_network_collocation(model->windows, cell, points.times + points.count);
    return points;
}

const PinnMethod PINN_GAUSS_NEWTON = {
    .name = "gauss-newton",
    .defaults = "{\"steps\": 2000, \"tolerance\": 1e-10, \"log_every\": 1, \"snapshot_every\": 2}",
    .size = size,
    .create = create,
    .destroy = destroy,
    .step = step,
    .unknowns = unknowns,
    .finish = finish,
    .write_network = write_network,
    .write_state = write_state,
    .load_state = load_state,
    .read_network = read_network,
    .collocation = collocation,
};
_Static_assert(PINN_SOLVER_MAX_STEPS <= 2000, "the default train.steps must let the solver finish");
