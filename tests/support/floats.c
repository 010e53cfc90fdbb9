#include "tests/support/floats.h"

#include <stdlib.h>

#include "tests/support/test.h"

const Kernels *use_float32(void) {
    Error error = {0};
    const Kernels *best = kernels_select(&error);
    assert_succeeds(best, error);
    best = kernels_for(best->isa);
    setenv("FIELDWORK_ISA", best->name, 1);
    return best;
}

float *random_floats(Arena *arena, Random *random, size_t count) {
    float *values = ARENA_NEW(arena, float, count);
    require(values, "out of memory");
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_normal(random);
    return values;
}

void assert_floats_match(const char *what, const float *actual, const float *expected, size_t count, double tolerance) {
    double scale = 0;
    for (size_t i = 0; i < count; i++)
        scale = fmax(scale, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++)
        require(fabs((double)actual[i] - expected[i]) <= tolerance * scale, "%s[%zu] is %.9g, not %.9g (scale %g)",
                what, i, actual[i], expected[i], scale);
}

double floats_dot(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

void assert_gradient(const char *what, double (*loss)(void *context), void *context, float *values,
                     const float *gradient, size_t count) {
    // In float32 the step must be large, so a five-point stencil keeps its truncation error small.
    const double step = 4e-3, tolerance = 3e-3, rounding = 1e-4;
    const double offsets[] = {-2, -1, 1, 2}, weights[] = {1.0 / 12, -8.0 / 12, 8.0 / 12, -1.0 / 12};
    Arena arena = {0};
    Random random = random_seeded(count, 0);
    const float *direction = random_floats(&arena, &random, count);
    const float *start = arena_copy(&arena, values, count, sizeof(float));
    double measured = 0, size = 1;
    for (size_t point = 0; point < COUNT_OF(offsets); point++) {
        for (size_t i = 0; i < count; i++)
            values[i] = (float)(start[i] + offsets[point] * step * direction[i]);
        double value = loss(context);
        measured += weights[point] * value / step;
        size = fmax(size, fabs(value));
    }
    memcpy(values, start, count * sizeof(float));
    double claimed = floats_dot(gradient, direction, count), norm = sqrt(floats_dot(gradient, gradient, count));
    arena_free(&arena);
    require(fabs(measured - claimed) <= tolerance * norm + rounding * size,
            "%s: the gradient gives %.6g, finite differences %.6g", what, claimed, measured);
}
