// A running Aether job. The functions are JobKind's.
#pragma once

#include "api/aether/context.h"
#include "core/aether/score/field_quality.h"
#include "core/aether/train/trainer.h"

typedef struct {
    Arena arena;
    json_t *spec;
    Source source;
    AetherSettings settings;
    Scales scales;
    Model *model;
    Trainer *trainer;
    Context context;
    Windows kept;           // the context's windows, as frames of the source
    Workspace **workspaces; // [max_threads]; only the first until the job is scored
    bool truth_known;       // there is a field, and a simulator's to compare it with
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

extern const Option AETHER_RESULT;
json_t *aether_finish(void *job, Team *team, Error *error);
