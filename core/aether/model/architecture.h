// What an architecture provides behind model.h and trainer.h. Its model, workspace and trainer each begin with the
// struct of that name here.
#pragma once

#include "core/aether/model/trainer.h"

typedef struct ModelOperations ModelOperations;

struct Model {
    Arena arena;
    ModelSettings settings;
    Scales scales;
    int classes;
    Parameters parameters;
    Forces *forces; // or NULL
};

struct Workspace {
    Arena arena;
    const ModelOperations *operations;
    const Model *model;
    const Tracks *tracks; // with the next two, what was last observed
    size_t origin;
    int observe;
};

struct Trainer {
    Arena arena;
    AetherSettings settings;
    const Tracks *tracks;
    Model *model;
};

// A job holds its model, the best one, and one on its way to or from a file.
enum { MODEL_COPIES = 3 };

// How much there is to train on.
typedef struct {
    int dims, threads;
    size_t rows, largest_frame;
} ProblemSize;

// The structs arrive zeroed but for the members above, and their arenas are freed for them. Operations marked optional
// may be NULL.
struct ModelOperations {
    size_t model_size, workspace_size;
    NamedArrays arrays;
    // Declares the parameters, and reads the arrays. Without those it is a model to be trained.
    bool (*open)(Model *model, const NamedArrays *arrays, Error *error);
    bool (*export)(const Model *model, Arena *arena, NamedArrays *arrays); // optional
    void (*release_workspace)(Workspace *workspace);                       // optional
    bool (*observe)(Workspace *workspace);
    bool (*forecast)(Workspace *workspace, int steps, Random *random, double *positions, double *velocities);
    ObjectTraits (*traits)(const Workspace *workspace, size_t index); // optional
    // These two find zeros in their values, and NAN in their errors.
    bool (*field)(Workspace *workspace, const FieldPoints *points, double *field, double *errors);
    bool (*pair)(Workspace *workspace, const PairPoints *points, double *values, double *errors); // optional
};

typedef struct {
    size_t trainer_size;
    bool (*check)(const ModelSettings *settings, int dims, Error *error); // optional
    void (*fill)(AetherSettings *settings, const Scales *scales, const Tracks *tracks);
    size_t (*memory)(const AetherSettings *settings, const ProblemSize *size);
    bool (*start)(Trainer *trainer, const Model *from, int max_threads, Error *error); // `from` may be NULL
    bool (*step)(Trainer *trainer, Team *team, TrainerStep *step, Error *error);
    bool (*restore)(Trainer *trainer, const Model *model, Error *error);
    NamedArrays (*state)(Trainer *trainer);
    void (*release)(Trainer *trainer); // optional
} TrainerOperations;

extern const ModelOperations PHYSICAL_MODEL, PAPER_MODEL, LEGACY_MODEL;
extern const TrainerOperations PHYSICAL_TRAINER, PAPER_TRAINER;

static inline const TrackFrame *observed_frame(const Workspace *workspace) {
    return &workspace->tracks->frames[workspace->origin];
}

static inline int observed_class(const Workspace *workspace, size_t index) {
    return workspace->tracks->classes[(size_t)observed_frame(workspace)->first_row + index];
}

// The most rows in one of the frames observed.
size_t observed_largest_frame(const Workspace *workspace);
