// The field as one query sees it: for one class and, when it is dynamic, in one scene.
#pragma once

#include "api/aether/view.h"
#include "core/aether/field_quality.h"

typedef struct {
    View *view;
    int class_index;
    int scene;     // an id, or -1 for a field that is not dynamic and for a posted history
    Survey survey; // the data that vouches for the field
    Sketch sketch;
    double velocity_dependence;
    bool truth_known;
    System system;
    Sources sources;
    double charge;
} Lens;

// The ContextParts that a lens needs.
unsigned lens_parts(const json_t *spec);

// `choices` may hold `class`, `scene` and `history`.
bool lens_open(Lens *lens, View *view, const json_t *choices, Error *error);

// The scenes that a dynamic field can be viewed in: how many, and each one's id.
size_t lens_scene_count(const Lens *lens);
int lens_scene_id(const Lens *lens, size_t index);

// The list that names those ids, or NULL.
const json_t *lens_scene_labels(const Lens *lens);

// The charge that one of the model's classes stands for in a simulation. Changes what the view last observed.
double class_charge(View *view, const Simulation *simulation, int class_index);

bool lens_is_latent(const Lens *lens);
bool lens_varies(const Lens *lens); // in time

// The field at some states.
typedef struct {
    size_t count;
    double *positions, *velocities; // [count][dims]
    double *times;                  // [count]
    double *field, *errors, *truth; // [count][dims]; the last two are NULL where they are not known
    double *support;                // [count]
} FieldSamples;

// Makes room for states at rest at the origin, in the middle of the data's time.
bool samples_create(FieldSamples *samples, const Lens *lens, size_t count, Error *error);
bool samples_evaluate(FieldSamples *samples, const Lens *lens, Error *error);
