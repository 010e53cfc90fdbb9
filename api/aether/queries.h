// The queries of an Aether job: for each, the shapes that it takes and answers with, and JobQuery.run.
#pragma once

#include "api/kind.h"

extern const Option PREDICTIONS_PARAMETERS, PREDICTIONS_REPLY;
bool query_predictions(const QueryInput *input, Buffer *reply, Error *error);

extern const Option PREDICT_BODY, PREDICT_REPLY;
bool query_predict(const QueryInput *input, Buffer *reply, Error *error);

extern const Option FIELD_POINTS_BODY, FIELD_POINTS_REPLY;
bool query_field_points(const QueryInput *input, Buffer *reply, Error *error);

extern const Option FIELD_GRID_PARAMETERS, FIELD_GRID_REPLY;
bool query_field_grid(const QueryInput *input, Buffer *reply, Error *error);

extern const Option OBJECTS_PARAMETERS, OBJECTS_REPLY;
bool query_objects(const QueryInput *input, Buffer *reply, Error *error);

extern const Option INTERACTION_PARAMETERS, INTERACTION_REPLY;
bool query_interaction(const QueryInput *input, Buffer *reply, Error *error);

extern const Option PLOT_PARAMETERS;
bool query_plot(const QueryInput *input, Buffer *reply, Error *error);
