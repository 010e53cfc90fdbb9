// The second part of the correction: what objects in a like state did. It is a kernel ridge regression of the blend's
// misses on place, velocity, acceleration, heading, the blend's own end and class, which learns the map.
#pragma once

#include "core/aether/forecast/cases.h"
#include "core/kernels/kernels.h"

enum { FEATURE_PLACE, FEATURE_VELOCITY, FEATURE_ACCELERATION, FEATURE_HEADING, FEATURE_GOAL, FEATURE_GROUPS };
enum { REGRESSION_MAX_FEATURES = FEATURE_GROUPS * TRACKS_MAX_DIMS + 1, REGRESSION_MAX_CENTRES = 1500 };

// A model takes the mean of a few regressions. Each has examples of its own, and sees the map at its own scale.
enum { REGRESSION_MIDDLING, REGRESSION_FINE, REGRESSION_COARSE, REGRESSION_MEMBERS };

// How a subject becomes features. Doubles alone, to be stored as such.
typedef struct {
    double centre[TRACKS_MAX_DIMS]; // of the places
    double factors[FEATURE_GROUPS]; // each the inverse of a length scale
    double unit;                    // of the coefficients
} KernelRidgeMetric;

typedef struct {
    KernelRidgeMetric metric;
    size_t count;   // of centres; 0 for no regression
    float *numbers; // their features [features][count], coefficients [knots][dims][count] and ridges [count]
} KernelRidge;

// Of its numbers.
size_t kernel_ridge_size(const CaseShape *shape, size_t centres);

// Adds `factor` times its path for a subject, which is blended, to `path`.
void kernel_ridge_apply(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, size_t subject,
                        double factor, double *path);

// The same with a random deviation: what the regression missed for a centre that is like the subject. So a car before
// a fork may take either road, and one that is parked stays.
void kernel_ridge_draw(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, size_t subject,
                       Random *random, double factor, double *path);

// Fits one of the members to up to `centres` of the cases, which are blended. The numbers have room for that many.
// False without memory.
bool kernel_ridge_fit(KernelRidge *regression, const Kernels *kernels, const Cases *cases, int member, size_t centres);

size_t kernel_ridge_fit_memory(size_t subjects, size_t centres);
