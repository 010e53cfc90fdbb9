#include "core/pinn/classic/loss.h"

#include <string.h>

#include "core/base/numbers.h"

// A state's derivative or an unknown.
typedef struct {
    int state, order; // if it is a state's
    int unknown;      // or negative
} Variable;

typedef struct {
    Variable variable;
    double *values;
} Feed;

// How one variable enters one expression.
typedef struct {
    Variable variable;
    const double *expression, *partial;
} Link;

// Expressions whose squares are part of the loss.
typedef struct {
    Program *program;
    int count, feed_count, link_count;
    Feed *feeds;
    Link *links;
} Penalty;

struct BatchLoss {
    const AdamTrainer *trainer;
    double data_share, physics_share; // one over the number of terms in each mean
    Penalty equations, *conditions;
    PerceptronTape tape;
};

static Variable variable_of(const PinnProblem *problem, int variable) {
    int slot = variable - pinn_state_variable(problem, 0, 0);
    return (Variable){.state = slot / JET_ORDERS,
                      .order = slot % JET_ORDERS,
                      .unknown = variable - pinn_unknown_variable(problem, 0)};
}

static bool compile_penalty(PinnProblem *problem, const Expression *expressions, int count, Penalty *penalty,
                            Arena *arena) {
    Jacobian jacobian;
    if (!pinn_compile(problem, expressions, count, arena, &jacobian))
        return false;
    int used_count;
    const int *used = program_variables(jacobian.program, &used_count);
    *penalty = (Penalty){.program = jacobian.program,
                         .count = count,
                         .link_count = jacobian.first[count],
                         .feeds = ARENA_NEW(arena, Feed, used_count),
                         .links = ARENA_NEW(arena, Link, jacobian.first[count])};
    if (arena->failed)
        return false;
    pinn_set_parameters(problem, 0, NULL, jacobian.program);
    for (int i = 0; i < used_count; i++)
        if (range_holds(pinn_state_variables(problem), used[i]) ||
            range_holds(pinn_unknown_variables(problem), used[i]))
            penalty->feeds[penalty->feed_count++] =
                (Feed){.variable = variable_of(problem, used[i]), .values = program_input(jacobian.program, used[i])};
    for (int i = 0; i < count; i++)
        for (int k = jacobian.first[i]; k < jacobian.first[i + 1]; k++)
            penalty->links[k] = (Link){.variable = variable_of(problem, jacobian.partials[k].variable),
                                       .expression = program_output(jacobian.program, i),
                                       .partial = jacobian.partials[k].values};
    return true;
}

BatchLoss *batch_loss_create(AdamTrainer *trainer, Arena *arena) {
    PinnProblem *problem = trainer->problem;
    BatchLoss *loss = ARENA_NEW(arena, BatchLoss, 1);
    if (!loss || !compile_penalty(problem, problem->residuals, problem->state_count, &loss->equations, arena))
        return NULL;
    const PinnRun *run = problem->runs;
    loss->conditions = ARENA_NEW(arena, Penalty, run->condition_count);
    for (int i = 0; i < run->condition_count; i++)
        if (!loss->conditions ||
            !compile_penalty(problem, &run->conditions[i].residual, 1, &loss->conditions[i], arena))
            return NULL;
    loss->trainer = trainer;
    loss->data_share = 1.0 / (double)MAX(pinn_problem_measurements(problem) + run->condition_count, 1);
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
    for (const Feed *feed = penalty->feeds; feed < penalty->feeds + penalty->feed_count; feed++) {
        Variable it = feed->variable;
        if (it.unknown < 0)
            jet->widen(count, loss->tape.output.values + output_index(batch, it.state, first, it.order), feed->values);
        else
            program_set(penalty->program, pinn_unknown_variable(loss->trainer->problem, it.unknown),
                        network->parameters.values[network->unknowns + it.unknown]);
    }
    program_run(penalty->program, count);

    double sum = 0;
    for (int i = 0; i < penalty->count; i++)
        sum += jet->dot(count, program_output(penalty->program, i), program_output(penalty->program, i));
    for (const Link *link = penalty->links; link < penalty->links + penalty->link_count && weight > 0; link++) {
        Variable it = link->variable;
        if (it.unknown < 0)
            jet->add_products(count, 2 * weight, link->expression, link->partial,
                              loss->tape.output.seeds + output_index(batch, it.state, first, it.order));
        else
            gradient[network->unknowns + it.unknown] +=
                (float)(2 * weight * jet->dot(count, link->expression, link->partial));
    }
    return sum;
}

static double add_equations(BatchLoss *loss, const AdamBatch *batch, float *gradient) {
    const AdamTrainer *trainer = loss->trainer;
    double times[PERCEPTRON_JETS];
    trainer->network.jet->widen(batch->collocation_count, batch->points.times + batch->points.plain, times);
    pinn_set_times(trainer->problem, 0, times, batch->collocation_count, loss->equations.program);
    return add_penalty(loss, &loss->equations, &batch->points, batch->points.plain, batch->collocation_count,
                       trainer->options.physics_weight * loss->physics_share, gradient);
}

static double add_conditions(BatchLoss *loss, const AdamBatch *batch, float *gradient) {
    double sum = 0;
    for (int i = 0; i < batch->condition_count; i++) {
        const Penalty *penalty = &loss->conditions[batch->first_condition + i];
        const PinnProblem *problem = loss->trainer->problem;
        pinn_set_times(problem, 0, &problem->runs->conditions[batch->first_condition + i].time, 1, penalty->program);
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
