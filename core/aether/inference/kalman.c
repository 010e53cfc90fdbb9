#include "core/aether/inference/kalman.h"

#include <string.h>

#include "core/base/numbers.h"

KalmanShape kalman_shape(const ForceModel *model, Isa isa) {
    const int dims = model->space.dims;
    KalmanShape shape = {.model = model,
                         .isa = isa,
                         .kernels = ISA_PICK(row_kernels, isa),
                         .transitions = ISA_PICK(transition_kernels, isa),
                         .dims = dims,
                         .states = model->space.order * dims,
                         .observed = force_model_observed(model),
                         .width = round_up(model->weight_count, ROW_MULTIPLE)};
    for (int axis = 0; axis < dims; axis++) {
        shape.noises[shape.noise_count++] = WEIGHT_DIFFUSION + axis;
        shape.noises[shape.noise_count++] = WEIGHT_TRACKER + axis;
    }
    shape.noises[shape.noise_count++] = WEIGHT_OWN_ERROR;
    if (model->uses_velocities)
        shape.noises[shape.noise_count++] = WEIGHT_VELOCIMETER;
    return shape;
}

// The weight that is the variance of an observed component.
static int noise_of(const KalmanShape *shape, int component) {
    return component < shape->dims ? WEIGHT_TRACKER + component : WEIGHT_VELOCIMETER;
}

void kalman_start(const KalmanShape *shape, Belief *belief, const double *observation, const double *velocity) {
    const Space *space = &shape->model->space;
    belief->covariance = belief->probes = (Matrix){0};
    if (belief->sensitivities) {
        memset(belief->sensitivities, 0, shape->states * shape->width * sizeof(double));
        memset(belief->by_noise, 0, sizeof belief->by_noise);
    }
    for (int i = 0; i < shape->states; i++) {
        const bool seen = i < shape->observed;
        belief->mean[i] = seen ? observation[i] : velocity[i - shape->dims];
        belief->lean[i] = seen ? 0 : space->mean_velocity[i - shape->dims] - belief->mean[i];
        belief->covariance.at[i][i] = seen ? shape->model->weights[noise_of(shape, i)] : square(space->speed);
        if (seen && belief->sensitivities)
            belief->by_noise[noise_of(shape, i)].at[i][i] = 1;
    }
}

static void mix_in_state(const KalmanShape *shape, Belief *belief, const Matrix *matrix, RowMix *mix) {
    mix->inputs = mix->outputs = shape->states;
    for (int i = 0; i < shape->states; i++) {
        mix->in[i] = mix->out[i] = belief->sensitivities + i * shape->width;
        memcpy(mix->coefficients[i], matrix->at[i], sizeof matrix->at[i]);
    }
}

void kalman_carry(const KalmanShape *shape, Belief *belief, const StepResponse *step, const BodyForce *force,
                  const double *design) {
    const int n = shape->states, dims = shape->dims;
    Matrix input = step->input; // by the force before any limit
    for (int i = 0; shape->model->limited && i < n; i++)
        for (int a = 0; a < dims; a++)
            input.at[i][a] = dot(step->input.at[i], force->limiting[a]);
    matrix_apply(n, &step->flow, &belief->probes);
    matrix_add(n, 1, &input, &belief->probes);
    for (int i = 0; i < n; i++)
        belief->probes.at[i][PROBE_RESPONSE] += dot(input.at[i], force->by_response);
    if (!belief->sensitivities)
        return;
    RowMix mix;
    mix_in_state(shape, belief, &step->flow, &mix);
    for (int a = 0; a < dims; a++) {
        mix.in[mix.inputs++] = design + a * shape->width;
        for (int i = 0; i < n; i++)
            mix.coefficients[i][n + a] = input.at[i][a];
    }
    shape->kernels->mix(&mix, shape->width);
    for (int i = 0; shape->model->limited && i < n; i++)
        belief->sensitivities[i * shape->width + WEIGHT_LIMIT] += dot(step->input.at[i], force->by_limit);
}

void kalman_predict(const KalmanShape *shape, Belief *belief, const Transition *transition, double duration) {
    const int n = shape->states;
    const Matrix *flow = &transition->whole.flow;
    Matrix noise;
    transition_noise(transition, shape->model, duration, &noise);
    matrix_times(n, n, flow, belief->lean, belief->lean);
    matrix_sandwich(n, flow, &belief->covariance);
    matrix_add(n, 1, &noise, &belief->covariance);
    for (int k = 0; belief->sensitivities && k < shape->noise_count; k++) {
        const int weight = shape->noises[k];
        matrix_sandwich(n, flow, &belief->by_noise[weight]);
        if (weight < WEIGHT_TRACKER)
            matrix_add(n, 1, &transition->diffusion[weight], &belief->by_noise[weight]);
    }
}

// With H the rows of the state that are observed: W = L⁻¹ H, the gain K = P Hᵀ S⁻¹, and `keep` = I - K H.
typedef struct {
    Matrix whitening, gain, keep;
    double weighted[MAX_STATE]; // S⁻¹ e
} Gains;

