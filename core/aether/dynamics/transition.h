// How small changes to one object's state, and to its force, carry through a frame: the covariance of a step.
#pragma once

#include "core/aether/dynamics/evaluator.h"
#include "core/aether/dynamics/matrix.h"

// One step of the integrator.
typedef struct {
    Matrix flow;  // the state after it, by the state before
    Matrix input; // the state after it, by a force that lasts through it: a column for each axis
} StepResponse;

// Start one with transition_begin.
typedef struct {
    bool begun;
    StepResponse whole;
    Matrix diffusion[WEIGHT_TRACKER]; // the covariance that each of those weights builds up, when it is 1
    Matrix spread;                    // the time integral of the force's covariance from the neighbours' blur
} Transition;

static inline void transition_begin(Transition *transition) {
    transition->begun = false;
}

typedef struct {
    // Appends a step of length h, under a force with these slopes, and sets that step's own response.
    void (*extend)(Transition *transition, const Space *space, const Force *force, double h, StepResponse *step);
} TransitionKernels;

ISA_DECLARE(TransitionKernels, transition_kernels);

// The covariance that the frame adds: from the model's diffusion, and from the neighbours.
void transition_noise(const Transition *transition, const ForceModel *model, double duration, Matrix *noise);
