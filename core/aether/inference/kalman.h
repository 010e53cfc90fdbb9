// One object's Kalman filter, with the derivatives of its state by the model's weights.
#pragma once

#include "core/aether/dynamics/transition.h"
#include "core/aether/inference/rows.h"

// Columns of a belief's `probes`: the state's derivative by a uniform force along each axis, and by the response.
enum { PROBE_RESPONSE = AXES };

typedef struct {
    double mean[MAX_STATE]; // where the forces are evaluated
    double lean[MAX_STATE]; // from there to the true mean, while a track's velocity is only known from its prior
    Matrix covariance, probes;
    double *sensitivities;          // [state][width], or NULL when the weights are not being fitted
    Matrix by_noise[NOISE_WEIGHTS]; // with those: the covariance's derivatives
} Belief;

// What all the beliefs of one pass share.
typedef struct {
    const ForceModel *model;
    Isa isa;
    const RowKernels *kernels;
    const TransitionKernels *transitions;
    int dims, states, observed;
    size_t width;
    int noise_count, noises[NOISE_WEIGHTS]; // the noise weights that play a part
} KalmanShape;

KalmanShape kalman_shape(const ForceModel *model, Isa isa);

// From a first observation [observed]. Where the velocity is not observed, the belief about it is the population's, and
// forces are evaluated at `velocity`.
void kalman_start(const KalmanShape *shape, Belief *belief, const double *observation, const double *velocity);

// Carries the probes and sensitivities through one step. `design` [dims][width] is read only with sensitivities.
void kalman_carry(const KalmanShape *shape, Belief *belief, const StepResponse *step, const BodyForce *force,
                  const double *design);

// Carries the covariance through a frame. The caller moves the mean.
void kalman_predict(const KalmanShape *shape, Belief *belief, const Transition *transition, double duration);

// An observation less its prediction, and what it says.
typedef struct {
    double whitened[MAX_STATE];     // L⁻¹ e, with L Lᵀ the innovation's covariance
    double squared;                 // its squared length; infinite when the prediction broke down
    double log_determinant;         // of L
    Matrix probes;                  // whitened
    Matrix by_noise[NOISE_WEIGHTS]; // with sensitivities: L⁻¹ dS L⁻ᵀ
} Innovation;

// Takes in the innovation e [observed]. `force` [dims] is the one at this moment, which lagging velocities have yet to
// show. With sensitivities, sets rows [observed][width] to the prediction's whitened derivatives.
void kalman_update(const KalmanShape *shape, Belief *belief, const double *e, const double *force, double *rows,
                   Innovation *innovation);

// Multiplies the covariance.
void kalman_widen(const KalmanShape *shape, Belief *belief, double factor);
