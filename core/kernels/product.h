// Private to the kernels: what kernels.simd.c takes from product.simd.c.
#pragma once

#include "core/kernels/kernels.h"

void ISA_NAME(product_run)(const Product *product);
