// The potential of a field on a grid.
#include "core/aether/potential.h"
#include "tests/support/test.h"

enum { SIDE = 41, POINTS = SIDE * SIDE };

// A bowl and a vortex of equal strength are orthogonal on a disc, so the vortex is 1/√2 of their sum.
TEST(a_bowl_is_told_from_a_vortex_where_the_field_is_known) {
    static double forces[POINTS][2], potential[POINTS];
    for (int swirl = 0; swirl < 2; swirl++) {
        for (int point = 0; point < POINTS; point++) {
            int row = point / SIDE;
            double x = (point % SIDE - 20) / 20.0, y = (row - 20) / 20.0, known = hypot(x, y) <= 1 ? 1 : NAN;
            forces[point][0] = known * (-x - swirl * y);
            forces[point][1] = known * (-y + swirl * x);
        }
        double circulation;
        assert_true(potential_fit(&(ForceGrid){{SIDE, SIDE}, {0.05, 0.05}, forces[0]}, potential, &circulation));
        assert_near(circulation, swirl * M_SQRT1_2, 0.01);
        assert_near(potential[POINTS / 2], 0, 1e-4);
        assert_near(potential[POINTS / 2 + 10], 0.125, 1e-3);
        assert_true(isnan(potential[0]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_bowl_is_told_from_a_vortex_where_the_field_is_known)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
