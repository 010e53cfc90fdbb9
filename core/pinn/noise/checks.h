// What no noise model may excuse.
#pragma once

#include "core/pinn/noise/design.h"

typedef enum { PATTERN_NONE, PATTERN_SMALL, PATTERN_LARGE } Pattern;

// How far standardised innovations are from white, by their autocorrelations (after Ljung and Box, 1978). A noise model
// may leave a small pattern. NAN stands for a row set aside; it is made zero.
Pattern innovations_pattern(double *innovations, size_t rows);

// What is known of a series, to look for a sensor that saturates.
typedef struct {
    size_t rows;
    const double *values;
    const double *signal; // the curve that obeys the equations; NULL where only a random force explains the values
    const bool *aside;
    double sigma, spread;
} Readings;

// The reading at which it does, or NAN.
double find_clipping(const Readings *readings);
