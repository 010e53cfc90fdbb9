// The field as one query sees it: for one class and, when it is dynamic, in one scene.
#pragma once

#include "api/aether/view.h"
#include "core/aether/score/field_quality.h"

typedef struct {
    View *view;
    Workspace *workspace;
    int class_index;
    int scene;     // in the test part, or -1 for a static field or a posted history
    Survey survey; // the data that vouches for the field
    Sketch sketch;
    double velocity_dependence;
    bool truth_known;
    System system;
    Sources sources;
    double charge;
} Lens;

// How much of the context a lens needs.
ContextDepth lens_depth(const json_t *spec);

// `choices` may hold `class`, `scene` and `history`.
bool lens_open(Lens *lens, View *view, const json_t *choices, Error *error);

// The charge that one of the model's classes stands for in a simulation. Changes what `workspace` last observed.
double class_charge(View *view, Workspace *workspace, const Simulation *simulation, int class_index);

// The field at some states. All but `support` are [count][dims].
typedef struct {
    size_t count;
    double *positions, *velocities;
    double *field, *support, *truth; // the truth is NULL where it is not known
} FieldSamples;

// Makes room for states at rest at the origin.
bool samples_create(FieldSamples *samples, const Lens *lens, size_t count, Error *error);
void samples_evaluate(FieldSamples *samples, const Lens *lens);

// A plane through the data: all of it in 2-D, and a slice in 3-D.
typedef struct {
    int axes[2];            // across and up
    double low[2], high[2]; // along those
    int normal;             // the third axis, in 3-D
    double depth;           // along that
    double velocity[TRACKS_MAX_DIMS];
} Plane;

// Reads the URL parameters that follow.
bool plane_choose(Plane *plane, const Lens *lens, const json_t *parameters, Error *error);

// clang-format off
#define PLANE_OPTIONS \
    {"velocity", OPTION_STRING, "The objects' velocity, such as 1.2,0; by default at rest.", .max = 100}, \
    {"class", OPTION_STRING, "The objects' class; by default 1, or else the first."}, \
    {"scene", OPTION_INTEGER, "For a dynamic field: an index into the test part; by default the first.", .max = 1e9}, \
    {"axis", OPTION_STRING, "In 3-D: the axis that the slice is across.", "\"z\"", .choices = AXIS_NAMES}, \
    {"slice", OPTION_NUMBER, "In 3-D: where along that axis; by default the data's median."}
// clang-format on

// Evaluates a grid over the plane, row by row from the lowest.
bool plane_sample(const Plane *plane, const Lens *lens, size_t columns, size_t rows, FieldSamples *samples,
                  Error *error);

// The span of the data along an axis, without its farthest strays.
void lens_span(const Lens *lens, int axis, double *low, double *high);

bool lens_is_latent(const Lens *lens);
