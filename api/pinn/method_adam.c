// train.method "adam". Its model holds a PyTorch Sequential's tensors, and the activation's name as metadata.
#include <math.h>
#include <string.h>

#include "api/pinn/method.h"
#include "api/pinn/sheet.h"
#include "api/spec/json.h"
#include "api/weights.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/classic/judge.h"

// A few seconds of one core. Pausing, cancelling and sharing cores all wait for a step to end.
static const double MAX_STEP_FLOPS = 5e11;

typedef struct {
    AdamTrainer *adam;
    double *parameters;
    AdamVerdict verdict;
} Trainer;

static Activation activation_named(const char *name) {
    return name && strcmp(name, "sin") == 0 ? ACTIVATION_SIN : ACTIVATION_TANH;
}

static AdamOptions read_options(const PinnProblem *problem, const json_t *spec) {
    const json_t *hidden = json_at(spec, "train.hidden");
    AdamOptions options = {
        .shape = {activation_named(json_string_value(json_at(spec, "train.activation"))), (int)json_array_size(hidden),
                  .states = problem->state_count},
        .collocation = (size_t)json_number_at(spec, "train.collocation", 0),
        .learning_rate = json_number_at(spec, "train.learning_rate", 0),
        .physics_weight = json_number_at(spec, "train.physics_weight", 0),
        .seed = (uint64_t)json_number_at(spec, "seed", 0),
    };
    for (int i = 0; i < options.shape.depth; i++)
        options.shape.hidden[i] = (int)json_integer_value(json_array_get(hidden, i));
    return options;
}

static bool size(const PinnProblem *problem, const json_t *spec, size_t measurements, JobSize *needs, Error *error) {
    if (pinn_noise_is(spec, "auto"))
        return adam_refuse("noise \"auto\"", "/data/noise", error);
    if (json_at(spec, "data.columns.run"))
        return adam_refuse("runs", "/data/columns/run", error);
    if (!adam_check(problem, error))
        return false;
    AdamOptions options = read_options(problem, spec);
    AdamSize adam = adam_size(problem, &options, measurements);
    // Judging the result and finding its errors takes no more than the other method's training.
    *needs = (JobSize){adam.memory_bytes + pinn_solver_memory(problem, measurements, true), adam.threads};
    return adam.step_flops <= MAX_STEP_FLOPS ||
           FAIL_FIELD(error, "/train",
                      "one step would take %.2g operations, and the limit is %.0g; use a smaller train.hidden, fewer "
                      "points, or train.method \"gauss-newton\"",
                      adam.step_flops, MAX_STEP_FLOPS);
}

static void destroy(void *trainer) {
    Trainer *self = trainer;
    adam_verdict_free(&self->verdict);
    adam_destroy(self->adam);
}

static bool start_from(AdamTrainer *adam, const PinnModel *initial, Error *error) {
    if (!initial->perceptron || memcmp(&initial->perceptron->shape, &adam->options.shape, sizeof(PerceptronShape)) != 0)
        return FAIL_FIELD(error, "/init/job",
                          "adam can start only from an adam job with the same train.hidden and train.activation");
    const Parameters *from = &initial->perceptron->parameters;
    memcpy(adam->network.parameters.values, from->values, from->size * sizeof *from->values); // the unknowns come last
    parameters_refresh(&adam->network.parameters, NULL);
    for (int i = 0; i < adam->problem->unknown_count; i++)
        if (isfinite(initial->parameters[pinn_parameter(adam->problem, i, 0)]))
            adam_set_unknown(adam, i, initial->parameters[pinn_parameter(adam->problem, i, 0)]);
    return true;
}

static void *create(PinnProblem *problem, const json_t *spec, const PinnModel *initial, Error *error) {
    AdamOptions options = read_options(problem, spec);
    const Kernels *kernels = kernels_select(error);
    AdamTrainer *adam = kernels ? adam_create(problem, &options, kernels, error) : NULL;
    if (!adam)
        return NULL;
    Trainer trainer = {.adam = adam, .parameters = ARENA_NEW(&adam->arena, double, problem->parameter_count)};
    Trainer *self = arena_copy(&adam->arena, &trainer, 1, sizeof *self);
    if ((!adam->arena.failed || FAIL_NO_MEMORY(error)) && (!initial || start_from(adam, initial, error)))
        return self;
    adam_destroy(adam);
    return NULL;
}

static bool step(void *trainer, Team *team, StepReport *report, Error *error) {
    AdamLoss loss;
    if (!adam_step(((Trainer *)trainer)->adam, report->step, team, &loss, error))
        return false;
    if (report->logging)
        pinn_report_losses(report, loss.total, loss.data, loss.physics);
    return true;
}

