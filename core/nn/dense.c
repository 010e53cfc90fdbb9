#include "core/nn/dense.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

Dense dense_declare(Parameters *parameters, int inputs, int outputs, int flags, const char *name_format, ...) {
    char name[PARAMETER_NAME_SIZE];
    va_list arguments;
    va_start(arguments, name_format);
    text_vformat(name, sizeof name, name_format, arguments);
    va_end(arguments);

    float bound = flags & DENSE_ZERO ? 0 : 1 / sqrtf((float)inputs);
    Parameter weight = {
        .rows = outputs, .columns = inputs, .bound = bound, .transposed = true, .muon = flags & DENSE_MUON};
    Dense layer = {.inputs = inputs, .outputs = outputs, .stride = inputs, .biased = true};
    layer.weight = layer.transposed = parameters_declare(parameters, weight, "%s.weight", name);
    layer.bias = parameters_declare(parameters, (Parameter){.rows = outputs, .bound = bound}, "%s.bias", name);
    return layer;
}

Dense dense_slice(const Dense *layer, int first, int inputs, bool biased) {
    Dense slice = *layer;
    slice.inputs = inputs;
    slice.biased = layer->biased && biased;
    slice.weight += first;
    slice.transposed += (size_t)first * layer->outputs;
    return slice;
}

Product dense_forward_product(const Parameters *parameters, const Dense *layer, int rows, const float *x, float *y) {
    Product product = product_of(rows, layer->outputs, layer->inputs, x, parameters->transposed + layer->transposed, y);
    product.bias = layer->biased ? parameters->values + layer->bias : NULL;
    product.rough = layer->rough;
    return product;
}

Product dense_input_product(const Parameters *parameters, const Dense *layer, int rows, const float *dy, float *dx) {
    Product product = product_of(rows, layer->inputs, layer->outputs, dy, parameters->values + layer->weight, dx);
    product.b_stride = layer->stride;
    product.rough = layer->rough;
    return product;
}

void dense_forward(const Parameters *parameters, const Dense *layer, int rows, const float *x, Activation activation,
                   float *y, float *slope) {
    Product product = dense_forward_product(parameters, layer, rows, x, y);
    product.activation = activation;
    product.slope = slope;
    parameters->kernels->product(&product);
}

void dense_backward_weights(const Parameters *parameters, const Dense *layer, int rows, const float *x, const float *dy,
                            float *gradient) {
    const int blocks = MAX(1, (int)divide_up(rows, parameters->kernels->transposed_depth));
    const int block = (int)divide_up(rows, blocks);
    Product product = product_of(layer->outputs, layer->inputs, 0, dy, x, gradient + layer->weight);
    product.rough = layer->rough;
    product.a_row_stride = 1;
    product.a_depth_stride = layer->outputs;
    product.c_stride = layer->stride;
    product.addends[0].rows = product.c;
    for (int row = 0; row < rows; row += block) {
        product.depth = MIN(block, rows - row);
        product.a = dy + (size_t)row * layer->outputs;
        product.b = x + (size_t)row * layer->inputs;
        parameters->kernels->product(&product);
        if (layer->biased)
            parameters->kernels->add_rows(product.depth, layer->outputs, product.a, gradient + layer->bias);
    }
}

void dense_backward_input(const Parameters *parameters, const Dense *layer, int rows, const float *dy,
                          const float *gate, float *dx) {
    Product product = dense_input_product(parameters, layer, rows, dy, dx);
    product.gate = gate;
    parameters->kernels->product(&product);
}

Mlp mlp_declare(Parameters *parameters, int count, const int *widths, int flags, const char *name_format, ...) {
    char name[PARAMETER_NAME_SIZE];
    va_list arguments;
    va_start(arguments, name_format);
    text_vformat(name, sizeof name, name_format, arguments);
    va_end(arguments);

    Mlp mlp = {.count = count, .activation = ACTIVATION_SILU};
    for (int i = 0; i < count; i++)
        mlp.layers[i] = dense_declare(parameters, widths[i], widths[i + 1],
                                      i == count - 1 ? flags : flags & ~DENSE_ZERO, "%s.%d", name, 2 * i);
    return mlp;
}

MlpTape mlp_tape(const Mlp *mlp, size_t rows, Arena *arena) {
    MlpTape tape = {0};
    for (int i = 0; i < mlp->count - 1; i++) {
        tape.values[i] = ARENA_NEW(arena, float, rows * mlp->layers[i].outputs);
        tape.slopes[i] = ARENA_NEW(arena, float, rows * mlp->layers[i].outputs);
    }
    return tape;
}

void mlp_forward(const Parameters *parameters, const Mlp *mlp, int rows, const float *x, const MlpTape *tape,
                 float *y) {
    for (int i = 0; i < mlp->count - 1; i++) {
        dense_forward(parameters, &mlp->layers[i], rows, x, mlp->activation, tape->values[i], tape->slopes[i]);
        x = tape->values[i];
    }
    dense_forward(parameters, &mlp->layers[mlp->count - 1], rows, x, ACTIVATION_NONE, y, NULL);
}

void mlp_backward(const Parameters *parameters, const Mlp *mlp, int rows, const float *x, const MlpTape *tape,
                  const float *dy, float *dx, float *gradient) {
    // Each slope is overwritten by the gradient that it gates.
    for (int i = mlp->count - 1; i > 0; i--) {
        float *slope = tape->slopes[i - 1];
        dense_backward_weights(parameters, &mlp->layers[i], rows, tape->values[i - 1], dy, gradient);
        dense_backward_input(parameters, &mlp->layers[i], rows, dy, slope, slope);
        dy = slope;
    }
    dense_backward_weights(parameters, &mlp->layers[0], rows, x, dy, gradient);
    if (dx)
        dense_backward_input(parameters, &mlp->layers[0], rows, dy, NULL, dx);
}
