// The classic PINN's network: a perceptron from time to the states, in float32 and with no hidden scaling.
#pragma once

#include "core/nn/dense.h"
#include "core/pinn/classic/jet.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/curve.h"

enum {
    PERCEPTRON_MAX_DEPTH = 16,
    PERCEPTRON_MAX_WIDTH = 1024,
    // The most points of each sort in a batch.
    PERCEPTRON_JETS = PROGRAM_BATCH,
    PERCEPTRON_PLAIN = 64,
};

typedef struct {
    Activation activation; // tanh or sin
    int depth, hidden[PERCEPTRON_MAX_DEPTH];
    int states;
} PerceptronShape;

// What a forward pass keeps for its backward pass. One thread at a time.
typedef struct {
    JetLayer layers[PERCEPTRON_MAX_DEPTH];
    JetOutput output;
} PerceptronTape;

typedef struct {
    PerceptronShape shape;
    Parameters parameters;                  // named 0.weight, 0.bias, 2.weight, … as in a PyTorch Sequential
    Dense layers[PERCEPTRON_MAX_DEPTH + 1]; // the hidden ones, then the output
    size_t unknowns;                        // offset of the unknowns, which are trained along with the weights
    const JetKernels *jet;
    PerceptronTape tape; // for the curve
} Perceptron;

// All weights are zero. The arena may be measuring.
void perceptron_create(Perceptron *network, const PerceptronShape *shape, int unknown_count, const Kernels *kernels,
                       Arena *arena);
PerceptronTape perceptron_tape(const Perceptron *network, Arena *arena);

// Leaves the outputs in tape->output.values.
void perceptron_forward(const Perceptron *network, const JetBatch *batch, const PerceptronTape *tape);

// From tape->output.seeds, adds the gradient of the weights. Uses the tape up.
void perceptron_backward(const Perceptron *network, const JetBatch *batch, const PerceptronTape *tape, float *gradient);

// Borrows the network.
PinnCurve perceptron_curve(const Perceptron *network);
