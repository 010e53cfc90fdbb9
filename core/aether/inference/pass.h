// One pass of the filter over some segments, on all cores, with the same bits on any number of them.
#pragma once

#include "core/aether/inference/forces.h"
#include "core/aether/inference/likelihood.h"
#include "core/aether/inference/residual.h"
#include "core/aether/inference/segments.h"

enum { FOLDS = 32, MAX_SHARDS = 8, LARGE_MODEL_SHARDS = 4 };
enum { LARGE_MODEL = 600 }; // weights, beyond which the Hessian takes most of a pass, and megabytes for each shard

// What passes need beside a model. After any lack of memory `failed` is set, and passes do nothing and give zeros.
typedef struct {
    const Tracks *tracks;
    const Formulas *formulas;
    Isa isa;
    Team *team;
    bool factors_held; // a descent leaves the scenes' factors as they are
    bool failed;
} Workbench;

// The Gauss-Newton system: the log-likelihood changes by gᵀδ - δᵀHδ / 2. Start one as {0}.
typedef struct {
    size_t count, width;
    double *hessian;  // [count][width]
    double *gradient; // [count]
    double *folds;    // [FOLDS][width]: the gradient of parts of the data that have little to do with each other
    double fold_rows[FOLDS];
    double sketch_rows; // that the Hessian was made from, or 0 when it is whole
    Buffer memory;
} NormalEquations;

typedef struct {
    NormalEquations *equations; // each may be NULL
    Residuals *residuals;       // one for each counted row of each segment, in order
    bool sketched;              // the Hessian may be approximate, as befits a step that is small beside the noise
    bool every_object;          // of a large crowd, and not just as many as are fitted to
    bool from_third;            // count rows from a track's third on, as any dynamics can
} PassOutputs;

Likelihood pass_run(Workbench *bench, const ForceModel *model, const Segments *segments, PassOutputs outputs);
