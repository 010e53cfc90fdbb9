// The float32 arithmetic under every network: one table of functions for each instruction set.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

typedef enum { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

typedef enum { ACTIVATION_NONE, ACTIVATION_SILU, ACTIVATION_TANH, ACTIVATION_SIN } Activation;

// Row r of a product gains row index[r] of `rows`, or row r itself when there is no index.
typedef struct {
    const float *rows;
    const int *index;
} Addend;

// c = activation((a · b + bias + addends) × gate), for any sizes and alignment. What is left NULL is left out.
// The addends, `gate` and `slope` have c's stride. `gate`, or an addend without an index, may be c itself.
typedef struct {
    int rows, columns, depth;
    Activation activation;
    const float *a; // [rows][depth]; swapping its strides transposes it
    size_t a_row_stride, a_depth_stride;
    const float *b; // [depth][columns]
    size_t b_stride;
    float *c; // [rows][columns]
    size_t c_stride;
    const float *bias; // [columns]
    Addend addends[2];
    const float *gate;
    float *slope;          // receives the activation's derivative, to be the gate of the backward pass
    bool rough;            // a and b may be rounded to bfloat16, by kernels that are faster that way
    const float *ahead[2]; // both or neither: arrays like c that the caller needs next, to fetch from memory meanwhile
} Product;

// The plain product of contiguous matrices. Naming every member spares a slow clearing of the whole struct.
static inline Product product_of(int rows, int columns, int depth, const float *a, const float *b, float *c) {
    // clang-format off
    return (Product){.rows = rows, .columns = columns, .depth = depth, .activation = ACTIVATION_NONE,
                     .a = a, .a_row_stride = (size_t)depth, .a_depth_stride = 1,
                     .b = b, .b_stride = (size_t)columns, .c = c, .c_stride = (size_t)columns,
                     .bias = NULL, .addends = {{NULL, NULL}, {NULL, NULL}}, .gate = NULL, .slope = NULL,
                     .rough = false, .ahead = {NULL, NULL}};
    // clang-format on
}

// With g = gradient_scale × gradient, and the moments m and v brought up to date by their betas:
// weight = keep × weight - rate × m / (sqrt(v) + epsilon). The caller folds the bias corrections in.
typedef struct {
    float beta1, beta2, epsilon, rate, keep, gradient_scale;
} AdamStep;

// Outputs of the elementwise functions may be their inputs.
typedef struct {
    Isa isa;
    const char *name;
    int transposed_depth; // the depth at which to cut a product whose `a` is transposed, as every tile reads all of it
    void (*product)(const Product *product);
    // out [columns][rows] = in [rows][columns]
    void (*transpose)(int rows, int columns, const float *in, float *out);
    // sums [columns] += each row of x [rows][columns]
    void (*add_rows)(int rows, int columns, const float *x, float *sums);
    // sums[s] = base[s] + weights[s] × Σ (rows first[s] up to first[s + 1] of x). Base and weights may be NULL.
    void (*sum_segments)(int segments, const int *first, int columns, const float *x, const float *weights,
                         const float *base, float *sums);
    // sums[index[r]] += row r of x [rows][columns]
    void (*scatter_rows)(int rows, const int *index, int columns, const float *x, float *sums);
    // y = activation(x), and slope = its derivative unless NULL. ACTIVATION_SIN thus gives sines and cosines.
    void (*activate)(Activation activation, size_t count, const float *x, float *y, float *slope);
    void (*exp)(size_t count, const float *x, float *y);
    // out = x_factor × x + y_factor × y
    void (*combine)(size_t count, float x_factor, const float *x, float y_factor, const float *y, float *out);
    float (*dot)(size_t count, const float *x, const float *y);
    // out [count] = (1 + r) exp(-r), Matérn's kernel of order 3/2, with r the distance from `point` [dims] to each
    // column of `columns`, whose rows are `stride` apart
    void (*matern)(size_t count, int dims, const float *point, const float *columns, size_t stride, float *out);
    void (*adamw)(const AdamStep *step, size_t count, const float *gradient, float *m, float *v, float *weights);
} Kernels;

// Wholly float32. NULL when this CPU or this build lacks the instruction set.
const Kernels *kernels_for(Isa isa);

// The best this CPU has, or the one that FIELDWORK_ISA names. NULL when that is unknown or beyond this CPU.
// Only "avx512bf16", the best of all, takes up the offer of a rough product.
const Kernels *kernels_select(Error *error);

// Makes the calling thread treat denormal numbers as zero; they cost some CPUs a hundred cycles each.
void kernels_flush_denormals(void);

// For modules with a *.simd.c of their own. It defines `const Table ISA_NAME(name) = {...}`, its header says
// `ISA_DECLARE(Table, name);`, and callers get the right copy from `ISA_PICK(name, kernels->isa)`.
#define ISA_PASTE(name, isa) name##_##isa
#define ISA_EXPAND(name, isa) ISA_PASTE(name, isa)
#define ISA_NAME(name) ISA_EXPAND(name, ISA)
#define ISA_DECLARE(Type, name) extern const Type name##_baseline, name##_avx2, name##_avx512
#ifdef __x86_64__
#define ISA_PICK(name, isa) ((isa) == ISA_AVX512 ? &name##_avx512 : (isa) == ISA_AVX2 ? &name##_avx2 : &name##_baseline)
#else
#define ISA_PICK(name, isa) ((void)(isa), &name##_baseline)
#endif

ISA_DECLARE(Kernels, kernels);
