#include "core/pinn/adam_loss.h"

#include <string.h>

#include "core/base/numbers.h"

// How one variable, a state's derivative or an unknown, enters one expression.
typedef struct {
    int expression;
    int state, order; // if it is a state's
    int unknown;      // or negative
    double *input;
    const double *partial;
} Link;

// Expressions whose squares are part of the loss.
typedef struct {
    Program *program;
    double *times;
    int count, link_count;
    const double *values[PINN_MAX_STATES];
    Link *links;
} Penalty;

struct BatchLoss {
    const AdamTrainer *trainer;
    double data_share, physics_share; // one over the number of terms in each mean
    Penalty equations, conditions[PINN_MAX_CONDITIONS];
    PerceptronTape tape;
};

static bool compile_penalty(PinnProblem *problem, const Expression *expressions, int count, Penalty *penalty,
                            Arena *arena) {
    int variables = pinn_variable_count(problem), first_unknown = pinn_unknown_variable(problem, 0);
    Program *program = pinn_compile_with_partials(problem, expressions, count, arena);
    Link *links = ARENA_NEW(arena, Link, count * variables);
    if (!program || !links)
        return false;
    *penalty = (Penalty){program, program_input(program, PINN_TIME), count, .links = links};
    for (int i = 0; i < count; i++) {
        penalty->values[i] = program_output(program, pinn_partial_output(problem, i, PINN_TIME));
        for (int variable = pinn_state_variable(0, 0); variable < variables; variable++) {
            if (!expression_uses(&problem->pool, expressions[i], variable_bit(variable)))
                continue;
            int index = variable - pinn_state_variable(0, 0);
            links[penalty->link_count++] = (Link){i,
                                                  index / PINN_ORDERS,
                                                  index % PINN_ORDERS,
                                                  variable - first_unknown,
                                                  program_input(program, variable),
                                                  program_output(program, pinn_partial_output(problem, i, variable))};
        }
    }
    return true;
}

BatchLoss *batch_loss_create(AdamTrainer *trainer, Arena *arena) {
    PinnProblem *problem = trainer->problem;
    BatchLoss *loss = ARENA_NEW(arena, BatchLoss, 1);
    if (!loss || !compile_penalty(problem, problem->residuals, problem->state_count, &loss->equations, arena))
        return NULL;
    for (int i = 0; i < problem->condition_count; i++)
        if (!compile_penalty(problem, &problem->conditions[i].residual, 1, &loss->conditions[i], arena))
            return NULL;
    loss->trainer = trainer;
    loss->data_share = 1.0 / (double)MAX(pinn_problem_measurements(problem) + problem->condition_count, 1);
    loss->physics_share = 1.0 / (double)(trainer->options.collocation * problem->state_count);
    loss->tape = perceptron_tape(&trainer->network, arena);
    return arena->failed ? NULL : loss;
}

static int output_index(const JetBatch *batch, int state, int point, int order) {
    return state * jet_batch_rows(batch) + jet_batch_row(batch, point, order);
}

// Returns the sum of the squares at `count` points from `first`, and adds `weight` times its gradient.
static double add_penalty(BatchLoss *loss, const Penalty *penalty, const JetBatch *batch, int first, int count,
                          double weight, float *gradient) {
    const Perceptron *network = &loss->trainer->network;
    const JetKernels *jet = network->jet;
    const Link *end = penalty->links + penalty->link_count;
    for (const Link *link = penalty->links; link < end; link++)
        if (link->unknown < 0)
            jet->widen(count, loss->tape.output.values + output_index(batch, link->state, first, link->order),
                       link->input);
        else
            for (int i = 0; i < count; i++)
                link->input[i] = network->parameters.values[network->unknowns + link->unknown];
    program_run(penalty->program, count);

    double sum = 0;
    for (int i = 0; i < penalty->count; i++)
        sum += jet->dot(count, penalty->values[i], penalty->values[i]);
    for (const Link *link = penalty->links; link < end && weight > 0; link++) {
        const double *values = penalty->values[link->expression];
        if (link->unknown < 0)
            jet->add_products(count, 2 * weight, values, link->partial,
                              loss->tape.output.seeds + output_index(batch, link->state, first, link->order));
        else
            gradient[network->unknowns + link->unknown] += (float)(2 * weight * jet->dot(count, values, link->partial));
    }
    return sum;
}

static double add_equations(BatchLoss *loss, const AdamBatch *batch, float *gradient) {
    const AdamTrainer *trainer = loss->trainer;
    trainer->network.jet->widen(batch->collocation_count, batch->points.times + batch->points.plain,
                                loss->equations.times);
    return add_penalty(loss, &loss->equations, &batch->points, batch->points.plain, batch->collocation_count,
                       trainer->options.physics_weight * loss->physics_share, gradient);
}

static double add_conditions(BatchLoss *loss, const AdamBatch *batch, float *gradient) {
    double sum = 0;
    for (int i = 0; i < batch->condition_count; i++) {
        const Penalty *penalty = &loss->conditions[batch->first_condition + i];
        penalty->times[0] = loss->trainer->problem->conditions[batch->first_condition + i].time;
        sum += add_penalty(loss, penalty, &batch->points, batch->points.plain + batch->collocation_count + i, 1,
                           loss->data_share, gradient);
    }
    return sum;
}

static double add_targets(BatchLoss *loss, const AdamBatch *batch) {
    float sum = 0, factor = (float)(2 * loss->data_share);
    for (const Target *target = batch->targets; target < batch->targets + batch->target_count; target++) {
        int index = output_index(&batch->points, target->state, target->point, target->order);
        float misfit = (loss->tape.output.values[index] - target->value) * target->weight;
        sum += misfit * misfit;
        loss->tape.output.seeds[index] += factor * misfit * target->weight;
    }
    return sum;
}

void batch_loss_add(BatchLoss *loss, const AdamBatch *batch, AdamLoss *sums, float *gradient) {
    const Perceptron *network = &loss->trainer->network;
    size_t output_bytes = sizeof(float) * network->shape.states * jet_batch_rows(&batch->points);
    perceptron_forward(network, &batch->points, &loss->tape);
    memset(loss->tape.output.seeds, 0, output_bytes);
    if (batch->collocation_count > 0)
        sums->physics += loss->physics_share * add_equations(loss, batch, gradient);
    sums->data += loss->data_share * (add_conditions(loss, batch, gradient) + add_targets(loss, batch));
    perceptron_backward(network, &batch->points, &loss->tape, gradient);
}
