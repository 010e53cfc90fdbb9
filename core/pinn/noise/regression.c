#include "core/pinn/noise/regression.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/columns.h"

#define LEVEL_SHRINKAGE 1.0 // rows' worth of belief that a series' level is that of the others
#define LEVEL_SETTLED 0.01  // the change in a level's logarithm at which to stop
#define LEAST_LEVEL 1e-15   // exact data are still rounded
enum { LEVEL_ROUNDS = 12 };
enum { PANEL = 32, WIDE = 2 * PANEL }; // a wider matrix is swept a panel of columns at a time

bool regression_init(Regression *regression, const Design *design, Arena *arena) {
    size_t shared = design->shared + 1, widest = 0;
    *regression = (Regression){
        .design = design,
        .whitened = ARENA_NEW(arena, Whitened, design->series_count),
        .runs = ARENA_NEW(arena, RunSolution, design->run_count),
        .shared = ARENA_NEW(arena, double, shared *shared),
        .floors = ARENA_NEW(arena, double, shared),
        .misfits = ARENA_NEW(arena, double, design->series_count),
        .leverages = ARENA_NEW(arena, double, design->series_count),
        .changes = ARENA_NEW(arena, double, design->unknown_count),
        .variances = ARENA_NEW(arena, double, design->unknown_count),
    };
    for (int run = 0; run < design->run_count && !arena->failed; run++) {
        size_t width = design_width(design, run);
        widest = MAX(widest, width);
        regression->runs[run] = (RunSolution){.swept = ARENA_NEW(arena, double, width *width),
                                              .combination = ARENA_NEW(arena, double, width),
                                              .covariance = ARENA_NEW(arena, double, width *width)};
    }
    for (int series = 0; series < design->series_count && !arena->failed; series++) {
        size_t width = design_series_width(design, &design->series[series]);
        regression->whitened[series].gram = ARENA_NEW(arena, double, width *width);
    }
    regression->scratch = ARENA_NEW(arena, double, widest);
    regression->panel = ARENA_NEW(arena, double, widest > WIDE ? PANEL * widest : 0);
    return !arena->failed;
}

// The part of a sweep that falls in the rows from `first` to `end` - 1, which hold the pivot.
static void sweep_rows(double *matrix, int size, int column, int first, int end) {
    double *pivot_row = matrix + (size_t)column * size, inverse = 1 / pivot_row[column];
    for (int i = first; i < end; i++) {
        double *row = matrix + (size_t)i * size, factor = row[column] * inverse;
        if (i == column || factor == 0)
            continue;
        row_add(row, -factor, pivot_row, size);
        row[column] = factor;
    }
    for (int j = 0; j < size; j++)
        pivot_row[j] *= inverse;
    pivot_row[column] = -inverse;
}

void sweep(double *matrix, int size, int column) {
    sweep_rows(matrix, size, column, 0, size);
}

static bool is_zero(const double *block, int rows, int columns, int stride) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            if (block[i * stride + j] != 0)
                return false;
    return true;
}

// Carries the sweeps of a panel's rows over to the others: A22 -= A21 (A11^-1 A12). before: those rows as they were.
static void spread_panel(double *matrix, int size, int first, int end, const double *before) {
    const double *panel = matrix + (size_t)first * size;
    for (int top = 0, rows = 0; top < size; top += rows) {
        rows = top == first ? end - first : MIN(PANEL, size - top);
        if (top == first || is_zero(before + top, end - first, rows, size))
            continue;
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, rows, size, end - first, -1, before + top, size, panel,
                    size, 1, matrix + (size_t)top * size, size);
        for (int i = top; i < top + rows; i++)
            for (int j = first; j < end; j++)
                matrix[(size_t)i * size + j] = matrix[(size_t)j * size + i];
    }
}

// Sweeps the first `count` columns, and zeroes any that depends on earlier ones.
static void eliminate(Regression *regression, double *matrix, int size, int count, const double *floors) {
    for (int first = 0; first < count; first += PANEL) {
        int end = MIN(first + PANEL, count), top = size > WIDE ? first : 0, bottom = size > WIDE ? end : size;
        if (size > WIDE)
            memcpy(regression->panel, matrix + (size_t)first * size, sizeof(double) * (end - first) * size);
        for (int column = first; column < end; column++) {
            double pivot = matrix[(size_t)column * size + column];
            if (pivot > floors[column]) {
                sweep_rows(matrix, size, column, top, bottom);
                regression->log_information += log(pivot);
                regression->rank++;
                continue;
            }
            for (int i = 0; i < size; i++)
                matrix[(size_t)i * size + column] = matrix[(size_t)column * size + i] = 0;
        }
        if (size > WIDE)
            spread_panel(matrix, size, first, end, regression->panel);
    }
    work_spend(regression->design->work, (double)size * size * (4 + 0.05 * count));
}