static bool find_gains(const KalmanShape *shape, const Belief *belief, const double *e, Gains *gains,
                       Innovation *innovation) {
    const int n = shape->states, m = shape->observed;
    Matrix covariance = belief->covariance, lower, turned = {0}, precision = {0};
    for (int i = 0; i < m; i++)
        covariance.at[i][i] += shape->model->weights[noise_of(shape, i)];
    if (!matrix_cholesky(m, &covariance, &lower))
        return false;
    matrix_invert_lower(m, &lower, &gains->whitening);
    matrix_times(m, m, &gains->whitening, e, innovation->whitened);
    double determinant = 1;
    innovation->squared = 0;
    for (int i = 0; i < m; i++) {
        determinant *= lower.at[i][i];
        innovation->squared += square(innovation->whitened[i]);
        for (int j = 0; j <= i; j++)
            turned.at[j][i] = gains->whitening.at[i][j];
    }
    innovation->log_determinant = log(determinant);
    matrix_multiply(n, &turned, &gains->whitening, &precision);
    matrix_times(m, m, &precision, e, gains->weighted);
    matrix_multiply(n, &belief->covariance, &precision, &gains->gain);
    gains->keep = matrix_identity(n);
    matrix_add(n, -1, &gains->gain, &gains->keep);
    return isfinite(innovation->squared + innovation->log_determinant);
}

// With dR the derivative of the observation's own covariance, the mean changes by dK e = (I - K H) dP Hᵀ S⁻¹ e - K dR
// S⁻¹ e.
static void update_by_noise(const KalmanShape *shape, Belief *belief, const Gains *gains, int weight,
                            Innovation *innovation) {
    const int n = shape->states, m = shape->observed;
    Matrix *derivative = &belief->by_noise[weight], *whitened = &innovation->by_noise[weight];
    double change[MAX_STATE];
    matrix_times(n, m, derivative, gains->weighted, change);
    matrix_times(n, n, &gains->keep, change, change);
    *whitened = *derivative;
    matrix_sandwich(n, &gains->keep, derivative);
    for (int j = 0; j < m; j++) {
        if (noise_of(shape, j) != weight)
            continue;
        whitened->at[j][j] += 1;
        matrix_add_outer(n, 1, &gains->gain, j, derivative);
        for (int i = 0; i < n; i++)
            change[i] -= gains->gain.at[i][j] * gains->weighted[j];
    }
    matrix_sandwich(m, &gains->whitening, whitened);
    for (int i = 0; i < n; i++)
        belief->sensitivities[i * shape->width + weight] += change[i];
}

static void update_sensitivities(const KalmanShape *shape, Belief *belief, const Gains *gains, const double *force,
                                 double *rows, Innovation *innovation) {
    RowMix mix;
    mix_in_state(shape, belief, &gains->keep, &mix);
    for (int i = 0; i < shape->observed; i++) {
        mix.out[mix.outputs] = rows + i * shape->width;
        memcpy(mix.coefficients[mix.outputs++], gains->whitening.at[i], sizeof gains->whitening.at[i]);
    }
    shape->kernels->mix(&mix, shape->width);
    // A velocity is seen as v - lag × force.
    for (int j = shape->dims; j < shape->observed; j++)
        for (int i = 0; i < shape->states; i++) {
            rows[i * shape->width + WEIGHT_LAG] -= gains->whitening.at[i][j] * force[j - shape->dims];
            belief->sensitivities[i * shape->width + WEIGHT_LAG] += gains->gain.at[i][j] * force[j - shape->dims];
        }
    for (int k = 0; k < shape->noise_count; k++)
        update_by_noise(shape, belief, gains, shape->noises[k], innovation);
}

void kalman_update(const KalmanShape *shape, Belief *belief, const double *e, const double *force, double *rows,
                   Innovation *innovation) {
    const int n = shape->states, m = shape->observed;
    Gains gains = {0};
    if (!find_gains(shape, belief, e, &gains, innovation)) {
        innovation->squared = INFINITY;
        return;
    }
    double correction[MAX_STATE];
    matrix_times(n, m, &gains.gain, e, correction);
    for (int i = 0; i < n; i++) {
        belief->mean[i] += belief->lean[i] + correction[i];
        belief->lean[i] = 0;
    }
    // Joseph's form, which stays symmetric and holds for a negative tracker variance.
    matrix_sandwich(n, &gains.keep, &belief->covariance);
    for (int j = 0; j < m; j++)
        matrix_add_outer(n, shape->model->weights[noise_of(shape, j)], &gains.gain, j, &belief->covariance);
    matrix_multiply(n, &gains.whitening, &belief->probes, &innovation->probes);
    matrix_apply(n, &gains.keep, &belief->probes);
    if (belief->sensitivities)
        update_sensitivities(shape, belief, &gains, force, rows, innovation);
}

void kalman_widen(const KalmanShape *shape, Belief *belief, double factor) {
    matrix_add(shape->states, factor - 1, &belief->covariance, &belief->covariance);
    for (int k = 0; belief->sensitivities && k < shape->noise_count; k++)
        matrix_add(shape->states, factor - 1, &belief->by_noise[shape->noises[k]], &belief->by_noise[shape->noises[k]]);
}
