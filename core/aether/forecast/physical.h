// The `physical` architecture: the forces, and a correction on top of their forecasts that serves forecasts alone.
//
//     forecast = blend(the forces' forecast, recent velocities) + a · kernel regression + b · graph network
//
// The last two each learn the blend's misses. Held-out cases choose the blend, a and b, and the forces alone and the
// linear baseline are among their choices.
#pragma once

#include "core/aether/forecast/blend.h"
#include "core/aether/forecast/kernel_ridge.h"
#include "core/aether/forecast/network.h"
#include "core/aether/model/architecture.h"

// What the held-out cases choose. Doubles alone, to be stored as such.
typedef struct {
    double regression_share, network_share; // a and b
    // What makes random futures stray as far as those cases did: the forces', and the regression's draws.
    double spread, drawn_spread;
} CorrectionWeights;

typedef struct {
    Model base;
    uint64_t version; // goes up whenever the forces change
    CaseShape shape;  // with 0 steps for no correction; later steps keep the last one's
    double *blend;
    KernelRidge regressions[REGRESSION_MEMBERS];
    Network network; // when there are layers
    CorrectionWeights weights;
} PhysicalModel;

// Makes room for a correction of this shape. False without memory.
bool physical_make_room(PhysicalModel *model, CaseShape shape);

// All but the network's parameters. False without memory.
bool physical_copy_correction(PhysicalModel *model, const PhysicalModel *from);

// A copy of the model's forces, or NULL.
Forces *physical_copy_forces(const Model *model, const FormulaSource *formulas, Error *error);
