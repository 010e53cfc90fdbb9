#include "core/pinn/fit/linear.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    WIDE = 96, // from this many columns, sparse rows are rotated in; with as many rows, dense ones go in panels
    PANEL = 32,
    SPARSE = 16, // a row that needs a rotation for more than one column in this many is dense
};

void linear_init(Linear *linear, const PinnProblem *problem, const Block *blocks, int count, Arena *arena) {
    size_t unknowns = problem->unknown_count + 1, shared = problem->shared_count + 1, widest = 0;
    *linear = (Linear){.problem = problem,
                       .freedom = pinn_problem_freedom(problem),
                       .block_count = count,
                       .size = blocks[count - 1].offset + blocks[count - 1].free,
                       .blocks = arena_copy(arena, blocks, count, sizeof *blocks),
                       .own_rows = ARENA_NEW(arena, double, unknowns * problem->per_run_count * problem->run_count),
                       .shared = ARENA_NEW(arena, double, shared *shared)};
    for (int i = 0; i < count && linear->blocks; i++) {
        Block *block = &linear->blocks[i];
        size_t columns = block_columns(linear, block), next = block->linked ? linear->freedom : 0;
        block->triangle = ARENA_NEW(arena, double, columns *(columns + next) + block->free * (columns + next));
        block->link = block->triangle ? block->triangle + columns * columns : NULL;
        block->eliminated = block->link ? block->link + next * columns : NULL;
        widest = MAX(widest, columns + next);
    }
    linear->front = ARENA_NEW(arena, double, widest *widest);
    linear->carried = ARENA_NEW(arena, double, widest *widest);
    linear->rows = ARENA_NEW(arena, double, 2 * widest * widest);
}

static void transpose(double *square, int size) {
    for (int i = 0; i < size; i++)
        for (int j = i + 1; j < size; j++) {
            double above = square[i * size + j];
            square[i * size + j] = square[j * size + i];
            square[j * size + i] = above;
        }
}

// LAPACK's blocked reflections want the triangle by columns. False without memory.
static bool fold_wide(double *triangle, int columns, double *rows, int count, int stride) {
    double *scratch = malloc(sizeof(double) * 2 * PANEL * columns);
    if (!scratch)
        return false;
    transpose(triangle, columns);
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, count, columns, 0, PANEL, triangle, columns, rows, stride, scratch, PANEL,
                        scratch + PANEL * columns);
    transpose(triangle, columns);
    free(scratch);
    return true;
}

// Givens rotations, which pass over a row's zeros. Returns how many rows it took in, before it met a dense one.
static int fold_sparse(double *triangle, int columns, double *rows, int count, int stride) {
    double *row = malloc(sizeof(double) * columns);
    int taken = 0;
    for (; row && taken < count; taken++) {
        int j = 0;
        cblas_dcopy(columns, rows + taken, stride, row, 1);
        for (int rotations = 0; j < columns && rotations <= columns / SPARSE; j++) {
            if (row[j] == 0)
                continue;
            double *own = triangle + (size_t)j * (columns + 1), length = hypot(*own, row[j]);
            cblas_drot(columns - j, own, 1, row + j, 1, *own / length, row[j] / length);
            row[j] = 0;
            rotations++;
        }
        if (j < columns) {
            cblas_dcopy(columns, row, 1, rows + taken, stride);
            break;
        }
    }
    free(row);
    return taken;
}

void fold_rows(double *triangle, int columns, double *rows, int count, int stride) {
    int taken = columns >= WIDE ? fold_sparse(triangle, columns, rows, count, stride) : 0;
    rows += taken;
    count -= taken;
    if (count == 0 || (columns >= WIDE && count >= WIDE && fold_wide(triangle, columns, rows, count, stride)))
        return;
    for (int j = 0; j < columns; j++) {
        const double *below = rows + (size_t)j * stride;
        double *row = triangle + (size_t)j * columns, square = cblas_ddot(count, below, 1, below, 1);
        if (square == 0)
            continue;
        double norm = -copysign(sqrt(row[j] * row[j] + square), row[j]), head = row[j] - norm;
        row[j] = norm;
        for (int k = j + 1; k < columns; k++) {
            double *other = rows + (size_t)k * stride;
            double factor = (head * row[k] + cblas_ddot(count, below, 1, other, 1)) / norm / head;
            row[k] += factor * head;
            if (factor != 0)
                cblas_daxpy(count, factor, below, 1, other, 1);
        }
    }
}

// The parameter that a run's unknown column stands for.
static int linear_parameter(const PinnProblem *problem, int run, int column) {
    int own = problem->per_run_count;
    return column < own ? problem->shared_count + run * own + column : column - own;
}

// Rows on their way into a triangle whose columns are [node, next node, unknowns, residual].
typedef struct {
    Linear *linear;
    const double *fixed;
    int run, free, next, columns, count, stride;
} Front;

static double *new_row(Front *front) {
    double *row = front->linear->rows + front->count++;
    for (int column = 0; column < front->columns; column++)
        row[column * front->stride] = 0;
    return row;
}

