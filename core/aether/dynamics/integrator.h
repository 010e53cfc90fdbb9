// Moves a crowd under its forces through one frame, in steps that adapt to them.
#pragma once

#include "core/aether/dynamics/evaluator.h"
#include "core/aether/dynamics/neighbours.h"

typedef struct {
    double value[AXES];
} Acceleration;

// Start one with its first two members. The rest grows as needed.
typedef struct {
    Evaluator *evaluator;
    double tolerance; // on a step's mean force, as a share of it

    Body *bodies;
    size_t count;
    Acceleration *current; // [count] the force on each body as it stands
    double step;           // the length to try next, or 0
    NeighbourList neighbours;
    Buffer memory;
} Integrator;

// Called for each step of length h, with the bodies and their forces, slopes included, at the step's middle.
typedef void StepVisitor(void *context, const Body *middle, const BodyForce *forces, double h);

// Borrows the bodies, finds their neighbours for the time ahead, and sets `current`. False without memory.
bool integrator_begin(Integrator *integrator, Body *bodies, size_t count, double duration);

// The visitor may be NULL.
void integrator_run(Integrator *integrator, double duration, StepVisitor *visitor, void *context);

void integrator_free(Integrator *integrator);
