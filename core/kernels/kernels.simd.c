// The table of kernels, and all of them but the matrix product.
#include "core/base/numbers.h"
#include "core/kernels/product.h"
#include "core/kernels/vector_math.h"

VEC_INLINE void transpose_block(int rows, int columns, const float *in, size_t in_stride, float *out,
                                size_t out_stride) {
    Vec block[LANES];
    VEC_UNROLL
    for (int r = 0; r < LANES; r++)
        block[r] = r < rows ? vec_load_part(in + r * in_stride, columns) : vec_splat(0);
    vec_transpose(block);
    VEC_UNROLL
    for (int c = 0; c < LANES; c++)
        if (c < columns)
            vec_store_part(out + c * out_stride, block[c], rows);
}

static void transpose(int rows, int columns, const float *in, float *out) {
    for (int r = 0; r < rows; r += LANES) {
        for (int c = 0; c < columns; c += LANES) {
            const float *from = in + (size_t)r * columns + c;
            float *to = out + (size_t)c * rows + r;
            if (r + LANES <= rows && c + LANES <= columns)
                transpose_block(LANES, LANES, from, columns, to, rows);
            else
                transpose_block(MIN(LANES, rows - r), MIN(LANES, columns - c), from, columns, to, rows);
        }
    }
}

VEC_INLINE Vec column_sums(int rows, size_t columns, const float *x, int lanes) {
    enum { CHAINS = 4 };
    Vec chains[CHAINS] = {0};
    for (; rows >= CHAINS; rows -= CHAINS, x += CHAINS * columns)
        for (int i = 0; i < CHAINS; i++)
            chains[i] += vec_load_part(x + i * columns, lanes);
    for (; rows > 0; rows--, x += columns)
        chains[0] += vec_load_part(x, lanes);
    return (chains[0] + chains[1]) + (chains[2] + chains[3]);
}

VEC_INLINE void sum_rows_at(int rows, int columns, const float *x, float weight, const float *base, float *sums,
                            size_t at, int lanes) {
    Vec sum = weight * column_sums(rows, columns, x + at, lanes);
    vec_store_part(sums + at, base ? vec_load_part(base + at, lanes) + sum : sum, lanes);
}

static void add_rows(int rows, int columns, const float *x, float *sums) {
    VEC_EACH(columns, sum_rows_at, rows, columns, x, 1, sums, sums);
}

static void sum_segments(int segments, const int *first, int columns, const float *x, const float *weights,
                         const float *base, float *sums) {
    for (size_t s = 0; s < (size_t)segments; s++)
        VEC_EACH(columns, sum_rows_at, first[s + 1] - first[s], columns, x + (size_t)first[s] * columns,
                 weights ? weights[s] : 1, base ? base + s * columns : NULL, sums + s * columns);
}

VEC_INLINE void add_at(const float *x, float *sums, size_t at, int lanes) {
    vec_store_part(sums + at, vec_load_part(sums + at, lanes) + vec_load_part(x + at, lanes), lanes);
}

static void scatter_rows(int rows, const int *index, int columns, const float *x, float *sums) {
    for (size_t r = 0; r < (size_t)rows; r++)
        VEC_EACH(columns, add_at, x + r * columns, sums + (size_t)index[r] * columns);
}

VEC_INLINE void activate_at(Activation activation, const float *x, float *y, float *slopes, size_t at, int lanes) {
    Vec slope;
    vec_store_part(y + at, vec_activate(activation, vec_load_part(x + at, lanes), &slope), lanes);
    if (slopes)
        vec_store_part(slopes + at, slope, lanes);
}

static void activate(Activation activation, size_t count, const float *x, float *y, float *slope) {
    if (activation == ACTIVATION_SILU) // the busiest gets a loop of its own
        VEC_EACH(count, activate_at, ACTIVATION_SILU, x, y, slope);
    else
        VEC_EACH(count, activate_at, activation, x, y, slope);
}