// sum: over the run's columns.
static void add_gram(const Design *design, const DesignSeries *series, const double *gram, double weight, double *sum) {
    size_t width = design_width(design, series->run), count = design_series_width(design, series);
    if (!series->support)
        row_add(sum, weight, gram, (int)(width * width));
    for (size_t i = 0; series->support && i < count; i++)
        for (size_t j = 0; j < count; j++)
            sum[series->support[i] * width + series->support[j]] += weight * gram[i * count + j];
}

static double variance_at(const double *levels, int series) {
    return levels ? levels[series] * levels[series] : 1;
}

static void eliminate_run(Regression *regression, int index, const double *levels) {
    const Design *design = regression->design;
    const DesignRun *run = &design->runs[index];
    size_t width = design_width(design, index), own = run->own, shared = design->shared + 1;
    double *swept = regression->runs[index].swept, *floors = regression->scratch;
    memset(swept, 0, width * width * sizeof *swept);
    for (int series = run->first_series; series < run->first_series + run->series_count; series++) {
        const Whitened *white = &regression->whitened[series];
        double variance = variance_at(levels, series);
        add_gram(design, &design->series[series], white->gram, 1 / variance, swept);
        regression->log_determinant += white->log_determinant + (double)white->rows * log(variance);
        regression->rows += (double)white->rows;
    }
    regression->gain += swept[width * width - 1];
    for (size_t i = 0; i < width; i++)
        floors[i] = REGRESSION_DEPENDENT * swept[i * width + i];
    eliminate(regression, swept, (int)width, run->own, floors);
    for (size_t i = 0; i < shared; i++) {
        regression->floors[i] += floors[own + i];
        row_add(regression->shared + i * shared, 1, swept + (own + i) * width + own, (int)shared);
    }
}

// With B the coefficients of the shared columns on the own ones: own change = b - B shared change, and
// cov(own, shared) = -B C,  cov(own, own) = the own inverse + B C B'.
static void substitute_back(Regression *regression, int index) {
    const Design *design = regression->design;
    size_t width = design_width(design, index), own = design->runs[index].own, fitted = design->fitted;
    size_t shared = design->shared + 1;
    const double *swept = regression->runs[index].swept;
    double *combination = regression->runs[index].combination, *covariance = regression->runs[index].covariance;
    combination[width - 1] = 1;
    for (size_t i = 0; i < fitted; i++) {
        combination[own + i] = -regression->shared[(i + 1) * shared - 1];
        for (size_t j = 0; j < fitted; j++)
            covariance[(own + i) * width + own + j] = -regression->shared[i * shared + j];
    }
    for (size_t i = 0; i < own; i++) {
        const double *coefficients = swept + i * width;
        double *row = covariance + i * width;
        combination[i] = -coefficients[width - 1];
        memset(row + own, 0, fitted * sizeof *row);
        for (size_t k = own; k < own + fitted; k++) {
            if (coefficients[k] != 0)
                row_add(row + own, -coefficients[k], covariance + k * width + own, (int)fitted);
            combination[i] -= coefficients[k] * combination[k];
        }
        for (size_t k = own; k < own + fitted; k++)
            covariance[k * width + i] = row[k];
    }
    for (size_t i = 0; i < own; i++) {
        for (size_t j = 0; j < own; j++)
            covariance[i * width + j] = -swept[i * width + j];
        for (size_t k = own; k < own + fitted; k++)
            if (swept[i * width + k] != 0)
                row_add(covariance + i * width, -swept[i * width + k], covariance + k * width, (int)own);
    }
}

static void describe_run(Regression *regression, int index, const double *levels) {
    const Design *design = regression->design;
    const DesignRun *run = &design->runs[index];
    const RunSolution *solution = &regression->runs[index];
    size_t width = design_width(design, index);
    for (int column = 0; column < run->own + design->fitted; column++) {
        int unknown = design_unknown(design, index, column);
        double variance = solution->covariance[column * width + column];
        if (unknown >= 0) {
            regression->changes[unknown] = -solution->combination[column];
            regression->variances[unknown] = variance > 0 ? variance : NAN;
        }
    }
    for (int series = run->first_series; series < run->first_series + run->series_count; series++) {
        const double *gram = regression->whitened[series].gram;
        const DesignSeries *rows = &design->series[series];
        int count = design_series_width(design, rows);
        double misfit = 0, trace = 0;
        for (int i = 0; i < count; i++, gram += count) {
            const double *covariance = solution->covariance + design_column(rows, i) * width;
            double along = 0, traced = 0;
            for (int j = 0; j < count; j++) {
                along += gram[j] * solution->combination[design_column(rows, j)];
                traced += gram[j] * covariance[design_column(rows, j)];
            }
            misfit += along * solution->combination[design_column(rows, i)];
            trace += traced;
        }
        work_spend(design->work, 1.5 * count * count);
        regression->misfits[series] = fmax(misfit, 0);
        regression->leverages[series] = trace / variance_at(levels, series);
    }
}

