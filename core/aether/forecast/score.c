#include "core/aether/forecast/score.h"

#include <string.h>

#include "core/aether/forecast/bootstrap.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

// Entrants are the baselines, then the model.
enum { MODEL = BASELINE_COUNT, ENTRANTS };
enum { MAX_CHUNKS = 128 };             // sums are kept by chunk of windows, so that their order is fixed
enum { MEDIAN_ERRORS = 500000 };       // past this many, medians come from evenly spaced tracks
static const double LEAST_LEAD = 0.01; // as a share of the baseline's ADE; less is a tie, however sure

typedef struct {
    double state, position, distance;
} ErrorSums;

// A track's ADE, and the same once the error that its window's objects share is taken off.
typedef struct {
    double whole, own;
} TrackError;

// One thread's memory, and the window it is at.
typedef struct {
    double *positions, *velocities; // [predict][frame_rows][dims]
    int32_t *scored, *rows;         // each scored object's index in the origin frame, and its row at the current step
    double *truths;                 // [scored][dims] their true positions at that step
    int32_t first_row;
    size_t frame_rows;
} Member;

typedef struct {
    const Tracks *tracks;
    const Windows *windows;
    const Forecaster *forecaster;
    Baselines baselines;
    size_t predict, chunks;
    size_t track_count, *first_track; // scored tracks in all, and [windows] before each window
    size_t sample_stride, sample_count;
    Member *members;          // [team members]
    ErrorSums *sums;          // [chunks][ENTRANTS][predict]
    double *samples;          // [ENTRANTS][predict][sample_count] squared errors of the state
    TrackError *track_errors; // [ENTRANTS][track_count]
    Lead *leads;              // [track_count]
    bool failed[MAX_CHUNKS];
} Scoring;

// Turns the forecasts of the scored rows into their errors, and sets `common` to the mean error in position.
static void subtract_truth(const Tracks *tracks, const Member *own, size_t step, size_t count, double *common) {
    size_t dims = (size_t)tracks->dims;
    for (size_t i = 0; i < count; i++) {
        own->rows[i] = tracks->next[own->rows[i]];
        tracks_follow_position(tracks, own->rows[i], own->truths + i * dims);
        size_t truth = (size_t)own->rows[i] * dims;
        size_t at = (step * own->frame_rows + own->scored[i]) * dims;
        for (size_t axis = 0; axis < dims; axis++) {
            own->positions[at + axis] -= own->truths[i * dims + axis];
            own->velocities[at + axis] -= tracks->velocities[truth + axis];
            common[axis] += own->positions[at + axis] / (double)count;
        }
    }
}

// Scores the forecasts that the member holds, of `count` tracks from `first_track` on.
static void score_entrant(const Scoring *scoring, const Member *own, size_t chunk, int entrant, size_t first_track,
                          size_t count) {
    int dims = scoring->tracks->dims;
    for (size_t i = 0; i < count; i++) {
        own->rows[i] = own->first_row + own->scored[i];
        memcpy(own->truths + i * dims, scoring->tracks->positions + (size_t)own->rows[i] * dims, dims * sizeof(double));
    }
    for (size_t step = 0; step < scoring->predict; step++) {
        double common[TRACKS_MAX_DIMS] = {0};
        subtract_truth(scoring->tracks, own, step, count, common);
        ErrorSums *sums = &scoring->sums[(chunk * ENTRANTS + entrant) * scoring->predict + step];
        double *samples = scoring->samples + (entrant * scoring->predict + step) * scoring->sample_count;
        for (size_t i = 0, track = first_track; i < count; i++, track++) {
            size_t at = (step * own->frame_rows + own->scored[i]) * dims;
            double position = vector_dot(own->positions + at, own->positions + at, dims);
            double velocity = vector_dot(own->velocities + at, own->velocities + at, dims);
            double state = (scoring->forecaster->positions_only ? position : (position + velocity) / 2) / dims;
            sums->state += state;
            sums->position += position / dims;
            sums->distance += sqrt(position);
            TrackError *error = &scoring->track_errors[entrant * scoring->track_count + track];
            error->whole += sqrt(position) / (double)scoring->predict;
            error->own += vector_distance(own->positions + at, common, dims) / (double)scoring->predict;
            if (track % scoring->sample_stride == 0)
                samples[track / scoring->sample_stride] = isnan(state) ? INFINITY : state;
        }
    }
}

