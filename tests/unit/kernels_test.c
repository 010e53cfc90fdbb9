// Each kernel beside a plain twin in float64, on each instruction set.
#include <float.h>
#include <stdlib.h>

#include "tests/support/floats.h"
#include "tests/support/test.h"

static double plain_activate(Activation activation, double x, double *slope) {
    double sigmoid = 1 / (1 + exp(-x));
    const double values[] = {x, x * sigmoid, tanh(x), sin(x)};
    const double slopes[] = {1, sigmoid * (1 + x * (1 - sigmoid)), 1 - tanh(x) * tanh(x), cos(x)};
    *slope = slopes[activation];
    return values[activation];
}

static void plain_product(const Product *p, float *c, float *slopes) {
    for (size_t r = 0; r < (size_t)p->rows; r++) {
        for (size_t j = 0; j < (size_t)p->columns; j++) {
            double sum = p->bias ? p->bias[j] : 0, slope;
            for (size_t k = 0; k < (size_t)p->depth; k++)
                sum += (double)p->a[r * p->a_row_stride + k * p->a_depth_stride] * p->b[k * p->b_stride + j];
            for (const Addend *addend = p->addends; addend < p->addends + 2; addend++)
                if (addend->rows)
                    sum += addend->rows[(addend->index ? (size_t)addend->index[r] : r) * p->c_stride + j];
            size_t at = r * p->c_stride + j;
            c[at] = (float)plain_activate(p->activation, p->gate ? sum * p->gate[at] : sum, &slope);
            slopes[at] = (float)slope;
        }
    }
}

static bool coin(Random *random) {
    return random_below(random, 2);
}

static Product random_product(Arena *arena, Random *random, size_t most_rows, size_t most_depth) {
    int rows = 1 + (int)random_below(random, most_rows), depth = (int)random_below(random, most_depth);
    int columns = 1 + (int)random_below(random, coin(random) ? 40 : 150);
    Product p = product_of(rows, columns, depth, random_floats(arena, random, rows * depth), NULL, NULL);
    if (coin(random)) {
        p.a_row_stride = 1;
        p.a_depth_stride = rows;
    }
    p.b_stride += random_below(random, 3);
    p.c_stride += random_below(random, 3);
    size_t size = rows * p.c_stride;
    int *index = ARENA_NEW(arena, int, rows);
    for (int r = 0; r < rows; r++)
        index[r] = (int)random_below(random, rows);
    p.b = random_floats(arena, random, depth * p.b_stride);
    p.c = random_floats(arena, random, size);
    p.bias = coin(random) ? random_floats(arena, random, columns) : NULL;
    p.addends[0].rows = coin(random) ? p.c : NULL;
    p.addends[1] = (Addend){coin(random) ? random_floats(arena, random, size) : NULL, index};
    p.gate = coin(random) ? p.c : NULL;
    p.activation = (Activation)random_below(random, ACTIVATION_SIN + 1);
    p.slope = p.activation && coin(random) ? ARENA_NEW(arena, float, size) : NULL;
    return p;
}

static void assert_product(const Kernels *kernels, const Product *p, double tolerance, Arena *arena) {
    size_t size = p->rows * p->c_stride;
    float *c = arena_copy(arena, p->c, size, sizeof(float)), *slopes = ARENA_NEW(arena, float, size);
    plain_product(p, c, slopes);
    kernels->product(p);
    assert_floats_match(kernels->name, p->c, c, size, tolerance);
    if (p->slope)
        assert_floats_match("slope", p->slope, slopes, size, tolerance);
}

TEST(products_of_any_shape_with_any_fusion) {
    EACH_ISA(kernels) {
        Random random = random_seeded(1, 0);
        for (int trial = 0; trial < 500; trial++) {
            Arena arena = {0};
            Product p = random_product(&arena, &random, trial % 10 ? 20 : 90, 12);
            assert_product(kernels, &p, 2e-5, &arena);
            arena_free(&arena);
        }
    }
}

// Multiples of 1/32 within ±4, which bfloat16 holds exactly.
static const float *coarsened(Arena *arena, const float *values, size_t count) {
    float *coarse = ARENA_NEW(arena, float, count);
    for (size_t i = 0; i < count; i++)
        coarse[i] = roundf(16 * values[i]) / 32;
    return coarse;
}