// A fixed parameter's column moves into the residual.
static double *add_block_row(Front *front, const double *from) {
    const PinnProblem *problem = front->linear->problem;
    double *row = new_row(front), residual = from[front->free + problem->unknown_count];
    for (int i = 0; i < front->free; i++)
        row[i * front->stride] = from[i];
    for (int i = 0; i < problem->unknown_count; i++) {
        double step = front->fixed[linear_parameter(problem, front->run, i)], entry = from[front->free + i];
        if (isnan(step))
            row[(front->free + front->next + i) * front->stride] = entry;
        else
            residual += entry * step;
    }
    row[(front->columns - 1) * front->stride] = residual;
    return row;
}

static void flush(Front *front, double *triangle) {
    fold_rows(triangle, front->columns, front->linear->rows, front->count, front->stride);
    front->count = 0;
}

static void copy_corner(const double *triangle, int columns, int skipped, double *corner) {
    int size = columns - skipped;
    for (int row = 0; row < size; row++)
        memcpy(corner + row * size, triangle + (skipped + row) * columns + skipped, size * sizeof(double));
}

// `carried` comes in as what earlier blocks say of [node, unknowns, residual], and leaves as the same for the next.
static void eliminate_node(Linear *linear, const Block *block, const double *damping, const double *fixed) {
    int own = block_columns(linear, block), free = block->free, next = block->linked ? linear->freedom : 0;
    Front front = {.linear = linear, .fixed = fixed, .run = block->run, .free = free, .next = next};
    front.columns = own + next;
    front.stride = own + next + free;
    memset(linear->front, 0, sizeof(double) * front.columns * front.columns);
    for (int row = 0; row < own; row++) {
        double *to = linear->front + (row < free ? row : row + next) * front.columns;
        memcpy(to, linear->carried + row * own, free * sizeof *to);
        memcpy(to + free + next, linear->carried + row * own + free, (own - free) * sizeof *to);
    }
    for (int i = 0; i < next; i++)
        add_block_row(&front, block->link + i * own)[(free + i) * front.stride] = -linear->link_weights[i];
    for (int row = 0; row < own; row++)
        add_block_row(&front, block->triangle + row * own);
    for (int i = 0; i < free; i++)
        new_row(&front)[i * front.stride] = damping[block->offset + i];
    flush(&front, linear->front);
    memcpy(block->eliminated, linear->front, sizeof(double) * free * front.columns);
    copy_corner(linear->front, front.columns, free, linear->carried);
}

// Damps `count` parameters from `first` on, which lead the triangle's columns.
static void damp(Linear *linear, double *triangle, int columns, int first, int count, const double *damping,
                 const double *fixed) {
    Front front = {.linear = linear, .columns = columns, .stride = count};
    for (int i = 0; i < count; i++)
        new_row(&front)[i * count] = isnan(fixed[first + i]) ? damping[first + i] : 1;
    flush(&front, triangle);
}

static double *own_rows_of(const Linear *linear, int run) {
    return linear->own_rows + (size_t)run * linear->problem->per_run_count * (linear->problem->unknown_count + 1);
}

static void eliminate_run(Linear *linear, int run, const double *damping, const double *fixed) {
    const PinnProblem *problem = linear->problem;
    int own = problem->per_run_count, columns = problem->unknown_count + 1, shared = columns - own;
    damp(linear, linear->carried, columns, problem->shared_count + run * own, own, damping, fixed);
    memcpy(own_rows_of(linear, run), linear->carried, sizeof(double) * own * columns);
    if (run == 0) {
        copy_corner(linear->carried, columns, own, linear->shared);
        return;
    }
    for (int row = 0; row < shared; row++)
        for (int column = 0; column < shared; column++)
            linear->rows[column * shared + row] = linear->carried[(own + row) * columns + own + column];
    fold_rows(linear->shared, shared, linear->rows, shared, shared);
}

// Solves the first `count` rows of R v = 0, given the rest of v.
static void back_substitute(const double *rows, int count, int columns, double *vector) {
    for (int i = count - 1; i >= 0; i--) {
        const double *row = rows + i * columns;
        double sum = 0;
        for (int j = i + 1; j < columns; j++)
            sum += row[j] * vector[j];
        vector[i] = -sum / row[i];
    }
}

// [node, next node, unknowns, 1]
static void gather(const Linear *linear, const Block *block, int next, const double *step, double *vector) {
    memcpy(vector, step + block->offset, (block->free + next) * sizeof *vector);
    vector += block->free + next;
    for (int i = 0; i < linear->problem->unknown_count; i++)
        vector[i] = step[linear_parameter(linear->problem, block->run, i)];
    vector[linear->problem->unknown_count] = 1;
}

