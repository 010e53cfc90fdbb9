// Private to the kernels: the matrix products behind their tables.
#pragma once

#include "core/kernels/kernels.h"

void ISA_NAME(product_run)(const Product *product);

// These need AVX512-BF16. The first takes a and b with each two steps of depth packed into one 32-bit word; the second
// packs a rough product's that way.
void product_run_paired(const Product *product);
void product_run_bfloat16(const Product *product);
extern const Kernels kernels_bfloat16;