static bool score_window(const Scoring *scoring, size_t chunk, size_t window, int member) {
    const Tracks *tracks = scoring->tracks;
    size_t origin = (size_t)scoring->windows->origins[window], dims = (size_t)tracks->dims;
    const TrackFrame *frame = &tracks->frames[origin];
    size_t first_track = scoring->first_track[window], count = 0;
    Member own = scoring->members[member];
    own.first_row = frame->first_row;
    own.frame_rows = (size_t)frame->row_count;
    for (int32_t index = 0; index < frame->row_count; index++)
        if (window_scores(tracks, scoring->windows->horizon, frame->first_row + index)) {
            scoring->leads[first_track + count] = (Lead){
                .scene = frame->scene, .object = tracks->objects[frame->first_row + index], .frame = frame->number};
            own.scored[count++] = index;
        }
    if (!scoring->forecaster->forecast(scoring->forecaster->context, member, origin, own.positions, own.velocities))
        return false;
    score_entrant(scoring, &own, chunk, MODEL, first_track, count);
    for (int kind = 0; kind < BASELINE_COUNT; kind++) {
        for (const int32_t *index = own.scored; index < own.scored + count; index++)
            baselines_forecast(&scoring->baselines, kind, tracks, frame->first_row + *index, own.frame_rows * dims,
                               own.positions + *index * dims, own.velocities + *index * dims);
        score_entrant(scoring, &own, chunk, kind, first_track, count);
    }
    return true;
}

static void score_chunk(void *context, size_t chunk, int member) {
    Scoring *scoring = context;
    size_t count = scoring->windows->count;
    for (size_t window = chunk * count / scoring->chunks; window < (chunk + 1) * count / scoring->chunks; window++)
        scoring->failed[chunk] |= !score_window(scoring, chunk, window, member);
}

static Member *allocate_members(const Scoring *scoring, int count, Arena *arena) {
    size_t rows = tracks_largest_frame(scoring->tracks),
           numbers = scoring->predict * rows * (size_t)scoring->tracks->dims;
    Member *members = ARENA_NEW(arena, Member, count);
    for (int i = 0; members && i < count; i++)
        members[i] = (Member){.positions = ARENA_NEW(arena, double, numbers),
                              .velocities = ARENA_NEW(arena, double, numbers),
                              .scored = ARENA_NEW(arena, int32_t, rows),
                              .rows = ARENA_NEW(arena, int32_t, rows),
                              .truths = ARENA_NEW(arena, double, rows *TRACKS_MAX_DIMS)};
    return members;
}

static bool prepare(Scoring *scoring, int members, Arena *arena) {
    const Tracks *tracks = scoring->tracks;
    const Windows *windows = scoring->windows;
    scoring->predict = (size_t)windows->horizon.predict;
    scoring->chunks = MIN(windows->count, MAX_CHUNKS);
    scoring->first_track = ARENA_NEW(arena, size_t, windows->count);
    for (size_t window = 0; scoring->first_track && window < windows->count; window++) {
        scoring->first_track[window] = scoring->track_count;
        scoring->track_count += window_scored_count(tracks, windows->horizon, (size_t)windows->origins[window]);
    }
    scoring->sample_stride = 1 + scoring->track_count * scoring->predict / MEDIAN_ERRORS;
    scoring->sample_count = divide_up(scoring->track_count, scoring->sample_stride);
    scoring->members = allocate_members(scoring, members, arena);
    scoring->sums = ARENA_NEW(arena, ErrorSums, scoring->chunks * ENTRANTS * scoring->predict);
    scoring->samples = ARENA_NEW(arena, double, ENTRANTS * scoring->predict * scoring->sample_count);
    scoring->track_errors = ARENA_NEW(arena, TrackError, ENTRANTS * scoring->track_count);
    scoring->leads = ARENA_NEW(arena, Lead, scoring->track_count);
    return baselines_fit(&scoring->baselines, tracks, windows->horizon, arena) && !arena->failed;
}