TEST(rough_products_lose_nothing_but_their_factors_last_bits) {
    Error error = {0};
    const Kernels *kernels = kernels_select(&error);
    Random random = random_seeded(1, 1);
    for (int trial = 0; trial < 150; trial++) {
        Arena arena = {0};
        Product p = random_product(&arena, &random, trial % 3 ? 10 : 150, trial % 3 == 1 ? 1100 : 70);
        p.a = coarsened(&arena, p.a, p.rows * p.depth);
        p.b = coarsened(&arena, p.b, p.depth * p.b_stride);
        p.rough = true;
        assert_product(kernels, &p, p.activation == ACTIVATION_SILU ? 2e-3 : 1e-4, &arena);
        arena_free(&arena);
    }
}

TEST(transposes_and_row_sums) {
    EACH_ISA(kernels) {
        for (int rows = 1; rows < 40; rows += 3) {
            for (int columns = 1; columns < 40; columns += 5) {
                Arena arena = {0};
                Random random = random_seeded(rows, columns);
                float *x = random_floats(&arena, &random, rows * columns),
                      *sums = random_floats(&arena, &random, columns);
                float *expected = arena_copy(&arena, sums, columns, sizeof(float));
                float *transposed = ARENA_NEW(&arena, float, rows *columns);
                kernels->transpose(rows, columns, x, transposed);
                kernels->add_rows(rows, columns, x, sums);
                for (int i = 0; i < rows * columns; i++) {
                    assert_true(transposed[i % columns * rows + i / columns] == x[i]);
                    expected[i % columns] += x[i];
                }
                assert_floats_match("sums", sums, expected, columns, 1e-5);
                arena_free(&arena);
            }
        }
    }
}

TEST(segment_sums_and_scatters) {
    enum { ROWS = 12, COLUMNS = 21, SEGMENTS = 3, SIZE = SEGMENTS * COLUMNS };
    const int first[] = {0, 3, 3, ROWS}, segment_of[ROWS] = {0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2, 2};
    const float weights[] = {0.5f, 7, -2};
    EACH_ISA(kernels) {
        Arena arena = {0};
        Random random = random_seeded(4, 0);
        const float *x = random_floats(&arena, &random, ROWS * COLUMNS), *base = random_floats(&arena, &random, SIZE);
        float plain[SIZE] = {0}, weighted[SIZE], sums[SIZE] = {0};
        for (int i = 0; i < ROWS * COLUMNS; i++)
            plain[segment_of[i / COLUMNS] * COLUMNS + i % COLUMNS] += x[i];
        for (int i = 0; i < SIZE; i++)
            weighted[i] = base[i] + weights[i / COLUMNS] * plain[i];
        kernels->scatter_rows(ROWS, segment_of, COLUMNS, x, sums);
        assert_floats_match("scattered", sums, plain, SIZE, 1e-6);
        kernels->sum_segments(SEGMENTS, first, COLUMNS, x, weights, base, sums);
        assert_floats_match("weighted", sums, weighted, SIZE, 1e-6);
        kernels->sum_segments(SEGMENTS, first, COLUMNS, x, NULL, NULL, sums);
        assert_floats_match("plain", sums, plain, SIZE, 1e-6);
        arena_free(&arena);
    }
}

enum { POINTS = 2001 };

static void spread(float *x, double limit) {
    for (int i = 0; i < POINTS; i++)
        x[i] = (float)(limit * pow(2.0 * i / (POINTS - 1) - 1, 3));
}

TEST(activations_and_their_slopes) {
    float x[POINTS], y[POINTS], slopes[POINTS];
    spread(x, 300);
    EACH_ISA(kernels) {
        for (Activation activation = ACTIVATION_NONE; activation <= ACTIVATION_SIN; activation++) {
            kernels->activate(activation, POINTS, x, y, slopes);
            for (int i = 0; i < POINTS; i++) {
                double slope, value = plain_activate(activation, x[i], &slope);
                assert_near(y[i], value, 3e-7 * fmax(1, fabs(value)));
                assert_near(slopes[i], slope, 2e-6);
            }
        }
    }
}

TEST(activations_stay_finite_and_keep_nan) {
    const float x[] = {NAN, -1e30f, 1e30f, 0};
    EACH_ISA(kernels) {
        for (Activation activation = ACTIVATION_SILU; activation <= ACTIVATION_SIN; activation++) {
            float y[4], slopes[4];
            kernels->activate(activation, 4, x, y, slopes);
            assert_true(isnan(y[0]) && y[3] == 0);
            assert_true(isfinite(y[1]) && isfinite(y[2]) && isfinite(slopes[1]) && isfinite(slopes[2]));
        }
    }
}

