// Holds the finished model against the test part.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/aether/result.h"

enum { RESULT_FIELD_POINTS = 50000 };

typedef struct {
    AetherJob *job;
    Workspace *workspaces[TEAM_MAX_SIZE];
} Scoring;

// Forecasts for the scorer, and keeps those of the query data's windows on the way.
static bool forecast_and_keep(void *untyped, int member, size_t origin, double *positions, double *velocities) {
    const Scoring *scoring = untyped;
    AetherJob *job = scoring->job;
    Workspace *workspace = scoring->workspaces[member];
    if (!model_observe(workspace, &job->source.tracks, origin, job->settings.horizon.observe) ||
        !model_forecast(workspace, job->settings.horizon.predict, NULL, positions, velocities))
        return false;
    const int32_t *kept =
        bsearch(&(int32_t){(int32_t)origin}, job->kept.origins, job->kept.count, sizeof *kept, compare_origins);
    if (kept) {
        const size_t *offsets = job->query_data.first_forecast + (kept - job->kept.origins);
        memcpy(job->query_data.forecasts + offsets[0], positions, (offsets[1] - offsets[0]) * sizeof *positions);
    }
    return true;
}

static bool score_forecasts(AetherJob *job, Team *team, Scores *scores, Error *error) {
    Scoring scoring = {.job = job};
    job->query_data.forecasts = ARENA_NEW(&job->arena, double, job->query_data.first_forecast[job->kept.count]);
    bool ok = job->query_data.forecasts;
    for (int member = 0; ok && member < team_size(team); member++) {
        scoring.workspaces[member] = workspace_create(job->loaded);
        ok = scoring.workspaces[member];
    }
    Forecaster forecaster = {.forecast = forecast_and_keep,
                             .context = &scoring,
                             .positions_only = job->settings.model.target == TARGET_POSITION};
    ok = ok ? scores_measure(scores, &job->source.tracks, &job->scored, &forecaster, team, &job->arena, error)
            : FAIL_NO_MEMORY(error);
    for (int member = 0; member < team_size(team); member++)
        workspace_destroy(scoring.workspaces[member]);
    return ok;
}

static bool examine_field(AetherJob *job, Workspace *workspace, Findings *findings) {
    const Tracks *tracks = &job->source.tracks;
    if (job->truth_known) {
        FieldProbe probe;
        if (!field_probe_create(&probe, tracks, &job->simulation, PART_TEST, job->settings.horizon, RESULT_FIELD_POINTS,
                                &job->arena))
            return false;
        findings->field_error = field_probe_error(&probe, workspace);
    }
    size_t origin = job->kept.count > 0 ? (size_t)job->kept.origins[0] : tracks->frame_count - 1;
    if (!model_observe(workspace, tracks, origin, job->settings.horizon.observe))
        return false;
    findings->velocity_dependence = field_velocity_dependence(workspace, &job->query_data.survey);
    return true;
}

static bool list_objects(AetherJob *job, Team *team, Error *error) {
    QueryData *data = &job->query_data;
    Arena scratch = {0};
    ObjectFactors *objects;
    bool ok = forces_objects(model_forces(job->loaded), &job->source.tracks, team, &scratch, &objects,
                             &data->object_count, error);
    data->objects = ok ? ARENA_NEW(&job->arena, double, data->object_count *OBJECT_FIELDS) : NULL;
    for (size_t i = 0; data->objects && i < data->object_count; i++) {
        const double row[OBJECT_FIELDS] = {[OBJECT_SCENE] = job->source.tracks.scenes[objects[i].scene].id,
                                           [OBJECT_ID] = objects[i].object,
                                           [OBJECT_RESPONSE] = objects[i].response.value,
                                           [OBJECT_RESPONSE_ERROR] = objects[i].response.error,
                                           [OBJECT_STRENGTH] = objects[i].strength.value,
                                           [OBJECT_STRENGTH_ERROR] = objects[i].strength.error};
        memcpy(data->objects + i * OBJECT_FIELDS, row, sizeof row);
    }
    arena_free(&scratch);
    return ok && (data->objects || FAIL_NO_MEMORY(error));
}

bool findings_gather(Findings *findings, AetherJob *job, Team *team, Error *error) {
    const Forces *forces = model_forces(job->loaded);
    const Tracks *tracks = &job->source.tracks;
    *findings = (Findings){
        .has_scores = job->scored.count > 0, .has_forces = forces, .field_error = NAN, .velocity_dependence = NAN};
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++)
        findings->rows_unused += frame->part == PART_COUNT ? (size_t)frame->row_count : 0;
    if (findings->has_scores && !score_forecasts(job, team, &findings->scores, error))
        return false;
    if (forces) {
        forces_summarize(forces, &findings->forces);
        if (!forces_judge(forces, tracks, team, &findings->judgement, error) || !list_objects(job, team, error))
            return false;
    }
    if (job->settings.model.field == FIELD_NONE)
        return true;
    Workspace *workspace = workspace_create(job->loaded);
    bool ok = workspace && examine_field(job, workspace, findings);
    workspace_destroy(workspace);
    return ok || FAIL_NO_MEMORY(error);
}
