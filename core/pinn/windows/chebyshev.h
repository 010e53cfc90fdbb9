// Chebyshev series on [-1, 1].
#pragma once

#include <stddef.h>

double chebyshev_value(const double *terms, int count, double u);

// In place, times `rate`. The last term becomes zero.
void chebyshev_differentiate(double *terms, int count, double rate);

// The sum of the sizes of all terms but the first: no value is further than this from that term.
double chebyshev_reach(const double *terms, int count);

// Where a series of up to 16 terms last was at or above `level` before it first falls below `level - slack`: -1 if it
// starts below, and NAN if it never gets there.
double chebyshev_first_fall(const double *terms, int count, double level, double slack);

// The last i below count - 1 with sorted[i] <= value, or 0. Needs count >= 2.
size_t find_interval(const double *sorted, size_t count, double value);