void linear_solve(Linear *linear, const double *damping, const double *fixed, double *step) {
    const PinnProblem *problem = linear->problem;
    int shared = problem->shared_count, own = problem->per_run_count;
    double *vector = linear->rows;
    for (int i = 0; i < linear->block_count; i++) {
        const Block *block = &linear->blocks[i];
        int columns = block_columns(linear, block);
        if (i == 0 || !block[-1].linked)
            memset(linear->carried, 0, sizeof(double) * columns * columns);
        eliminate_node(linear, block, damping, fixed);
        if (!block->linked)
            eliminate_run(linear, block->run, damping, fixed);
    }
    damp(linear, linear->shared, shared + 1, 0, shared, damping, fixed);
    vector[own + shared] = 1;
    back_substitute(linear->shared, shared, shared + 1, vector + own);
    memcpy(step, vector + own, shared * sizeof *step);
    for (int run = 0; run < problem->run_count && own > 0; run++) {
        back_substitute(own_rows_of(linear, run), own, own + shared + 1, vector);
        memcpy(step + shared + run * own, vector, own * sizeof *step);
    }
    for (const Block *block = linear->blocks + linear->block_count; block-- > linear->blocks;) {
        int next = block->linked ? linear->freedom : 0;
        gather(linear, block, next, step, vector);
        back_substitute(block->eliminated, block->free, block_columns(linear, block) + next, vector);
        memcpy(step + block->offset, vector, block->free * sizeof *step);
    }
    for (int i = 0; i < problem->parameter_count; i++)
        step[i] = isnan(fixed[i]) ? step[i] : fixed[i];
}

double linear_cost(const Linear *linear, const double *step) {
    double cost = 0, *vector = linear->rows;
    for (const Block *block = linear->blocks; block < linear->blocks + linear->block_count; block++) {
        int columns = block_columns(linear, block);
        gather(linear, block, 0, step, vector);
        for (int row = 0; row < columns + (block->linked ? linear->freedom : 0); row++) { // the link rows follow on
            double residual = cblas_ddot(columns, block->triangle + row * columns, 1, vector, 1);
            if (row >= columns)
                residual -= linear->link_weights[row - columns] * step[block[1].offset + row - columns];
            cost += residual * residual;
        }
    }
    return cost;
}

double linear_work(const Linear *linear) {
    double work = 0;
    for (const Block *block = linear->blocks; block < linear->blocks + linear->block_count; block++) {
        double columns = block_columns(linear, block) + (block->linked ? linear->freedom : 0);
        work += columns * columns * (30 + fmin(columns / 2, 30 + columns / 10));
    }
    return work;
}

// Rows [A B] tie `count` new variables to `known` ones of covariance C. With G = A⁻¹B, the covariance of all is
// [A⁻¹A⁻ᵀ + G C Gᵀ, -G C; ·, C]. `rows` has one more column, the residual. scratch: [count][count + known]
static void extend_covariance(const double *rows, int count, int known, const double *given, double *all,
                              double *scratch) {
    int size = count + known;
    for (int i = 0; i < known; i++)
        memcpy(all + (count + i) * size + count, given + i * known, known * sizeof *all);
    if (count == 0)
        return;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < size; j++)
            scratch[i * size + j] = j < count ? i == j : rows[i * (size + 1) + j];
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, count, size, 1, rows, size + 1,
                scratch, size);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, count, count, 1, scratch, size, scratch, size, 0, all,
                size);
    if (known == 0)
        return;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, known, known, -1, scratch + count, size, given, known,
                0, all + count, size);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, count, known, -1, all + count, size, scratch + count,
                size, 1, all, size);
    for (int i = 0; i < count; i++)
        for (int j = count; j < size; j++)
            all[j * size + i] = all[i * size + j];
}

// Copies a covariance over [node, next node, unknowns] without the next node.
static void drop_next(const double *all, int free, int next, int size, double *kept) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            kept[i * size + j] = all[(i < free ? i : i + next) * (size + next) + (j < free ? j : j + next)];
}

double **linear_covariance(const Linear *linear, const double *fixed, Arena *arena) {
    const PinnProblem *problem = linear->problem;
    size_t unknowns = problem->unknown_count, shared = problem->shared_count;
    double **covariances = ARENA_NEW(arena, double *, linear->block_count);
    double *of_shared = ARENA_NEW(arena, double, shared *shared),
           *of_run = ARENA_NEW(arena, double, unknowns *unknowns);
    if (arena->failed)
        return NULL;
    extend_covariance(linear->shared, (int)shared, 0, NULL, of_shared, linear->rows);
    for (int i = linear->block_count - 1; i >= 0; i--) {
        const Block *block = &linear->blocks[i];
        int size = block_columns(linear, block) - 1, next = block->linked ? linear->freedom : 0;
        if (!(covariances[i] = ARENA_NEW(arena, double, (size_t)size *size)))
            return NULL;
        if (!block->linked) {
            extend_covariance(own_rows_of(linear, block->run), problem->per_run_count, (int)shared, of_shared, of_run,
                              linear->rows);
            for (size_t j = 0; j < unknowns; j++)
                of_run[j * (unknowns + 1)] *= isnan(fixed[linear_parameter(problem, block->run, (int)j)]) != 0;
        }
        extend_covariance(block->eliminated, block->free, (int)unknowns + next,
                          block->linked ? covariances[i + 1] : of_run, linear->front, linear->rows);
        drop_next(linear->front, block->free, next, size, covariances[i]);
    }
    return covariances;
}
