#include "core/aether/dynamics/matrix.h"

static inline __attribute__((always_inline)) void multiply(int n, int columns, const Matrix *a, const Matrix *b,
                                                           Matrix *product) {
    matrix_product(n, columns, a, b, product);
    for (int i = 0; i < n; i++)
        for (int j = columns; j < MAX_STATE; j++)
            product->at[i][j] = 0;
}

// A state of up to four numbers has at most four columns in use.
void matrix_multiply(int n, const Matrix *a, const Matrix *b, Matrix *product) {
    if (n == 2)
        multiply(2, 4, a, b, product);
    else if (n == 4)
        multiply(4, 4, a, b, product);
    else if (n == MAX_STATE)
        multiply(MAX_STATE, MAX_STATE, a, b, product);
    else
        multiply(n, 4, a, b, product);
}

void matrix_apply(int n, const Matrix *a, Matrix *b) {
    const Matrix before = *b;
    matrix_multiply(n, a, &before, b);
}

void matrix_sandwich(int n, const Matrix *a, Matrix *p) {
    Matrix half, turned = {0};
    matrix_multiply(n, a, p, &half);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            turned.at[j][i] = half.at[i][j];
    matrix_multiply(n, a, &turned, p);
}

bool matrix_cholesky(int n, const Matrix *p, Matrix *lower) {
    bool definite = true;
    *lower = (Matrix){0};
    for (int j = 0; j < n; j++) {
        double column[MAX_STATE];
        for (int i = j; i < n; i++) {
            column[i] = p->at[i][j];
            for (int k = 0; k < j; k++)
                column[i] -= lower->at[i][k] * lower->at[j][k];
        }
        const bool positive = column[j] > 0 && isfinite(column[j]);
        const double scale = positive ? 1 / sqrt(column[j]) : 0;
        for (int i = j; positive && i < n; i++)
            lower->at[i][j] = column[i] * scale;
        definite &= positive;
    }
    return definite;
}

void matrix_invert_lower(int n, const Matrix *lower, Matrix *inverse) {
    *inverse = (Matrix){0};
    for (int i = 0; i < n; i++) {
        const double pivot = inverse->at[i][i] = 1 / lower->at[i][i];
        for (int j = 0; j < i; j++) {
            for (int k = j; k < i; k++)
                inverse->at[i][j] -= lower->at[i][k] * inverse->at[k][j];
            inverse->at[i][j] *= pivot;
        }
    }
}
