// A job's stored model and query data, opened for one query.
#pragma once

#include "api/aether/query_data.h"
#include "core/aether/model/model.h"

enum { MAX_FORECAST_POINTS = 250000 }; // in a request, and in its reply

typedef struct {
    const QueryInput *input;
    Arena arena; // lasts for the query; a failure of it fails the query
    Formulas formulas;
    AetherSettings settings;
    Scales scales;
    int dims;
    Model *model;
    Workspace *workspace;
    bool has_forces; // the model has a posterior, and so a summary
    ForcesSummary forces;
    QueryData query_data;
    json_t *classes; // labels, by the model's class index; empty when all objects are alike
    Tracks scene;    // the one in the request, or simulated for it
} LoadedJob;

typedef bool LoadedJobAnswer(LoadedJob *loaded, Buffer *reply, Error *error);

// Loads the job with these QueryDataParts, answers, and frees everything.
bool loaded_job_answer(const QueryInput *input, unsigned parts, LoadedJobAnswer *answer, Buffer *reply, Error *error);

// What the model's forces are: "acceleration", "velocity" or "latent".
extern const char *const FORCE_UNITS[];
const char *loaded_job_units(const LoadedJob *loaded);

// Forecasts the frame last observed, which has so many rows: positions [steps][rows][dims], and after them velocities
// likewise. Sample 0 is the mean, and each other a random future. NULL, with the error set, without memory.
double *loaded_job_forecast(LoadedJob *loaded, size_t rows, int steps, size_t sample, Error *error);

// The same for one of the query data's windows, once it has been observed.
bool loaded_job_observe_window(LoadedJob *loaded, size_t window, Error *error);
double *loaded_job_forecast_window(LoadedJob *loaded, size_t window, size_t sample, Error *error);

// Refuses samples of a model that has no noise to draw them from.
bool loaded_job_check_samples(const LoadedJob *loaded, size_t samples, Error *error);

// Reads one scene of a request into loaded->scene, whose last frame is the request's. `pointer` is where the scene lies
// in the body.
extern const Option SCENE_MEMBERS[], FRAME;
bool loaded_job_read_scene(LoadedJob *loaded, const json_t *scene, const char *pointer, Error *error);

// Sets vectors [count][dims] from a list of vectors or nulls, which become NaN. The error has no pointer.
bool read_vectors(const json_t *list, size_t count, int dims, double *vectors, Error *error);