TEST(exponentials) {
    float x[POINTS], powers[POINTS];
    spread(x, 85);
    EACH_ISA(kernels) {
        kernels->exp(POINTS, x, powers);
        for (int i = 0; i < POINTS; i++) {
            double tolerance = 2 * FLT_EPSILON * fmax(1, fabsf(x[i]));
            assert_near(powers[i] / exp((double)x[i]), 1, tolerance);
        }
        kernels->exp(3, (float[]){-1000, -INFINITY, 1000}, powers);
        assert_true(powers[0] == 0 && powers[1] == 0 && isinf(powers[2]));
    }
}

TEST(materns_kernel) {
    enum { COUNT = 37, STRIDE = 40, DIMS = 5 };
    EACH_ISA(kernels) {
        Arena arena = {0};
        Random random = random_seeded(1, 0);
        const float *point = random_floats(&arena, &random, DIMS),
                    *columns = random_floats(&arena, &random, DIMS * STRIDE);
        float actual[COUNT], expected[COUNT];
        kernels->matern(COUNT, DIMS, point, columns, STRIDE, actual);
        for (int i = 0; i < COUNT; i++) {
            double distance = 0;
            for (int axis = 0; axis < DIMS; axis++)
                distance = hypot(distance, columns[axis * STRIDE + i] - point[axis]);
            expected[i] = (float)((1 + distance) * exp(-distance));
        }
        assert_floats_match(kernels->name, actual, expected, COUNT, 1e-6);
        arena_free(&arena);
    }
}

TEST(combinations_dots_and_adamw) {
    enum { COUNT = 37 };
    const AdamStep step = {
        .beta1 = 0.9f, .beta2 = 0.5f, .epsilon = 0.1f, .rate = 0.2f, .keep = 0.7f, .gradient_scale = 2};
    EACH_ISA(kernels) {
        Arena arena = {0};
        Random random = random_seeded(2, 0);
        float *g = random_floats(&arena, &random, COUNT), *m = random_floats(&arena, &random, COUNT);
        float *weights = random_floats(&arena, &random, COUNT), v[COUNT], mixed[COUNT], expected[COUNT];
        assert_near(kernels->dot(COUNT, g, m), floats_dot(g, m, COUNT), 1e-5);
        kernels->combine(COUNT, 0.2f, g, 0.9f, m, mixed);
        for (int i = 0; i < COUNT; i++) {
            assert_near(mixed[i], 0.2 * g[i] + 0.9 * m[i], 1e-6);
            v[i] = (float)i;
            expected[i] = (float)(0.7 * weights[i] - 0.2 * mixed[i] / (sqrt(0.5 * i + 2.0 * g[i] * g[i]) + 0.1));
        }
        kernels->adamw(&step, COUNT, g, m, v, weights);
        assert_floats_match("m", m, mixed, COUNT, 1e-6);
        assert_floats_match("weights", weights, expected, COUNT, 1e-6);
        arena_free(&arena);
    }
}

TEST(the_environment_picks_the_instruction_set) {
    Error error = {0};
    const Kernels *best = NULL;
    EACH_ISA(kernels) {
        setenv("FIELDWORK_ISA", kernels->name, 1);
        assert_ptr_equal(kernels_select(&error), kernels);
        assert_ptr_equal(kernels_for(kernels->isa), kernels);
        best = kernels;
    }
    setenv("FIELDWORK_ISA", "avx3", 1);
    assert_null(kernels_select(&error));
    assert_contains(error.message, "FIELDWORK_ISA is \"avx3\"");
    unsetenv("FIELDWORK_ISA");
    assert_ptr_equal(kernels_for(kernels_select(&error)->isa), best);
}

TEST(denormals_can_be_flushed) {
    volatile float smallest_normal = FLT_MIN;
    assert_true(smallest_normal / 2 > 0);
    kernels_flush_denormals();
    assert_true(smallest_normal / 2 == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_any_shape_with_any_fusion),
        cmocka_unit_test(rough_products_lose_nothing_but_their_factors_last_bits),
        cmocka_unit_test(transposes_and_row_sums),
        cmocka_unit_test(segment_sums_and_scatters),
        cmocka_unit_test(activations_and_their_slopes),
        cmocka_unit_test(activations_stay_finite_and_keep_nan),
        cmocka_unit_test(exponentials),
        cmocka_unit_test(materns_kernel),
        cmocka_unit_test(combinations_dots_and_adamw),
        cmocka_unit_test(the_environment_picks_the_instruction_set),
        cmocka_unit_test(denormals_can_be_flushed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
