#include "core/aether/dynamics/transition.h"

// No model is trusted to better than this share of the force at hand, or the most violent rows would rule the fit.
static const double OWN_ERROR = 2e-3;

// The derivative of the state's rate of change by the state, times `scale`.
static Matrix jacobian_of(const Space *space, const Force *force, double scale) {
    const int dims = space->dims, driven = space->order == 2 ? dims : 0;
    Matrix jacobian = {0};
    for (int a = 0; a < dims; a++)
        for (int b = 0; b < dims; b++) {
            jacobian.at[driven + a][b] = scale * force->slope[a][b];
            if (space->order == 2) {
                jacobian.at[a][dims + b] = a == b ? scale : 0;
                jacobian.at[dims + a][dims + b] = scale * force->slope[a][AXES + b];
            }
        }
    return jacobian;
}

// exp(a), to third order.
static Matrix exponential(int n, const Matrix *a) {
    Matrix sum = matrix_identity(n), second, third;
    matrix_multiply(n, a, a, &second);
    matrix_multiply(n, a, &second, &third);
    matrix_add(n, 1, a, &sum);
    matrix_add(n, 1.0 / 2, &second, &sum);
    matrix_add(n, 1.0 / 6, &third, &sum);
    return sum;
}

// A kick at the step's end, middle or start reaches its end through these flows, which Simpson's rule sums.
void transition_extend(Transition *transition, const Space *space, const Force *force, double h, StepResponse *step) {
    static const double SIMPSON[3] = {1.0 / 6, 2.0 / 3, 1.0 / 6};
    const int dims = space->dims, n = space->order * dims, driven = n - dims;
    const Matrix jacobian = jacobian_of(space, force, h / 2), identity = matrix_identity(n);
    const Matrix half = exponential(n, &jacobian);
    *step = (StepResponse){0};
    matrix_multiply(n, &half, &half, &step->flow);
    const Matrix *flows[3] = {&identity, &half, &step->flow};
    if (transition->begun) {
        matrix_apply(n, &step->flow, &transition->whole.flow);
        matrix_apply(n, &step->flow, &transition->whole.input);
        for (int a = 0; a < dims; a++)
            matrix_sandwich(n, &step->flow, &transition->diffusion[a]);
    } else {
        *transition = (Transition){.begun = true, .whole.flow = step->flow};
    }
    for (int a = 0; a < dims; a++) {
        for (int k = 0; k < 3; k++) {
            matrix_add_outer(n, 2 * h * SIMPSON[k], flows[k], driven + a, &transition->diffusion[a]);
            for (int i = 0; i < n; i++)
                step->input.at[i][a] += h * SIMPSON[k] * flows[k]->at[i][driven + a];
        }
        transition->spread.at[a][a] += h * square(OWN_ERROR) * dot(force->value, force->value);
        for (int b = 0; b < dims; b++)
            transition->spread.at[a][b] += h * force->spread[a][b];
    }
    matrix_add(n, 1, &step->input, &transition->whole.input);
}

void transition_noise(const Transition *transition, const Space *space, const double *diffusion, double duration,
                      Matrix *noise) {
    const int n = space->order * space->dims;
    *noise = (Matrix){0};
    if (transition->spread.at[0][0] != 0) {
        matrix_add(n, 1 / duration, &transition->spread, noise);
        matrix_sandwich(n, &transition->whole.input, noise);
    }
    for (int a = 0; a < space->dims; a++)
        matrix_add(n, diffusion[a], &transition->diffusion[a], noise);
}
