// What the filter's innovations say about one scene's factors, with the model's weights held.
#pragma once

#include "core/aether/inference/pass.h"

enum { MOST_STRENGTHS = 64 }; // in a scene with more objects, all have the prior's mean

// The columns of the design follow those that the filter fills itself. Each object has one, for its pull on the others.
enum { SCENE_COLUMNS = WEIGHT_UNKNOWNS, OBJECT_COLUMNS = SCENE_COLUMNS + SCENE_WEIGHTS };

typedef struct {
    double whitened[MAX_STATE], by_response[MAX_STATE], log_determinant;
    double weight, misfit; // for a regression's own use
    size_t object;         // its place among the scene's factors
} FactorRow;

// For one thread. Start one with factor_finder_init.
typedef struct {
    Filter filter;
    const Tracks *tracks; // with the next three, the scene at hand
    Segment *const *segments;
    size_t segment_count;
    SceneFactors *factors;

    FactorRow *rows; // as last gathered
    size_t count;
    Residuals residuals; // of a dynamic field

    bool by_charge;
    Buffer row_memory, design;
    double *spare_design; // written to in vain once memory has run out
} FactorFinder;

// Borrows the model. False without memory; free the finder then too.
bool factor_finder_init(FactorFinder *finder, const ForceModel *model, const Formulas *formulas, Isa isa);
void factor_finder_free(FactorFinder *finder);

static inline bool factor_finder_infers_strengths(const FactorFinder *finder) {
    return finder->filter.shape.model->strength.variance > 0 && finder->factors->count <= MOST_STRENGTHS;
}

// Runs the filter through the scene. An object's column is the derivative by its strength or, `by_charge`, by the
// product of its response and the row's own. False without memory.
bool factor_rows_gather(FactorFinder *finder, bool by_charge);

// One component's columns. There are none unless some were asked for, or the model has strengths or a dynamic field.
static inline const double *factor_rows_design(const FactorFinder *finder, size_t row, int component) {
    const KalmanShape *shape = &finder->filter.shape;
    return (const double *)finder->design.data + (row * shape->observed + component) * shape->width;
}

// How rows fit: one object's, or all of them.
typedef struct {
    double rows, misfit; // the second is Σ ln(1 + z²)
    double loss;         // minus the log-likelihood under Cauchy's tails
} FactorFit;

// Sets `each` [objects] too, unless it is NULL.
FactorFit factor_rows_fit(const FactorFinder *finder, FactorFit *each);

static inline bool factor_fit_is_bad(FactorFit fit) {
    return fit.misfit > 4 * fit.rows; // innovations of some seven standard deviations
}
