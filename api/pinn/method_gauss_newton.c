// train.method "gauss-newton". Its model holds each run's `knots` [windows] and `weights` [windows][states][units].
#include "api/pinn/method.h"
#include "api/pinn/names.h"
#include "api/pinn/sheet.h"
#include "api/spec/json.h"

static bool size(const PinnProblem *problem, const json_t *spec, size_t measurements, JobSize *needs, Error *error) {
    (void)error;
    size_t bytes = pinn_solver_memory(problem, measurements, pinn_noise_is(spec, "white"));
    *needs = (JobSize){.memory_bytes = bytes, .max_threads = 1};
    return true;
}

static void *create(PinnProblem *problem, const json_t *spec, const PinnModel *initial, Error *error) {
    PinnSolverOptions options = {.tolerance = json_number_at(spec, "train.tolerance", 0),
                                 .white_noise = pinn_noise_is(spec, "white"),
                                 .initial_curves = initial ? initial->curves : NULL,
                                 .initial_parameters = initial ? initial->parameters : NULL};
    return pinn_solver_create(problem, &options, error);
}

static void destroy(void *trainer) {
    pinn_solver_destroy(trainer);
}

static bool step(void *trainer, Team *team, StepReport *report, Error *error) {
    (void)team;
    PinnProgress progress;
    if (!pinn_solver_step(trainer, &progress, error))
        return false;
    report->done = progress.done;
    report->logging |= progress.done;
    if (report->logging) {
        pinn_report_losses(report, progress.loss, progress.data_loss, progress.physics_loss);
        step_report_metric(report, "windows", (double)progress.windows);
    }
    return true;
}

static PinnSolverModel current_model(void *trainer) {
    return pinn_solver_model(trainer);
}

static bool finish(void *trainer, PinnOutcome *outcome, Error *error) {
    return pinn_solver_finish(trainer, outcome, error);
}

static TensorShape weight_shape(const PinnNetwork *network) {
    return SHAPE(network->windows, network->states, network->units);
}

static void write_network(const void *trainer, TensorWriter *writer) {
    PinnSolverModel model = pinn_solver_model(trainer);
    for (int run = 0; run < model.problem->run_count; run++) {
        const PinnNetwork *network = model.networks[run];
        safetensors_add(writer, pinn_run_tensor(run, "knots", "").text, TENSOR_F64, SHAPE(network->windows),
                        network->knots);
        safetensors_add(writer, pinn_run_tensor(run, "weights", "").text, TENSOR_F64, weight_shape(network),
                        network->weights);
    }
}

static bool write_state(const void *trainer, TensorWriter *writer) {
    Buffer saved = {0};
    pinn_solver_save(trainer, &saved);
    bool written = !saved.failed;
    safetensors_add(writer, "work", TENSOR_U8, SHAPE(saved.size), saved.data);
    buffer_free(&saved);
    return written;
}

// A state from 0.1.0 holds only a count of its steps, and such a job starts over.
static bool load_state(void *trainer, const TensorFile *state, Error *error) {
    const StoredTensor *saved = safetensors_find(state, "work");
    return saved ? pinn_solver_restore(trainer, saved->data, error)
                 : FAIL(error, ERROR_CONFLICT, "the checkpoint is from an earlier method");
}

static const StoredTensor *find_knots(const TensorFile *file, int run) {
    return safetensors_find(file, pinn_run_tensor(run, "knots", "").text);
}

static bool read_run(const TensorFile *file, int run, PinnModel *model, Error *error) {
    const StoredTensor *knots = find_knots(file, run);
    if (!knots || knots->count < 2)
        return FAIL(error, ERROR_INVALID, "the model has no knots");
    PinnNetwork *network = pinn_network_create(model->problem->state_count, model->problem->orders, knots->count);
    if (!(model->windows[run] = network))
        return FAIL_NO_MEMORY(error);
    if (!safetensors_read(file, knots->name, TENSOR_F64, SHAPE(network->windows), network->knots, error) ||
        !safetensors_read(file, pinn_run_tensor(run, "weights", "").text, TENSOR_F64, weight_shape(network),
                          network->weights, error))
        return false;
    model->curves[run] = pinn_network_curve(network);
    return pinn_network_is_valid(network) || FAIL(error, ERROR_INVALID, "the model's windows are damaged");
}

static bool read_network(const TensorFile *file, PinnModel *model, Error *error) {
    int runs = model->problem->run_count;
    if (find_knots(file, 0) && (!find_knots(file, runs - 1) || find_knots(file, runs)))
        return true;
    model->windows = ARENA_NEW(&model->arena, PinnNetwork *, runs);
    model->curves = ARENA_NEW(&model->arena, PinnCurve, runs);
    bool read = !model->arena.failed || FAIL_NO_MEMORY(error);
    for (int run = 0; read && run < runs; run++)
        read = read_run(file, run, model, error);
    return read;
}

static PinnTimes collocation(const PinnModel *model, const json_t *spec, int run, Arena *arena) {
    (void)spec;
    size_t cells = model->windows[run]->windows - 1;
    PinnTimes points = {.times = ARENA_NEW(arena, double, cells *CELL_POINTS)};
    for (size_t cell = 0; points.times && cell < cells; cell++)
        points.count += pinn_network_collocation(model->windows[run], cell, points.times + points.count);
    return points;
}

const PinnMethod PINN_GAUSS_NEWTON = {
    .name = "gauss-newton",
    .defaults = "{\"steps\": 100000, \"tolerance\": 1e-10, \"log_every\": 1, \"snapshot_every\": 2}",
    .size = size,
    .create = create,
    .destroy = destroy,
    .step = step,
    .model = current_model,
    .finish = finish,
    .write_network = write_network,
    .write_state = write_state,
    .load_state = load_state,
    .read_network = read_network,
    .collocation = collocation,
};
