// Least squares by QR for rows that touch two neighbouring windows and a few dense columns, in time linear in the
// windows. Feed the cells in order: fill `rows`, absorb them, advance.
#pragma once

#include "core/base/arena.h"

// Matrices are column-major. Their columns: the left window, the right window, the dense ones, the right-hand side.
typedef struct {
    int block, dense, width; // width = 2 * block + dense + 1
    int capacity;            // the rows in `rows`
    size_t windows, finished;
    double *rows;     // [width][capacity]
    double *triangle; // [width][width], what the rows so far say of the current cell
    double *factor;   // [windows][width][block], each window's rows of R
    double *work;
} Banded;

// Allocates in `arena`; the caller checks it.
void banded_init(Banded *banded, size_t windows, int block, int dense, int capacity, Arena *arena);
void banded_begin(Banded *banded);

// Adds `ridge` times the identity on `count` weights of a window that no row has touched yet.
void banded_ridge(Banded *banded, int first_column, int count, double ridge);

// Zeroes the first `count` rows.
void banded_clear_rows(Banded *banded, int count);
void banded_absorb(Banded *banded, int count);

// Finishes the left window. Call once for each window.
void banded_advance(Banded *banded);

// After the last window: R's corner for the dense columns and the right-hand side, with columns `width` apart.
const double *banded_corner(const Banded *banded);

// Solves for all windows' weights, [windows][block], given the dense part of the solution.
void banded_solve(const Banded *banded, const double *dense, double *weights);

// Steps the solution's covariance back by a window, from the last. It is kept as root' root, because its own entries
// span too many decades. root: [width - 1][width - 1]; on entry its left and dense columns describe window + 1 (the
// left ones zero for the last window), and on return all describe this window's cell.
void banded_step_covariance(Banded *banded, size_t window, double *root);

// Folds `count` rows into an upper triangle, [width][width]. work: [banded_work_size(width)].
void absorb_rows(double *triangle, int width, double *rows, int count, int stride, double *work);

enum { QR_PANEL = 8 };
#define banded_work_size(width) (2 * QR_PANEL * (width))
