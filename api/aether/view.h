// A job's stored model and context, opened for one query.
#pragma once

#include "api/aether/context.h"
#include "core/aether/model/model.h"

typedef struct {
    const QueryInput *input;
    Arena arena; // lasts for the query; a failure of it fails the query
    AetherSettings settings;
    Scales scales;
    int dims;
    Model *model;
    Context context;
    json_t *classes; // labels, by the model's class index; empty when all objects are alike
    Tracks posted;   // the scene in the request, if any
} View;

typedef bool ViewAnswer(View *view, Buffer *reply, Error *error);

// Opens the view, answers, and frees everything.
bool view_answer(const QueryInput *input, ContextDepth depth, ViewAnswer *answer, Buffer *reply, Error *error);

// For frames of these tracks, in the view's arena. NULL, with the error set, without memory.
Workspace *view_workspace(View *view, const Tracks *tracks, Error *error);

// Forecasts one of the context's windows: positions [predict][rows][dims], or NULL without memory.
const double *view_forecast(View *view, Workspace *workspace, size_t window);

// Reads one scene of a request into view->posted, whose last frame is the request's. `pointer` is where the scene lies
// in the body.
extern const Option SCENE_MEMBERS[];
bool view_read_scene(View *view, const json_t *scene, const char *pointer, Error *error);

// Sets vectors [count][dims] from a list of vectors or nulls, which become NaN. The error has no pointer.
bool read_vectors(const json_t *list, size_t count, int dims, double *vectors, Error *error);
