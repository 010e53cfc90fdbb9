#include "core/pinn/fit/student.h"

#include <math.h>

enum { PANELS = 64, NEWTON_ITERATIONS = 100 };

#define MOST_DEGREES 1e7 // beyond this it is the normal distribution, to seven digits

// With t = sqrt(n) tan(a), the density of the angle a is proportional to cos(a)^(n - 1). Simpson's rule.
static double angle_integral(double angle, double n) {
    double sum = 1 + pow(cos(angle), n - 1);
    for (int i = 1; i < PANELS; i++)
        sum += (i % 2 ? 4 : 2) * pow(cos(angle * i / PANELS), n - 1);
    return sum * angle / (3 * PANELS);
}

// The integral is concave, so Newton's method rises to the answer from zero.
double student_quantile(double probability, double degrees_of_freedom) {
    int sign;
    double n = fmin(fmax(degrees_of_freedom, 1), MOST_DEGREES), angle = 0;
    double target = (probability - 0.5) * sqrt(M_PI) * exp(lgamma_r(n / 2, &sign) - lgamma_r((n + 1) / 2, &sign));
    for (int i = 0; i < NEWTON_ITERATIONS; i++) {
        double step = (target - angle_integral(angle, n)) / pow(cos(angle), n - 1);
        angle += step;
        if (fabs(step) < 1e-7 * angle)
            break;
    }
    return sqrt(n) * tan(angle);
}
