#include "api/aether/kind.h"

#include "api/aether/job.h"
#include "api/aether/queries.h"

static const JobQuery QUERIES[] = {
    {"GET", "predictions", "Test forecasts beside what happened.", &PREDICTIONS_PARAMETERS, NULL, &PREDICTIONS_REPLY,
     query_predictions},
    {"POST", "predict", "Forecasts one scene.", NULL, &PREDICT_BODY, &PREDICT_REPLY, query_predict},
    {"GET", "field", "The field on a grid over the data.", &FIELD_GRID_PARAMETERS, NULL, &FIELD_GRID_REPLY,
     query_field_grid},
    {"POST", "field", "The field at given points.", NULL, &FIELD_POINTS_BODY, &FIELD_POINTS_REPLY, query_field_points},
    {"GET", "interaction", "The pair acceleration against distance.", NULL, NULL, &INTERACTION_REPLY,
     query_interaction},
    {"GET", "plot.svg", "The field over the tracks.", &PLOT_PARAMETERS, NULL, NULL, query_plot},
    {0},
};

const JobKind AETHER_KIND = {
    .name = "aether",
    .spec = &AETHER_SPEC,
    .dataset_paths = (const char *const[]){"data.dataset", "data.datasets.*", NULL},
    .result = &AETHER_RESULT,
    .queries = QUERIES,
    .check = aether_check,
    .inspect = aether_inspect,
    .create = aether_create,
    .destroy = aether_destroy,
    .step = aether_step,
    .save_model = aether_save_model,
    .save_state = aether_save_state,
    .save_context = aether_save_context,
    .load_model = aether_load_model,
    .load_state = aether_load_state,
    .finish = aether_finish,
};
