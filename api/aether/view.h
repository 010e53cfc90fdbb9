// A job's stored model and context, opened for one query.
#pragma once

#include "api/aether/context.h"
#include "core/aether/model.h"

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
    Context context;
    json_t *classes; // labels, by the model's class index; empty when all objects are alike
    Tracks scene;    // the one in the request, or simulated for it
} View;

typedef bool ViewAnswer(View *view, Buffer *reply, Error *error);

// Opens the view with these ContextParts, answers, and frees everything.
bool view_answer(const QueryInput *input, unsigned parts, ViewAnswer *answer, Buffer *reply, Error *error);

// What the model's forces are: "acceleration", "velocity" or "latent".
extern const char *const FORCE_UNITS[];
const char *view_units(const View *view);

// Forecasts the frame last observed, which has so many rows: positions [steps][rows][dims], and after them velocities
// likewise. Sample 0 is the mean, and each other a random future. NULL, with the error set, without memory.
double *view_forecast(View *view, size_t rows, int steps, size_t sample, Error *error);

// The same for one of the context's windows.
double *view_forecast_window(View *view, size_t window, size_t sample, Error *error);

// Refuses samples of a model that has no noise to draw them from.
bool view_check_samples(const View *view, size_t samples, Error *error);

// Reads one scene of a request into view->scene, whose last frame is the request's. `pointer` is where the scene lies
// in the body.
extern const Option SCENE_MEMBERS[], FRAME;
bool view_read_scene(View *view, const json_t *scene, const char *pointer, Error *error);

// Sets vectors [count][dims] from a list of vectors or nulls, which become NaN. The error has no pointer.
bool read_vectors(const json_t *list, size_t count, int dims, double *vectors, Error *error);
