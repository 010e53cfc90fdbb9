// A measured signal that drives the equations, known at every time by interpolation.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/arena.h"

typedef enum { PINN_SMOOTH, PINN_LINEAR, PINN_HOLD } PinnBetween;

enum { PINN_INPUT_ORDERS = 3 }; // u, u' and u''

typedef struct {
    PinnBetween between;
    size_t count;
    const double *times, *values; // finite; the times ascend strictly
    const double *curvatures;     // of a smooth one: the not-a-knot cubic spline's second derivative at each time
} PinnInput;

// Borrows the rows. False without memory.
bool pinn_input_init(PinnInput *input, PinnBetween between, const double *times, const double *values, size_t count,
                     Arena *arena);

// A derivative at `count` times, fastest when they ascend. At a row's own time it takes the piece that starts there.
void pinn_input_evaluate(const PinnInput *input, int order, const double *times, size_t count, double *values);

// Whether a held input jumps at this row, or a linear one bends. A smooth one never does.
bool pinn_input_breaks_at(const PinnInput *input, size_t row);
