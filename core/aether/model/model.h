// A trained Aether model of any architecture, and what can be asked of it. Everything that crosses this header is in
// the data's units.
#pragma once

#include "core/aether/model/settings.h"

typedef struct Model Model;

// ---- What a model is stored as: its settings, its scales, these arrays and its networks' tensors ----

typedef enum { ARRAY_FLOAT, ARRAY_DOUBLE } ArrayType;

typedef struct {
    const char *name;
    ArrayType type;
    void *values; // aligned for their type
    size_t count;
} NamedArray;

enum { MAX_NAMED_ARRAYS = 8 };

typedef struct {
    size_t count;
    NamedArray items[MAX_NAMED_ARRAYS];
} NamedArrays;

// The names and types of the arrays that models of an architecture store: none for `paper` and for 0.1.0's `physical`.
NamedArrays model_array_names(Architecture architecture);

// The arrays live in `arena` or in the model. Some may be empty. False without memory.
bool model_export(const Model *model, Arena *arena, NamedArrays *arrays);

// From the settings that it was trained with. `arrays` are model_array_names with their values, which are copied and
// checked. The networks' weights start at zero: load model_parameters next, and refresh them.
Model *model_import(const ModelSettings *settings, const Scales *scales, const NamedArrays *arrays, Error *error);
void model_destroy(Model *model);

// The networks' named tensors; there may be none.
Parameters *model_parameters(Model *model);

// ---- Questions ----

// For their summary, verdict and objects. NULL for `paper` and for 0.1.0's `physical`, which have no posterior.
const Forces *model_forces(const Model *model);

// The classes that the model tells apart: those given, the two that a 0.1.0 model inferred, or else one.
int model_class_count(const Model *model);

// One thread's working memory, and what it knows of the scene at hand. It grows as needed, so what takes one returns
// false without memory. It borrows the model: observe again after that changes.
typedef struct Workspace Workspace;

Workspace *workspace_create(const Model *model);
void workspace_destroy(Workspace *workspace); // which may be NULL

// Reads the `observe` frames that end at `origin` (fewer if there is a gap) and nothing later, and infers what the
// model leaves to each scene. Borrows the tracks until the next call.
bool model_observe(Workspace *workspace, const Tracks *tracks, size_t origin, int observe);

// Forecasts every row of the frame last observed, any number of times. Sets positions and velocities
// [steps][rows][dims]; in a box, positions go on from the origin's without wrapping. Where the tracks' velocities are
// backward differences, so are these. With `random` it is one random future, for which the model must have forces.
bool model_forecast(Workspace *workspace, int steps, Random *random, double *positions, double *velocities);

typedef struct {
    int class_index;
    double response; // what multiplies the field; 1 without forces
} ObjectTraits;

// Given or inferred, of the object at `index` in the frame last observed.
ObjectTraits model_observed_traits(const Workspace *workspace, size_t index);

// As force_scene_field. The field is latent in `paper`, and zero without one. Without forces, errors are NAN.
bool model_field(Workspace *workspace, const FieldPoints *points, double *field, double *errors);

typedef struct {
    PairKind kind;
    int receiver, sender; // classes
    size_t count;
    const double *distances; // [count]
} PairPoints;

// As force_scene_pair. Without forces, errors are NAN; 0.1.0's `physical` then has PAIR_RADIAL alone, and `paper`
// zeros.
bool model_pair(Workspace *workspace, const PairPoints *points, double *values, double *errors);
