// The Aether model (Kofinas et al., 2023), as published or with physical forces, and what can be asked of it.
// Everything that crosses this header is in the data's units.
#pragma once

#include "core/aether/settings.h"

typedef struct Model Model;

// Working memory for one thread. Nothing that takes one allocates or fails.
typedef struct Workspace Workspace;

// From full settings. The weights start at zero: a trainer draws them, or the caller loads them.
Model *model_create(const ModelSettings *settings, const Scales *scales, Error *error);
void model_destroy(Model *model);

// The named tensors. With the settings and the scales they are the whole model. Refresh them after loading.
Parameters *model_parameters(Model *model);

// The classes that the model tells apart: those given, two when they are hidden, or else one.
int model_class_count(const Model *model);

// For frames of up to `objects` objects. NULL when the arena fails.
Workspace *model_workspace(const Model *model, size_t objects, Arena *arena);

// Forecasts every row of frame `origin` from the horizon.observe frames that end there (fewer if there is a gap), and
// reads nothing later. Sets positions and velocities [horizon.predict][rows][dims]. Where the tracks' velocities are
// backward differences, so are these. Does all that model_observe does.
void model_forecast(const Model *model, Workspace *workspace, const Tracks *tracks, size_t origin, Horizon horizon,
                    double *positions, double *velocities);

// Learns a scene's dynamic field and hidden classes from the `observe` frames that end at `origin`.
void model_observe(const Model *model, Workspace *workspace, const Tracks *tracks, size_t origin, int observe);

// The class, given or inferred, of the object at `index` in the frame last observed.
int model_observed_class(const Workspace *workspace, size_t index);

// Sets field [count][dims] for objects of one class: an acceleration, or latent in `paper`, and zero without a field.
// `velocities` may be NULL for rest. A dynamic field is that of the scene last observed.
void model_field(const Model *model, Workspace *workspace, size_t count, const double *positions,
                 const double *velocities, int class_index, double *field);

// Sets accelerations [receiver's class][sender's class][count] to that of an object at rest towards another at each
// distance: negative when it is repelled, and 0 in `paper`.
void model_pair_accelerations(const Model *model, Workspace *workspace, size_t count, const double *distances,
                              double *accelerations);
