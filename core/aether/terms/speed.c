// A force along the velocity that is not linear in it: v |v|ᵖ, with the variant as p. Dry friction has p = -1, drag in
// air p = 1, and self-propulsion p = 2 beside a linear term.
#include "core/aether/terms/term.h"

// Dry friction turns round over this share of the typical speed, which keeps its steps from being stiff.
static const double SMOOTHING = 0.02;

// Averaging v |v|² over a covariance P adds tr P + 2 vᵀPv / |v|² to |v|². Other powers take the same shift.
static double squared_speed(const Space *space, const Body *body) {
    const double *blur = body->velocity_blur, *v = body->velocity;
    const double squared = dot(v, v) + square(SMOOTHING * space->speed);
    const double along = dot(blur, (double[]){v[0] * v[0], v[1] * v[1], v[2] * v[2]}) / squared;
    return squared + blur[0] + blur[1] + blur[2] + 2 * along;
}

static double coefficient(const TermView *view, double squared) {
    const double ratio = sqrt(squared / view->space->dims) / view->space->speed;
    double power = view->term->variant < 0 ? 1 / ratio : 1;
    for (int p = 0; p < view->term->variant; p++)
        power *= ratio;
    return power / view->space->speed;
}

static void forward(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    (void)near;
    const double squared = squared_speed(view->space, body), *velocity = body->velocity;
    const double factor = *(const double *)view->table * coefficient(view, squared);
    for (int a = 0; a < view->space->dims; a++) {
        force->value[a] += factor * velocity[a];
        for (int b = 0; slopes && b < view->space->dims; b++)
            force->slope[a][AXES + b] +=
                factor * ((a == b) + view->term->variant * velocity[a] * velocity[b] / squared);
    }
}

static void design(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    (void)near;
    const double factor = coefficient(view, squared_speed(view->space, body));
    for (int axis = 0; axis < view->space->dims; axis++)
        rows[axis * stride] = factor * body->velocity[axis];
}

const TermOperations SPEED_TERM = {
    .name = "nonlinear drag",
    .runs = single_run,
    .length = single_run,
    .priors = equal_priors,
    .declare = declare_plain_table,
    .weigh = weigh_plain_table,
    .forward = forward,
    .design = design,
};