static PinnSolverModel current_model(void *trainer) {
    Trainer *self = trainer;
    adam_parameters(self->adam, self->parameters);
    return (PinnSolverModel){.problem = self->adam->problem, .parameters = self->parameters};
}

static bool finish(void *trainer, PinnOutcome *outcome, Error *error) {
    Trainer *self = trainer;
    bool judged = adam_judge(self->adam, &self->verdict, error);
    *outcome = (PinnOutcome){.fit = &self->verdict.fit, .judgement = self->verdict.judgement};
    return judged;
}

static void write_network(const void *trainer, TensorWriter *writer) {
    const Perceptron *network = &((const Trainer *)trainer)->adam->network;
    safetensors_add_text(writer, "activation", network->shape.activation == ACTIVATION_SIN ? "sin" : "tanh");
    weights_save(writer, &network->parameters, network->parameters.values, "");
}

static bool write_state(const void *trainer, TensorWriter *writer) {
    const AdamTrainer *adam = ((const Trainer *)trainer)->adam;
    weights_save(writer, &adam->network.parameters, adam->optimizer.first, "first_moment.");
    weights_save(writer, &adam->network.parameters, adam->optimizer.second, "second_moment.");
    return true;
}

static bool load_state(void *trainer, const TensorFile *state, Error *error) {
    AdamTrainer *adam = ((Trainer *)trainer)->adam;
    Parameters *parameters = &adam->network.parameters;
    return weights_load(state, parameters, adam->optimizer.first, "first_moment.", error) &&
           weights_load(state, parameters, adam->optimizer.second, "second_moment.", error);
}

static bool load_weights(const TensorFile *file, Perceptron *network, Error *error) {
    if (!weights_load(file, &network->parameters, network->parameters.values, "", error))
        return false;
    parameters_refresh(&network->parameters, NULL);
    return true;
}

static bool load_network(void *trainer, const TensorFile *model, Error *error) {
    return load_weights(model, &((Trainer *)trainer)->adam->network, error);
}

// The length of a layer's bias, or 0 when there is no such layer.
static size_t stored_width(const TensorFile *file, int layer) {
    char name[PARAMETER_NAME_SIZE];
    text_format(name, sizeof name, "%d.bias", 2 * layer);
    const StoredTensor *bias = safetensors_find(file, name);
    return bias ? bias->count : 0;
}

static bool read_network(const TensorFile *file, PinnModel *model, Error *error) {
    PerceptronShape shape = {activation_named(safetensors_text(file, "activation")),
                             .states = model->problem->state_count};
    do
        shape.hidden[shape.depth] = (int)CLAMP(stored_width(file, shape.depth), 1, PERCEPTRON_MAX_WIDTH);
    while (++shape.depth < PERCEPTRON_MAX_DEPTH && stored_width(file, shape.depth + 1) > 0);
    const Kernels *kernels = kernels_select(error);
    if (!kernels)
        return false;
    model->perceptron = ARENA_NEW(&model->arena, Perceptron, 1);
    if (model->perceptron)
        perceptron_create(model->perceptron, &shape, 0, kernels, &model->arena);
    if (!model->perceptron || model->arena.failed)
        return FAIL_NO_MEMORY(error);
    if (model->problem->run_count == 1 && model->problem->orders == JET_ORDERS) {
        PinnCurve curve = perceptron_curve(model->perceptron);
        if (!(model->curves = arena_copy(&model->arena, &curve, 1, sizeof curve)))
            return FAIL_NO_MEMORY(error);
    }
    return load_weights(file, model->perceptron, error);
}

static PinnTimes collocation(const PinnModel *model, const json_t *spec, int run, Arena *arena) {
    double start = model->problem->runs[run].start, end = model->problem->runs[run].end;
    size_t count = (size_t)json_number_at(spec, "train.collocation", 0);
    double *times = ARENA_NEW(arena, double, count);
    for (size_t i = 0; times && i < count; i++)
        times[i] = evenly_spaced(start, end, count, i);
    return (PinnTimes){times ? count : 0, times};
}

const PinnMethod PINN_ADAM = {
    .name = "adam",
    .defaults = "{\"steps\": 20000, \"hidden\": [32, 32], \"activation\": \"tanh\", \"learning_rate\": 1e-3,"
                " \"physics_weight\": 1, \"collocation\": 64}",
    .size = size,
    .create = create,
    .destroy = destroy,
    .step = step,
    .model = current_model,
    .finish = finish,
    .write_network = write_network,
    .write_state = write_state,
    .load_network = load_network,
    .load_state = load_state,
    .read_network = read_network,
    .collocation = collocation,
};
