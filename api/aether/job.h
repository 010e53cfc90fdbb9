// A running Aether job. The functions are JobKind's.
#pragma once

#include "api/aether/query_data.h"
#include "core/aether/field_quality.h"
#include "core/aether/model/trainer.h"

typedef struct {
    Arena arena;
    json_t *spec;
    Source source;
    json_t *conventions; // of the source
    Formulas formulas;
    AetherSettings settings;
    Scales scales;
    Trainer *trainer;  // NULL when the job only scores, and once it has finished
    Model *loaded;     // the job's model when it is not the trainer's; or NULL
    bool began_afresh; // `init` names a model of 0.1.0, which cannot be trained further
    QueryData query_data;
    Windows scored;   // of the test part; there may be none
    Windows kept;     // those of them that the query data has
    bool truth_known; // there is a field, and a simulator's to compare it with
    Simulation simulation;
    FieldProbe probe; // on the validation part
} AetherJob;

bool aether_inspect(const JobInput *input, Error *error);
void *aether_create(const JobInput *input, Team *team, int64_t *steps, Error *error);
void aether_destroy(void *job);
bool aether_step(void *job, Team *team, StepReport *report, Error *error);
void aether_save_model(const void *job, Buffer *out);
void aether_save_state(const void *job, Buffer *out);
void aether_save_context(const void *job, Buffer *out);
bool aether_load_model(void *job, Bytes model, Error *error);
bool aether_load_state(void *job, Bytes state, Error *error);
json_t *aether_finish(void *job, Team *team, Error *error);