void regression_solve(Regression *regression, const double *levels) {
    const Design *design = regression->design;
    size_t shared = design->shared + 1;
    regression->rows = regression->rank = regression->log_determinant = regression->log_information = 0;
    memset(regression->floors, 0, shared * sizeof(double));
    for (size_t i = 0; i < shared * shared; i++)
        regression->shared[i] = design->prior ? design->prior[i] : 0;
    regression->gain = regression->shared[shared * shared - 1];
    for (int run = 0; run < design->run_count; run++)
        eliminate_run(regression, run, levels);
    for (size_t i = 0; design->prior && i < shared; i++) // a prior holds its column, however like the others that is
        if (design->prior[i * (shared + 1)] > 0)
            regression->floors[i] = fmin(regression->floors[i], design->prior[i * (shared + 1)] / 2);
    eliminate(regression, regression->shared, (int)shared, design->fitted, regression->floors);
    regression->chi2 = MAX(regression->shared[shared * shared - 1], 0);
    regression->gain -= regression->chi2;
    regression->log_determinant += regression->log_information;
    regression->deviance = regression->chi2 + regression->log_determinant + regression->rows * log(2 * M_PI);
    for (int unknown = 0; unknown < design->unknown_count; unknown++) {
        regression->changes[unknown] = 0;
        regression->variances[unknown] = NAN;
    }
    for (int run = 0; run < design->run_count; run++) {
        substitute_back(regression, run);
        describe_run(regression, run, levels);
    }
}

static double series_freedom(const Regression *regression, int series) {
    return fmax((double)regression->whitened[series].rows - regression->leverages[series], 0);
}

// At the best levels, each series' misfit equals its degrees of freedom. Returns the largest change of a logarithm.
static double update_levels(const Regression *regression, NoiseModel *model) {
    int count = regression->design->series_count;
    double misfit = 0, freedom = 0, typical = 0, largest = 0;
    for (int series = 0; series < count; series++) {
        double own = series_freedom(regression, series), level = model->levels[series];
        misfit += regression->misfits[series] / (level * level);
        freedom += own;
        typical += own * log(level);
    }
    if (!(freedom > 0.01))
        return 0;
    for (int series = 0; series < count; series++) {
        double own = series_freedom(regression, series), level = model->levels[series] * sqrt(misfit / freedom);
        if (count > 1 && !model->pooled && !model->forced) {
            double alone = fmax(sqrt(regression->misfits[series] / (own + 1e-9)), LEAST_LEVEL);
            level = exp((own * log(alone) + LEVEL_SHRINKAGE * typical / freedom) / (own + LEVEL_SHRINKAGE));
        }
        level = fmax(level, LEAST_LEVEL);
        largest = fmax(largest, fabs(log(level / model->levels[series])));
        model->levels[series] = level;
    }
    return largest;
}

void regression_estimate(Regression *regression, NoiseModel *model) {
    regression_solve(regression, model->levels);
    for (int round = 0; round < LEVEL_ROUNDS; round++) {
        double change = update_levels(regression, model);
        regression_solve(regression, model->levels);
        if (change < LEVEL_SETTLED)
            break;
    }
}

bool regression_fit(Regression *regression, NoiseModel *model, int sensor) {
    if (!noise_whiten(regression->design, model, sensor, regression->whitened))
        return false;
    regression_estimate(regression, model);
    return true;
}

double regression_freedom(const Regression *regression, const NoiseModel *model) {
    double leverage = 0, spread = 0, freedom = 0;
    for (int series = 0; series < regression->design->series_count; series++) {
        double own = regression->leverages[series];
        leverage += own;
        spread += own * own / (series_freedom(regression, series) + LEVEL_SHRINKAGE);
        freedom += series_freedom(regression, series);
    }
    return model->pooled || !(spread > 0) ? freedom : fmin(freedom, leverage * leverage / spread);
}

void regression_covariance(const Regression *regression, size_t count, double *covariance) {
    const Design *design = regression->design;
    size_t width = design_width(design, 0), own = design->runs[0].own;
    memset(covariance, 0, count * count * sizeof *covariance);
    for (int i = 0; i < design->fitted; i++)
        for (int j = 0; j < design->fitted; j++)
            if (design->unknowns[i] >= 0 && design->unknowns[j] >= 0)
                covariance[design->unknowns[i] * count + design->unknowns[j]] =
                    regression->runs[0].covariance[(own + i) * width + own + j];
}

void regression_residuals(const Regression *regression, int series, double *residuals) {
    const DesignSeries *rows = &regression->design->series[series];
    const double *combination = regression->runs[rows->run].combination;
    int width = design_series_width(regression->design, rows);
    for (size_t row = 0; row < rows->rows; row++) {
        double sum = 0;
        for (int c = 0; c < width; c++)
            sum += rows->columns[row * width + c] * combination[design_column(rows, c)];
        residuals[row] = sum;
    }
}
