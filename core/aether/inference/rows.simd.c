// BLAS has the Gram product too, but its serial build is not promised to be safe on several threads at once.
#include "core/aether/inference/rows.h"
#include "core/aether/terms/doubles.h"

enum { TILE_VECTORS = 3, TILE_ROWS = LANES == 16 ? 8 : 4 };

VEC_INLINE void mix_of(const RowMix *mix, int inputs, size_t width) {
    for (size_t at = 0; at < width; at += DOUBLES) {
        Doubles in[MAX_STATE + AXES];
        VEC_UNROLL
        for (int c = 0; c < inputs; c++)
            in[c] = doubles_load(mix->in[c] + at);
        for (int r = 0; r < mix->outputs; r++) {
            Doubles sum = mix->coefficients[r][0] * in[0];
            VEC_UNROLL
            for (int c = 1; c < inputs; c++)
                sum += mix->coefficients[r][c] * in[c];
            *(Doubles *)(mix->out[r] + at) = sum;
        }
    }
}

static void mix(const RowMix *mix, size_t width) {
    VEC_UNROLL
    for (int inputs = 1; inputs <= MAX_STATE + AXES; inputs++)
        if (mix->inputs == inputs)
            mix_of(mix, inputs, width);
}

VEC_INLINE void gram_tile(const double *rows, size_t count, size_t width, size_t i, size_t j, double *gram) {
    Doubles sums[TILE_ROWS][TILE_VECTORS] = {0};
    for (const double *row = rows; row < rows + count * width; row += width) {
        const Doubles *across = (const Doubles *)(row + j);
        VEC_UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            VEC_UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[r][v] += row[i + r] * across[v];
        }
    }
    VEC_UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        VEC_UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            ((Doubles *)(gram + (i + r) * width + j))[v] += sums[r][v];
    }
}

static void gram(const double *rows, size_t count, size_t width, double *gram) {
    for (size_t i = 0; i < width; i += TILE_ROWS)
        for (size_t j = i - i % (TILE_VECTORS * DOUBLES); j < width; j += TILE_VECTORS * DOUBLES)
            gram_tile(rows, count, width, i, j, gram);
}

const RowKernels ISA_NAME(row_kernels) = {.mix = mix, .gram = gram};
