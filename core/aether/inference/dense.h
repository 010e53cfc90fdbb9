// Small symmetric systems, for code that runs on several threads at once, which LAPACK's serial build does not promise.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Replaces the upper triangle of a [n][n] with U, where UᵀU = a. False when a is not positive definite.
bool dense_cholesky(size_t n, double *a);

// x ← (UᵀU)⁻¹ x
void dense_solve(size_t n, const double *upper, double *x);