static bool summarize(const Scoring *scoring, int entrant, Score *score, Arena *arena) {
    size_t predict = scoring->predict;
    double *lists = ARENA_NEW(arena, double, 4 * predict), count = (double)scoring->track_count;
    if (!lists)
        return false;
    *score = (Score){lists, lists + predict, lists + 2 * predict, lists + 3 * predict};
    double *samples = scoring->samples + entrant * predict * scoring->sample_count;
    for (size_t step = 0; step < predict; step++) {
        for (size_t chunk = 0; chunk < scoring->chunks; chunk++) {
            const ErrorSums *sums = &scoring->sums[(chunk * ENTRANTS + entrant) * predict + step];
            score->mse_by_step[step] += sums->state / count;
            score->position_mse_by_step[step] += sums->position / count;
            score->distance_by_step[step] += sums->distance / count;
        }
        score->median_se_by_step[step] = quantile(samples + step * scoring->sample_count, scoring->sample_count, 0.5);
        score->position_mse += score->position_mse_by_step[step] / (double)predict;
        score->ade += score->distance_by_step[step] / (double)predict;
    }
    score->median_se = quantile(samples, predict * scoring->sample_count, 0.5);
    score->fde = score->distance_by_step[predict - 1];
    return true;
}

static bool judge(const Scoring *scoring, Scores *scores, Arena *scratch) {
    for (int kind = 0; kind < BASELINE_COUNT; kind++)
        if (scores->baselines[kind].ade < scores->baselines[scores->best].ade)
            scores->best = kind;
    size_t count = scoring->track_count;
    const TrackError *rival = scoring->track_errors + scores->best * count,
                     *model = scoring->track_errors + MODEL * count;
    for (size_t track = 0; track < count; track++) {
        scoring->leads[track].amounts[LEAD_WHOLE] = rival[track].whole - model[track].whole;
        scoring->leads[track].amounts[LEAD_OWN] = rival[track].own - model[track].own;
    }
    double margin = bootstrap_margin(scoring->leads, count, scoring->windows->horizon, scratch);
    scores->margin = fmax(margin, LEAST_LEAD * scores->baselines[scores->best].ade);
    return !scratch->failed;
}

static size_t most_scored_rows(Horizon horizon) {
    return MOST_SCORED_POSITIONS / (size_t)(horizon.observe + horizon.predict);
}

bool scored_windows_find(Windows *windows, const Tracks *tracks, Horizon horizon, Arena *arena) {
    if (!windows_find(windows, tracks, PART_TEST, horizon, arena))
        return false;
    windows_thin_to_rows(windows, tracks, most_scored_rows(horizon));
    return true;
}

size_t scores_memory(Horizon horizon, int dims, size_t rows, size_t largest_frame, int threads) {
    const size_t predict = (size_t)horizon.predict, tracks = MIN(rows, most_scored_rows(horizon) + largest_frame);
    const size_t forecasts = (size_t)threads * 2 * predict * largest_frame * (size_t)dims * sizeof(double);
    const size_t each_entrant = MIN(tracks * predict, MEDIAN_ERRORS) * sizeof(double) + tracks * sizeof(TrackError) +
                                MAX_CHUNKS * predict * sizeof(ErrorSums);
    return forecasts + ENTRANTS * each_entrant + tracks * sizeof(Lead);
}

bool scores_measure(Scores *scores, const Tracks *tracks, const Windows *windows, const Forecaster *forecaster,
                    Team *team, Arena *arena, Error *error) {
    *scores = (Scores){0};
    Arena scratch = {0};
    Scoring scoring = {tracks, windows, forecaster};
    bool ok = prepare(&scoring, team_size(team), &scratch);
    if (ok)
        team_run(team, scoring.chunks, score_chunk, &scoring);
    for (size_t chunk = 0; chunk < scoring.chunks; chunk++)
        ok = ok && !scoring.failed[chunk];
    for (int entrant = 0; ok && entrant < ENTRANTS; entrant++)
        ok = summarize(&scoring, entrant, entrant == MODEL ? &scores->model : &scores->baselines[entrant], arena);
    ok = ok && judge(&scoring, scores, &scratch);
    arena_free(&scratch);
    return ok || FAIL_NO_MEMORY(error);
}
