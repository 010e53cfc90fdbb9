// The elementwise half of a perceptron that carries a value and its first two time derivatives (a jet) together.
//
// A batch has `plain` points, which need only their value, followed by `jets` points. Its arrays have a row for each
// point's value, then one for each jet's first derivative, then one for each jet's second, so that one matrix product
// takes them all through a layer.
#pragma once

#include "core/kernels/kernels.h"

enum {
    JET_ALIGNMENT = 16, // floats in the widest vector
    JET_ORDERS = 3,     // x, x' and x''
    JET_MAX_STATES = 12,
};

typedef struct {
    int plain, jets;
    const float *times; // [plain + jets]
} JetBatch;

static inline int jet_batch_rows(const JetBatch *batch) {
    return batch->plain + 3 * batch->jets;
}

// Only a point from `plain` on has an order above 0.
static inline int jet_batch_row(const JetBatch *batch, int point, int order) {
    return point + order * batch->jets;
}

// A hidden layer. Its rows and vectors are padded with zeros to a multiple of JET_ALIGNMENT, as is the number of rows
// that it has room for.
typedef struct {
    Activation activation; // tanh or sin
    int width;
    size_t stride;
    const float *bias;
    const float *time_weight; // in the first layer, which then needs no product; otherwise NULL
    float *z, *y;             // [rows][stride], before the bias and after the activation
} JetLayer;

// The linear layer on top of the last hidden one.
typedef struct {
    int states;
    const float *weight, *bias; // [states][width], [states]
    float *values, *seeds;      // [states][rows]: the outputs, and the loss's gradient by them
} JetOutput;

// Where a backward pass adds. `time_weight` serves the first layer, and the last two the last.
typedef struct {
    float *bias, *time_weight, *output_weight, *output_bias;
} JetGradients;

typedef struct {
    // Fills y from z.
    void (*forward)(const JetBatch *batch, const JetLayer *layer);
    void (*output)(const JetBatch *batch, const JetLayer *last, const JetOutput *output);
    // Replaces z by its gradient. That of y comes from `output` in the last layer; in the others, where `output` is
    // NULL, it must have replaced y.
    void (*backward)(const JetBatch *batch, const JetLayer *layer, const JetOutput *output,
                     const JetGradients *gradients);

    // Between the network's float32 and the equations' float64.
    void (*widen)(int count, const float *in, double *out);
    double (*dot)(int count, const double *x, const double *y);
    // sums += factor × x × y
    void (*add_products)(int count, double factor, const double *x, const double *y, float *sums);
} JetKernels;

ISA_DECLARE(JetKernels, jet_kernels);
