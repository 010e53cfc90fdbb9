#include "core/pinn/classic/perceptron.h"

#include "core/base/numbers.h"

enum { MAX_ROWS = PERCEPTRON_PLAIN + JET_ORDERS * PERCEPTRON_JETS };
_Static_assert(MAX_ROWS % JET_ALIGNMENT == 0, "the output layer reads whole blocks of rows");

void perceptron_create(Perceptron *network, const PerceptronShape *shape, int unknown_count, const Kernels *kernels,
                       Arena *arena) {
    *network = (Perceptron){*shape, {.kernels = kernels}, .jet = ISA_PICK(jet_kernels, kernels->isa)};
    Parameters *parameters = &network->parameters;
    for (int i = 0; i <= shape->depth; i++) {
        int inputs = i == 0 ? 1 : shape->hidden[i - 1], outputs = i == shape->depth ? shape->states : shape->hidden[i];
        network->layers[i] = dense_declare(parameters, inputs, outputs, 0, "%d", 2 * i);
        // Only the layers between two hidden ones go through a matrix product.
        parameters->tensors[parameters->count - 2].transposed = i > 0 && i < shape->depth;
    }
    if (unknown_count > 0)
        network->unknowns = parameters_declare(parameters, (Parameter){.rows = unknown_count}, "unknowns");
    parameters_allocate(parameters, arena);
    network->tape = perceptron_tape(network, arena);
}

static const float *weights_at(const Perceptron *network, size_t offset) {
    return network->parameters.values ? network->parameters.values + offset : NULL;
}

PerceptronTape perceptron_tape(const Perceptron *network, Arena *arena) {
    const PerceptronShape *shape = &network->shape;
    const Dense *top = &network->layers[shape->depth];
    PerceptronTape tape = {.output = {shape->states, weights_at(network, top->weight), weights_at(network, top->bias),
                                      ARENA_NEW(arena, float, shape->states *MAX_ROWS),
                                      ARENA_NEW(arena, float, shape->states *MAX_ROWS)}};
    for (int i = 0; i < shape->depth; i++) {
        size_t stride = round_up(shape->hidden[i], JET_ALIGNMENT);
        tape.layers[i] = (JetLayer){
            .activation = shape->activation,
            .width = shape->hidden[i],
            .stride = stride,
            .bias = weights_at(network, network->layers[i].bias),
            .time_weight = i == 0 ? weights_at(network, network->layers[i].weight) : NULL,
            .z = ARENA_NEW(arena, float, MAX_ROWS *stride),
            .y = ARENA_NEW(arena, float, MAX_ROWS *stride),
        };
    }
    return tape;
}

// to [rows][to_stride] = from [rows][from_stride] · matrix [depth][columns]
static void multiply(const Kernels *kernels, int rows, const float *from, size_t from_stride, const float *matrix,
                     int depth, int columns, float *to, size_t to_stride) {
    kernels->product(&(Product){rows, columns, depth, .a = from, .a_row_stride = from_stride, .a_depth_stride = 1,
                                .b = matrix, .b_stride = columns, .c = to, .c_stride = to_stride});
}

void perceptron_forward(const Perceptron *network, const JetBatch *batch, const PerceptronTape *tape) {
    const Parameters *parameters = &network->parameters;
    network->jet->forward(batch, &tape->layers[0]);
    for (int i = 1; i < network->shape.depth; i++) {
        const JetLayer *below = &tape->layers[i - 1], *layer = &tape->layers[i];
        multiply(parameters->kernels, jet_batch_rows(batch), below->y, below->stride,
                 parameters->transposed + network->layers[i].transposed, below->width, layer->width, layer->z,
                 layer->stride);
        network->jet->forward(batch, layer);
    }
    network->jet->output(batch, &tape->layers[network->shape.depth - 1], &tape->output);
}

// From the gradient in layer->z: adds that of the weight, and replaces below->y by its own.
static void backward_product(const Parameters *parameters, const Dense *dense, int rows, const JetLayer *layer,
                             const JetLayer *below, float *gradient) {
    float *weight_gradient = gradient + dense->weight;
    parameters->kernels->product(&(Product){layer->width, below->width, rows, .a = layer->z, .a_row_stride = 1,
                                            .a_depth_stride = layer->stride, .b = below->y, .b_stride = below->stride,
                                            .c = weight_gradient, .c_stride = below->width,
                                            .addends = {{weight_gradient}}});
    multiply(parameters->kernels, rows, layer->z, layer->stride, parameters->values + dense->weight, layer->width,
             below->width, below->y, below->stride);
}

void perceptron_backward(const Perceptron *network, const JetBatch *batch, const PerceptronTape *tape,
                         float *gradient) {
    int depth = network->shape.depth;
    const Dense *top = &network->layers[depth];
    for (int i = depth - 1; i >= 0; i--) {
        const Dense *dense = &network->layers[i];
        JetGradients gradients = {gradient + dense->bias, gradient + dense->weight, gradient + top->weight,
                                  gradient + top->bias};
        network->jet->backward(batch, &tape->layers[i], i == depth - 1 ? &tape->output : NULL, &gradients);
        if (i > 0)
            backward_product(&network->parameters, dense, jet_batch_rows(batch), &tape->layers[i], &tape->layers[i - 1],
                             gradient);
    }
}

static void evaluate(const void *model, const double *times, size_t count, double *values) {
    const Perceptron *network = model;
    float batch_times[PERCEPTRON_JETS];
    for (size_t first = 0; first < count; first += PERCEPTRON_JETS) {
        JetBatch batch = {.jets = (int)MIN(count - first, PERCEPTRON_JETS), .times = batch_times};
        for (int point = 0; point < batch.jets; point++)
            batch_times[point] = (float)times[first + point];
        perceptron_forward(network, &batch, &network->tape);
        // With no plain points, the outputs are [states][orders][jets].
        for (int point = 0; point < batch.jets; point++)
            for (int row = 0; row < network->shape.states * JET_ORDERS; row++)
                *values++ = network->tape.output.values[row * batch.jets + point];
    }
}

PinnCurve perceptron_curve(const Perceptron *network) {
    return (PinnCurve){network, evaluate};
}
