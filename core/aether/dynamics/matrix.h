// Matrices over one object's state: its position, then its velocity. They are zero beyond the first n rows and columns.
#pragma once

#include "core/aether/terms/term.h"

typedef struct {
    double at[MAX_STATE][MAX_STATE];
} Matrix;

static inline Matrix matrix_identity(int n) {
    Matrix identity = {0};
    for (int i = 0; i < n; i++)
        identity.at[i][i] = 1;
    return identity;
}

// Sets the first n rows and so many columns of a b. With those constant, the loops unroll into a few vector operations.
static inline __attribute__((always_inline)) void matrix_product(int n, int columns, const Matrix *restrict a,
                                                                 const Matrix *restrict b, Matrix *restrict product) {
    for (int i = 0; i < n; i++) {
        double row[MAX_STATE] = {0};
#pragma GCC unroll 6
        for (int k = 0; k < n; k++)
#pragma GCC unroll 6
            for (int j = 0; j < columns; j++)
                row[j] += a->at[i][k] * b->at[k][j];
#pragma GCC unroll 6
        for (int j = 0; j < columns; j++)
            product->at[i][j] = row[j];
    }
}

// Sets the first n rows of a b. The product is neither operand.
void matrix_multiply(int n, const Matrix *a, const Matrix *b, Matrix *product);

// b ← a b
void matrix_apply(int n, const Matrix *a, Matrix *b);

// p ← a p aᵀ, for a symmetric p.
void matrix_sandwich(int n, const Matrix *a, Matrix *p);

// sum += factor × a
static inline void matrix_add(int n, double factor, const Matrix *a, Matrix *sum) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < MAX_STATE; j++)
            sum->at[i][j] += factor * a->at[i][j];
}

// sum += factor × c cᵀ, with c a column of a.
static inline void matrix_add_outer(int n, double factor, const Matrix *a, int column, Matrix *sum) {
    double c[MAX_STATE];
    for (int j = 0; j < MAX_STATE; j++)
        c[j] = j < n ? a->at[j][column] : 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < MAX_STATE; j++)
            sum->at[i][j] += factor * c[i] * c[j];
}

// out [n] = a x, with x [columns].
static inline void matrix_times(int n, int columns, const Matrix *a, const double *x, double *out) {
    double product[MAX_STATE];
    for (int i = 0; i < n; i++) {
        product[i] = 0;
        for (int j = 0; j < columns; j++)
            product[i] += a->at[i][j] * x[j];
    }
    for (int i = 0; i < n; i++)
        out[i] = product[i];
}

// The lower triangle L with L Lᵀ = p. Where p is not positive definite, returns false and leaves that column zero.
bool matrix_cholesky(int n, const Matrix *p, Matrix *lower);
void matrix_invert_lower(int n, const Matrix *lower, Matrix *inverse);
