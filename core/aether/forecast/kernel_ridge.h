// The second part of the correction: what objects in a like state did in the training part. It is a kernel ridge
// regression of the blend's misses on place, velocity, acceleration, heading and class, which learns the map.
#pragma once

#include "core/aether/forecast/cases.h"
#include "core/kernels/kernels.h"

enum { FEATURE_PLACE, FEATURE_VELOCITY, FEATURE_ACCELERATION, FEATURE_HEADING, FEATURE_GROUPS };
enum { REGRESSION_FEATURES = FEATURE_GROUPS * TRACKS_MAX_DIMS + 1, REGRESSION_MAX_CENTRES = 2000 };

// How a subject becomes features. Doubles alone, to be stored as such.
typedef struct {
    double centre[TRACKS_MAX_DIMS]; // of the places
    double factors[FEATURE_GROUPS]; // each the inverse of a length scale
    double slow;                    // below this speed, a heading that is read from the motion fades
    double unit;                    // of the coefficients
} KernelRidgeMetric;

typedef struct {
    KernelRidgeMetric metric;
    size_t count;   // of centres; 0 for no regression
    float *numbers; // their features [REGRESSION_FEATURES][count], coefficients [knots][dims][count] and ridges [count]
} KernelRidge;

static inline size_t kernel_ridge_size(const CaseShape *shape, size_t centres) {
    return centres * (REGRESSION_FEATURES + 1 + (size_t)(knot_count(shape->steps) * shape->dims));
}

// Adds `factor` times its paths to those of the whole subjects.
void kernel_ridge_apply(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, double factor,
                        double *paths);

// Adds `factor` times a random deviation to the path of each whole subject: what the regression missed for a centre
// that is like it. So a car before a fork may take either road, and one that is parked stays.
void kernel_ridge_draw(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, Random *random,
                       double factor, double *paths);

// Length scales to choose from.
enum { REGRESSION_CHOICES = 3 };

// Fits up to `centres` of the training cases, which are blended. The numbers have room for that many.
// False without memory.
bool kernel_ridge_fit(KernelRidge *regression, const Kernels *kernels, const Cases *training, int choice,
                      size_t centres);

size_t kernel_ridge_fit_memory(size_t centres);
