// Each size of state has its own copy of these loops, which unroll into a few vector operations.
#include "core/aether/dynamics/transition.h"
#include "core/kernels/vector.h"

// A smooth basis spreads this share of its error to where there is no force.
static const double LEAKAGE = 0.2;

// product = J b, with J the derivative of the state's rate of change by the state, times `scale`.
VEC_INLINE void jacobian_times(int dims, int order, const Force *force, double scale, const Matrix *restrict b,
                               Matrix *restrict product) {
    const int n = order * dims;
    for (int a = 0; a < dims; a++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += force->slope[a][k < dims ? k : AXES + k - dims] * b->at[k][j];
            product->at[n - dims + a][j] = scale * sum;
            if (order == 2)
                product->at[a][j] = scale * b->at[dims + a][j];
        }
}

// exp(J t) to third order, by Horner's rule.
VEC_INLINE void exponential(int dims, int order, const Force *force, double t, Matrix *sum) {
    const int n = order * dims;
    Matrix term;
    *sum = matrix_identity(n);
    VEC_UNROLL
    for (int power = 3; power > 0; power--) {
        jacobian_times(dims, order, force, t / power, sum, &term);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                sum->at[i][j] = term.at[i][j] + (i == j);
    }
}

// b ← a b, over so many columns.
VEC_INLINE void apply(int n, int columns, const Matrix *a, Matrix *b) {
    Matrix product;
    matrix_product(n, columns, a, b, &product);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < columns; j++)
            b->at[i][j] = product.at[i][j];
}

VEC_INLINE void carry_on(int dims, int n, const Matrix *flow, Transition *transition) {
    Matrix turned, half;
    apply(n, n, flow, &transition->whole.flow);
    apply(n, dims, flow, &transition->whole.input);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            turned.at[j][i] = flow->at[i][j];
    for (int a = 0; a <= dims; a++) {
        Matrix *covariance = &transition->diffusion[a < dims ? WEIGHT_DIFFUSION + a : WEIGHT_OWN_ERROR];
        matrix_product(n, n, covariance, &turned, &half);
        matrix_product(n, n, flow, &half, covariance);
    }
}

// A kick at the step's end, middle or start reaches its end through these flows, which Simpson's rule sums.
VEC_INLINE void add_kicks(int n, int axis, int column, const Matrix *half, double h, double violence,
                          StepResponse *step, Transition *transition) {
    double middle[MAX_STATE], start[MAX_STATE];
    for (int i = 0; i < n; i++) {
        middle[i] = half->at[i][column];
        start[i] = step->flow.at[i][column];
        step->input.at[i][axis] = h / 6 * ((i == column) + 4 * middle[i] + start[i]);
        transition->whole.input.at[i][axis] += step->input.at[i][axis];
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            const double added =
                h / 3 * ((i == column && j == column) + 4 * middle[i] * middle[j] + start[i] * start[j]);
            transition->diffusion[WEIGHT_DIFFUSION + axis].at[i][j] += added;
            transition->diffusion[WEIGHT_OWN_ERROR].at[i][j] += violence * added;
        }
}

VEC_INLINE void extend_in(int dims, int order, Transition *transition, const Space *space, const Force *force, double h,
                          StepResponse *step) {
    const int n = order * dims;
    const double violence = dot(force->value, force->value) / (dims * square(space->force)) + square(LEAKAGE);
    Matrix half;
    exponential(dims, order, force, h / 2, &half);
    *step = (StepResponse){0};
    matrix_product(n, n, &half, &half, &step->flow);
    if (transition->begun)
        carry_on(dims, n, &step->flow, transition);
    else
        *transition = (Transition){.begun = true, .whole.flow = step->flow};
    VEC_UNROLL
    for (int a = 0; a < dims; a++) {
        add_kicks(n, a, n - dims + a, &half, h, violence, step, transition);
        for (int b = 0; b < dims; b++)
            transition->spread.at[a][b] += h * force->spread[a][b];
    }
}

static void extend(Transition *transition, const Space *space, const Force *force, double h, StepResponse *step) {
    VEC_UNROLL
    for (int dims = 1; dims <= AXES; dims++)
        if (space->dims == dims && space->order == 1)
            extend_in(dims, 1, transition, space, force, h, step);
        else if (space->dims == dims)
            extend_in(dims, 2, transition, space, force, h, step);
}

const TransitionKernels ISA_NAME(transition_kernels) = {.extend = extend};