VEC_INLINE void exp_at(const float *x, float *y, size_t at, int lanes) {
    vec_store_part(y + at, vec_exp(vec_load_part(x + at, lanes)), lanes);
}

static void exponentials(size_t count, const float *x, float *y) {
    VEC_EACH(count, exp_at, x, y);
}

VEC_INLINE void combine_at(float x_factor, const float *x, float y_factor, const float *y, float *out, size_t at,
                           int lanes) {
    vec_store_part(out + at, x_factor * vec_load_part(x + at, lanes) + y_factor * vec_load_part(y + at, lanes), lanes);
}

static void combine(size_t count, float x_factor, const float *x, float y_factor, const float *y, float *out) {
    VEC_EACH(count, combine_at, x_factor, x, y_factor, y, out);
}

VEC_INLINE void dot_at(const float *x, const float *y, Vec *sum, size_t at, int lanes) {
    *sum += vec_load_part(x + at, lanes) * vec_load_part(y + at, lanes);
}

static float dot(size_t count, const float *x, const float *y) {
    Vec sum = {0};
    VEC_EACH(count, dot_at, x, y, &sum);
    return vec_sum(sum);
}

VEC_INLINE void matern_at(int dims, const float *point, const float *columns, size_t stride, float *out, size_t at,
                          int lanes) {
    Vec square = {0};
    for (int axis = 0; axis < dims; axis++) {
        const Vec offset = vec_load_part(columns + axis * stride + at, lanes) - point[axis];
        square += offset * offset;
    }
    const Vec distance = vec_sqrt(square);
    vec_store_part(out + at, (1 + distance) * vec_exp(-distance), lanes);
}

static void matern(size_t count, int dims, const float *point, const float *columns, size_t stride, float *out) {
    VEC_EACH(count, matern_at, dims, point, columns, stride, out);
}

VEC_INLINE void adamw_at(AdamStep step, const float *gradient, float *m, float *v, float *weights, size_t at,
                         int lanes) {
    Vec g = step.gradient_scale * vec_load_part(gradient + at, lanes);
    Vec first = step.beta1 * vec_load_part(m + at, lanes) + (1 - step.beta1) * g;
    Vec second = step.beta2 * vec_load_part(v + at, lanes) + (1 - step.beta2) * g * g;
    Vec change = step.rate * first / (vec_sqrt(second) + step.epsilon);
    vec_store_part(m + at, first, lanes);
    vec_store_part(v + at, second, lanes);
    vec_store_part(weights + at, step.keep * vec_load_part(weights + at, lanes) - change, lanes);
}

static void adamw(const AdamStep *step, size_t count, const float *gradient, float *m, float *v, float *weights) {
    const AdamStep constants = *step;
    VEC_EACH(count, adamw_at, constants, gradient, m, v, weights);
}

// Narrow tiles do so little with each line that their rows must stay in a first-level cache of 32 KB.
enum { TRANSPOSED_DEPTH = LANES == 16 ? 192 : 64 };

#define TABLE(isa, name, product)                                                                                      \
    {                                                                                                                  \
        isa, name, TRANSPOSED_DEPTH, product, transpose, add_rows, sum_segments, scatter_rows, activate, exponentials, \
            combine, dot, matern, adamw                                                                                \
    }

#if defined(__AVX512F__)
const Kernels kernels_bfloat16 = TABLE(ISA_AVX512, "avx512bf16", product_run_bfloat16);
const Kernels ISA_NAME(kernels) = TABLE(ISA_AVX512, "avx512", ISA_NAME(product_run));
#elif defined(__AVX2__)
const Kernels ISA_NAME(kernels) = TABLE(ISA_AVX2, "avx2", ISA_NAME(product_run));
#else
const Kernels ISA_NAME(kernels) = TABLE(ISA_BASELINE, "baseline", ISA_NAME(product_run));
#endif
