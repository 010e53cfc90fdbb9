// Sorting a sample's rows in linear time, since the guess tries many pairs of keys.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Sorts rows[count] by values[row], none of them NaN, and keeps the order of equals. `spare` is as long as `rows`.
void order_by(const double *values, uint32_t *rows, uint32_t *spare, size_t count);
