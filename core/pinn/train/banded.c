#include "core/pinn/train/banded.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

void absorb_rows(double *triangle, int width, double *rows, int count, int stride, double *work) {
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, count, width, 0, QR_PANEL, triangle, width, rows, stride, work, QR_PANEL,
                        work + QR_PANEL * width);
}

void banded_init(Banded *banded, size_t windows, int block, int dense, int capacity, Arena *arena) {
    int width = 2 * block + dense + 1;
    *banded = (Banded){block, dense, width, capacity, windows};
    banded->rows = ARENA_NEW(arena, double, width *capacity);
    banded->triangle = ARENA_NEW(arena, double, width *width);
    banded->factor = ARENA_NEW(arena, double, windows *width *block);
    banded->work = ARENA_NEW(arena, double, banded_work_size(width) + width * width);
}

void banded_begin(Banded *banded) {
    banded->finished = 0;
    memset(banded->triangle, 0, banded->width * banded->width * sizeof(double));
}

void banded_ridge(Banded *banded, int first_column, int count, double ridge) {
    for (int column = first_column; column < first_column + count; column++)
        banded->triangle[column * banded->width + column] = ridge;
}

void banded_clear_rows(Banded *banded, int count) {
    LAPACKE_dlaset_work(LAPACK_COL_MAJOR, 'A', count, banded->width, 0, 0, banded->rows, banded->capacity);
}

void banded_absorb(Banded *banded, int count) {
    absorb_rows(banded->triangle, banded->width, banded->rows, count, banded->capacity, banded->work);
}

void banded_advance(Banded *banded) {
    int block = banded->block, width = banded->width;
    size_t bytes = block * sizeof(double);
    double *factor = banded->factor + banded->finished++ * width * block;
    for (int column = 0; column < width; column++)
        memcpy(factor + column * block, banded->triangle + column * width, bytes);
    for (int column = block; column < width; column++) { // the right window becomes the left one
        double *from = banded->triangle + column * width;
        memcpy(column < 2 * block ? from - block * width : from, from + block, bytes);
        if (column < 2 * block)
            memset(from, 0, bytes);
        memset(from + block, 0, bytes);
    }
}

const double *banded_corner(const Banded *banded) {
    return banded->triangle + 2 * banded->block * (banded->width + 1);
}

void banded_solve(const Banded *banded, const double *dense, double *weights) {
    int block = banded->block;
    for (size_t window = banded->windows; window-- > 0;) {
        const double *factor = banded->factor + window * banded->width * block;
        double *x = weights + window * block;
        memcpy(x, factor + (banded->width - 1) * block, block * sizeof *x);
        if (window + 1 < banded->windows)
            cblas_dgemv(CblasColMajor, CblasNoTrans, block, block, -1, factor + block * block, block, x + block, 1, 1,
                        x, 1);
        cblas_dgemv(CblasColMajor, CblasNoTrans, block, banded->dense, -1, factor + 2 * block * block, block, dense, 1,
                    1, x, 1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, block, factor, block, x, 1);
    }
}

// Reduces the root's left and dense columns to a triangle, which becomes its right and dense columns' last rows.
static void shift_root(Banded *banded, double *root) {
    int block = banded->block, size = banded->width - 1, later = size - block;
    double *triangle = banded->work + banded_work_size(banded->width);
    memcpy(root + block * size, root, block * size * sizeof *root);
    memset(triangle, 0, later * later * sizeof *triangle);
    absorb_rows(triangle, later, root + block * size, size, size, banded->work);
    memset(root, 0, size * size * sizeof *root);
    LAPACKE_dlacpy_work(LAPACK_COL_MAJOR, 'U', later, later, triangle, later, root + block * (size + 1), size);
}

// The window's weights are R⁻¹ (fresh noise - S y), where y are the later variables.
void banded_step_covariance(Banded *banded, size_t window, double *root) {
    int block = banded->block, size = banded->width - 1, later = size - block;
    const double *factor = banded->factor + window * banded->width * block;
    shift_root(banded, root);
    for (int i = 0; i < block; i++)
        root[i * (size + 1)] = 1;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, later, block, later, -1, root + block * (size + 1), size,
                factor + block * block, block, 0, root + block, size);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasTrans, CblasNonUnit, size, block, 1, factor, block, root,
                size);
}
