// Dense layers and perceptrons. Arrays are row-major and contiguous. Backward passes add to `gradient`, an array
// parallel to the weights. Layers hold only offsets, so they are free to copy and to share between threads.
#pragma once

#include "core/nn/parameters.h"

typedef enum {
    DENSE_ZERO = 1, // starts at zero, not uniform in ±1/√inputs
    DENSE_MUON = 2, // see Parameter.muon
} DenseFlag;

typedef struct {
    int inputs, outputs;
    int stride;                      // between rows of the weight; more than `inputs` in a slice
    bool biased;                     // false in some slices
    bool rough;                      // see Product.rough
    size_t weight, transposed, bias; // offsets
} Dense;

// Declares NAME.weight [outputs][inputs] and NAME.bias [outputs]. `flags` are DenseFlags.
Dense dense_declare(Parameters *parameters, int inputs, int outputs, int flags, const char *name_format, ...)
    __attribute__((format(printf, 5, 6)));

// The part of a layer that reads `inputs` of its inputs from `first` on, with or without the bias.
Dense dense_slice(const Dense *layer, int first, int inputs, bool biased);

// y [rows][outputs] = activation(x [rows][inputs] · Wᵀ + b). `slope`, like y, may be NULL.
void dense_forward(const Parameters *parameters, const Dense *layer, int rows, const float *x, Activation activation,
                   float *y, float *slope);

// From dy, the gradient before the activation, adds the gradients of the weight and bias.
void dense_backward_weights(const Parameters *parameters, const Dense *layer, int rows, const float *x, const float *dy,
                            float *gradient);

// dx [rows][inputs] = (dy · W) × gate. The gate is the slope of the layer that made x; it may be NULL, or dx itself.
void dense_backward_input(const Parameters *parameters, const Dense *layer, int rows, const float *dy,
                          const float *gate, float *dx);

// The products behind dense_forward and dense_backward_input, to add to before running them.
Product dense_forward_product(const Parameters *parameters, const Dense *layer, int rows, const float *x, float *y);
Product dense_input_product(const Parameters *parameters, const Dense *layer, int rows, const float *dy, float *dx);

enum { MLP_MAX_LAYERS = 8 };

// An activation follows each layer but the last.
typedef struct {
    int count;
    Activation activation;
    Dense layers[MLP_MAX_LAYERS];
} Mlp;

// What one forward pass keeps for its backward pass: [rows][outputs] after each activation.
typedef struct {
    float *values[MLP_MAX_LAYERS - 1], *slopes[MLP_MAX_LAYERS - 1];
} MlpTape;

// `count` SiLU layers through widths[0..count], named NAME.0, NAME.2, … as in a PyTorch Sequential. DENSE_ZERO
// applies to the last layer alone. Fill in an Mlp by hand for other names.
Mlp mlp_declare(Parameters *parameters, int count, const int *widths, int flags, const char *name_format, ...)
    __attribute__((format(printf, 5, 6)));

// For up to `rows` rows. The arena may be measuring.
MlpTape mlp_tape(const Mlp *mlp, size_t rows, Arena *arena);

void mlp_forward(const Parameters *parameters, const Mlp *mlp, int rows, const float *x, const MlpTape *tape, float *y);

// Uses the tape up. Sets dx unless it is NULL.
void mlp_backward(const Parameters *parameters, const Mlp *mlp, int rows, const float *x, const MlpTape *tape,
                  const float *dy, float *dx, float *gradient);
