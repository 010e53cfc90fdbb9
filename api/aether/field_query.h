// The field as one query sees it: for one class and, when it is dynamic, in one scene.
#pragma once

#include "api/aether/loaded_job.h"
#include "core/aether/field_quality.h"

typedef struct {
    LoadedJob *loaded;
    int class_index;
    int scene;     // an id, or -1 for a field that is not dynamic and for a posted history
    Survey survey; // the data that vouches for the field
    Sketch sketch;
    double velocity_dependence;
    bool truth_known;
    System system;
    Sources sources;
    double charge;
} FieldQuery;

// The QueryDataParts that a field query needs.
unsigned field_query_parts(const json_t *spec);

// `choices` may hold `class`, `scene` and `history`.
bool field_query_open(FieldQuery *query, LoadedJob *loaded, const json_t *choices, Error *error);

// The scenes that a dynamic field can be viewed in: how many, and each one's id.
size_t field_query_scene_count(const FieldQuery *query);
int field_query_scene_id(const FieldQuery *query, size_t index);

// The list that names those ids, or NULL.
const json_t *field_query_scene_labels(const FieldQuery *query);

// The charge that one of the model's classes stands for in a simulation. Changes what the loaded job last observed.
double class_charge(LoadedJob *loaded, const Simulation *simulation, int class_index);

bool field_query_is_latent(const FieldQuery *query);
bool field_query_varies(const FieldQuery *query); // in time

// The field at some states.
typedef struct {
    size_t count;
    double *positions, *velocities; // [count][dims]
    double *times;                  // [count]
    double *field, *errors, *truth; // [count][dims]; the last two are NULL where they are not known
    double *support;                // [count]
} FieldSamples;

// Makes room for states at rest at the origin, in the middle of the data's time.
bool samples_create(FieldSamples *samples, const FieldQuery *query, size_t count, Error *error);
bool samples_evaluate(FieldSamples *samples, const FieldQuery *query, Error *error);
