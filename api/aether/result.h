// What came of a job: the findings on its best model, and the result that reports them.
#pragma once

#include "api/aether/job.h"
#include "core/aether/forecast/score.h"

typedef struct {
    bool has_scores; // some test track is long enough to forecast
    Scores scores;
    bool has_forces; // the model has a posterior, and so these two
    ForcesSummary forces;
    ForceJudgement judgement;
    double field_error, velocity_dependence; // NaN where they do not apply
    size_t rows_unused;                      // by the split
} Findings;

// Judges job->loaded, and completes the job's query data with the forecasts and the objects' factors.
bool findings_gather(Findings *findings, AetherJob *job, Team *team, Error *error);

extern const Option AETHER_RESULT;

// New values, or NULL without memory.
json_t *result_json(const AetherJob *job, const Findings *findings);
json_t *summary_json(const AetherJob *job, const Findings *findings);
