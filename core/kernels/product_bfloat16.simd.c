// Rough products: both factors are rounded to bfloat16 and packed in pairs along the depth, a block at a time, for an
// instruction that does two multiplications in each lane. Sums stay float32.
#include "core/kernels/product.h"

#ifdef __AVX512F__
#include <math.h>

#include "core/base/numbers.h"
#include "core/kernels/vector.h"

enum {
    MIN_DEPTH = 8,    // below this, packing costs more than it saves
    MAX_DEPTH = 1024, // beyond this, a block would not fit the stack space below
    BLOCK_ROWS = 48,
    PANEL_COLUMNS = 4 * LANES,
    A_WORDS = 2 * BLOCK_ROWS * MAX_DEPTH / 2,
    B_WORDS = PANEL_COLUMNS * MAX_DEPTH / 2,
};

// The numbers of `low`, then those of `high`.
VEC_INLINE Vec to_bfloat16(Vec low, Vec high) {
    Vec rounded;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(rounded) : "v"(low), "v"(high));
    return rounded;
}

VEC_INLINE void pair_rows_at(const float *even, const float *odd, float *packed, size_t at, int lanes) {
    const VecBits alternate = 0x10001 * (VecBits){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + (LANES << 16);
    Vec halves = to_bfloat16(vec_load_part(even + at, lanes), odd ? vec_load_part(odd + at, lanes) : vec_splat(0));
    vec_store(packed + at, (Vec)_mm512_permutexvar_epi16((__m512i)alternate, (__m512i)halves));
}

VEC_INLINE size_t pair_rows_of_width(int depth, int width, const float *x, size_t stride, float *packed) {
    const size_t packed_stride = round_up(width, LANES);
    for (; depth >= 2; depth -= 2, x += 2 * stride, packed += packed_stride)
        VEC_EACH(width, pair_rows_at, x, x + stride, packed);
    if (depth > 0)
        VEC_EACH(width, pair_rows_at, x, NULL, packed);
    return packed_stride;
}

// Packs x [depth][width] into [depth / 2][the returned stride]. Short rows are worth unrolling.
static size_t pair_rows(int depth, int width, const float *x, size_t stride, float *packed) {
    if (width == 2 * LANES)
        return pair_rows_of_width(depth, 2 * LANES, x, stride, packed);
    if (width == 4 * LANES)
        return pair_rows_of_width(depth, 4 * LANES, x, stride, packed);
    return pair_rows_of_width(depth, width, x, stride, packed);
}

// Packs x [rows][depth] into [rows][the returned stride].
static size_t pair_columns(int rows, int depth, const float *x, size_t stride, float *packed) {
    const int whole = depth / (2 * LANES) * (2 * LANES), rest = depth - whole;
    const int together = rest == 0 && stride == (size_t)depth ? rows : 1;
    for (int r = 0; r < rows; r += together, x += stride) {
#pragma GCC unroll 4
        for (int k = 0; k < together * whole; k += 2 * LANES, packed += LANES)
            vec_store(packed, to_bfloat16(vec_load(x + k), vec_load(x + k + LANES)));
        if (rest > 0) {
            Vec high = rest > LANES ? vec_load_part(x + whole + LANES, rest - LANES) : vec_splat(0);
            vec_store(packed, to_bfloat16(vec_load_part(x + whole, MIN(rest, LANES)), high));
            packed += LANES;
        }
    }
    return round_up(depth, 2 * LANES) / 2;
}

// Moves everything that is laid out like c.
static Product block_from(const Product *whole, int row, int column) {
    const size_t corner = row * whole->c_stride + column;
    Product block = *whole;
    block.c += corner;
    for (size_t i = 0; whole->ahead[0] && i < COUNT_OF(block.ahead); i++)
        block.ahead[i] += corner;
    block.bias = block.bias ? block.bias + column : NULL;
    block.gate = block.gate ? block.gate + corner : NULL;
    block.slope = block.slope ? block.slope + corner : NULL;
    for (Addend *addend = block.addends; addend < block.addends + COUNT_OF(block.addends); addend++) {
        if (addend->rows && addend->index)
            *addend = (Addend){addend->rows + column, addend->index + row};
        else if (addend->rows)
            addend->rows += corner;
    }
    return block;
}

// SiLU to 1e-4 and its slope to 1e-3, within bfloat16's own rounding, from a cubic and an approximate reciprocal.
VEC_INLINE void rough_silu_at(float *values, float *slopes, size_t at, int lanes) {
    Vec x = vec_load_part(values + at, lanes), power = x * (float)-M_LOG2E;
    Vec f = _mm512_reduce_ps(power, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    Vec sigmoid = _mm512_rcp14_ps(1 + _mm512_scalef_ps(1 + f * (0.695117f + f * (0.227645f + f * 0.077067f)), power));
    Vec y = x * sigmoid;
    vec_store_part(values + at, y, lanes);
    vec_store_part(slopes + at, sigmoid + y * (1 - sigmoid), lanes);
}

static void run_block(Product *block) {
    const bool silu = block->activation == ACTIVATION_SILU && block->slope && block->c_stride == (size_t)block->columns;
    float *values = block->c, *slopes = block->slope;
    block->activation = silu ? ACTIVATION_NONE : block->activation;
    product_run_paired(block);
    if (silu)
        VEC_EACH((size_t)block->rows * block->columns, rough_silu_at, values, slopes);
}

static void run_columns(const Product *p, int column, int columns) {
    _Alignas(Vec) float packed_a[A_WORDS], packed_b[B_WORDS];
    const size_t b_stride = pair_rows(p->depth, columns, p->b + column, p->b_stride, packed_b);
    for (int row = 0, rows; row < p->rows; row += rows) {
        rows = p->rows - row < 2 * BLOCK_ROWS ? p->rows - row : BLOCK_ROWS;
        const float *a = p->a + row * p->a_row_stride;
        Product block = block_from(p, row, column);
        block.rows = rows;
        block.columns = columns;
        block.depth = (p->depth + 1) / 2;
        block.a = packed_a;
        block.b = packed_b;
        block.b_stride = b_stride;
        if (p->a_depth_stride == 1)
            block.a_row_stride = pair_columns(rows, p->depth, a, p->a_row_stride, packed_a);
        else
            block.a_depth_stride = pair_rows(p->depth, rows, a, p->a_depth_stride, packed_a);
        run_block(&block);
    }
}

void product_run_bfloat16(const Product *product) {
    if (!product->rough || product->depth < MIN_DEPTH || product->depth > MAX_DEPTH ||
        (product->a_row_stride != 1 && product->a_depth_stride != 1)) {
        ISA_NAME(product_run)(product);
        return;
    }
    const int columns = MAX_DEPTH / (int)round_up(product->depth, 2) * PANEL_COLUMNS;
    for (int column = 0; column < product->columns; column += columns)
        run_columns(product, column, MIN(columns, product->columns - column));
}
#endif
