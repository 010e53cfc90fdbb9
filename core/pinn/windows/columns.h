// A quantity and its derivatives travel as one row: column 0 is the value, and the others are its sensitivities.
// Rows are padded to whole vectors.
#pragma once

enum { COLUMN_LANES = 2 };
typedef double ColumnLanes __attribute__((vector_size(COLUMN_LANES * sizeof(double)), may_alias, aligned(8)));

static inline int columns_padded(int count) {
    return (count + COLUMN_LANES - 1) / COLUMN_LANES * COLUMN_LANES;
}

// to += factor * from
static inline void columns_add(double *to, double factor, const double *from, int width) {
    for (int i = 0; i < width; i += COLUMN_LANES)
        *(ColumnLanes *)(to + i) += factor * *(const ColumnLanes *)(from + i);
}

// The same for rows that are not padded.
static inline void row_add(double *to, double factor, const double *from, int count) {
    int whole = count - count % COLUMN_LANES;
    columns_add(to, factor, from, whole);
    for (int i = whole; i < count; i++)
        to[i] += factor * from[i];
}

static inline void columns_scale(double *to, double factor, const double *from, int width) {
    for (int i = 0; i < width; i += COLUMN_LANES)
        *(ColumnLanes *)(to + i) = factor * *(const ColumnLanes *)(from + i);
}

// to = Σ factors[k] * rows[k], for `count` rows that are `width` apart
static inline void columns_combine(double *to, const double *factors, const double *rows, int count, int width) {
    for (int i = 0; i < width; i += COLUMN_LANES) {
        ColumnLanes sum = {0};
#pragma GCC unroll 8
        for (int k = 0; k < count; k++)
            sum += factors[k] * *(const ColumnLanes *)(rows + k * width + i);
        *(ColumnLanes *)(to + i) = sum;
    }
}
