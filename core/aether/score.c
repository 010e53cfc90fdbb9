#include "core/aether/score.h"

#include "core/aether/bootstrap.h"
#include "core/aether/vectors.h"
#include "core/base/numbers.h"

// Entrants are the baselines, then the model.
enum { MODEL = BASELINE_COUNT, ENTRANTS };
enum { MAX_CHUNKS = 128 };             // sums are kept by chunk of windows, so that their order is fixed
enum { MEDIAN_ERRORS = 500000 };       // past this many, medians come from evenly spaced tracks
static const double LEAST_LEAD = 0.01; // as a share of the baseline's ADE; less is a tie, however sure

typedef struct {
    double state, position, distance;
} ErrorSums;

typedef struct {
    double *positions, *velocities; // [predict][rows][dims]
} Paths;

typedef struct {
    const Tracks *tracks;
    const Windows *windows;
    const Forecaster *forecaster;
    Baselines baselines;
    size_t predict, chunks;
    size_t track_count, *first_track; // scored tracks in all, and [windows] before each window
    size_t sample_stride, sample_count;
    Paths *window_paths, *track_paths; // [team members]
    ErrorSums *sums;                   // [chunks][ENTRANTS][predict]
    double *samples;                   // [ENTRANTS][predict][sample_count] squared errors of the state
    double *track_ades;                // [ENTRANTS][track_count]
    Lead *leads;                       // [track_count]
} Scoring;

// One entrant's forecast of one track, whose steps lie `stride` numbers apart.
static void score_track(const Scoring *scoring, size_t chunk, int entrant, size_t track, int32_t row, Paths path,
                        size_t stride) {
    const Tracks *tracks = scoring->tracks;
    int dims = tracks->dims;
    ErrorSums *sums = scoring->sums + (chunk * ENTRANTS + entrant) * scoring->predict;
    double total = 0;
    for (size_t step = 0; step < scoring->predict; step++) {
        row = tracks->next[row];
        size_t truth = (size_t)row * dims;
        double position = squared_distance(path.positions + step * stride, tracks->positions + truth, dims);
        double velocity = squared_distance(path.velocities + step * stride, tracks->velocities + truth, dims);
        double state = (scoring->forecaster->positions_only ? position : (position + velocity) / 2) / dims;
        sums[step].state += state;
        sums[step].position += position / dims;
        sums[step].distance += sqrt(position);
        total += sqrt(position);
        if (track % scoring->sample_stride == 0) {
            size_t sample =
                (entrant * scoring->predict + step) * scoring->sample_count + track / scoring->sample_stride;
            scoring->samples[sample] = isnan(state) ? INFINITY : state;
        }
    }
    scoring->track_ades[entrant * scoring->track_count + track] = total / (double)scoring->predict;
}

static void score_window(const Scoring *scoring, size_t chunk, size_t window, int member) {
    const Tracks *tracks = scoring->tracks;
    size_t origin = (size_t)scoring->windows->origins[window], dims = (size_t)tracks->dims;
    const TrackFrame *frame = &tracks->frames[origin];
    Paths all = scoring->window_paths[member], one = scoring->track_paths[member];
    scoring->forecaster->forecast(scoring->forecaster->context, member, origin, all.positions, all.velocities);
    size_t track = scoring->first_track[window];
    for (int32_t index = 0; index < frame->row_count; index++) {
        int32_t row = frame->first_row + index;
        if (!window_scores(tracks, scoring->windows->horizon, row))
            continue;
        Paths own = {all.positions + index * dims, all.velocities + index * dims};
        score_track(scoring, chunk, MODEL, track, row, own, frame->row_count * dims);
        for (int kind = 0; kind < BASELINE_COUNT; kind++) {
            baselines_forecast(&scoring->baselines, kind, tracks, row, one.positions, one.velocities);
            score_track(scoring, chunk, kind, track, row, one, dims);
        }
        scoring->leads[track++] = (Lead){.scene = frame->scene, .object = tracks->objects[row], .frame = frame->number};
    }
}

static void score_chunk(void *context, size_t chunk, int member) {
    const Scoring *scoring = context;
    size_t count = scoring->windows->count;
    for (size_t window = chunk * count / scoring->chunks; window < (chunk + 1) * count / scoring->chunks; window++)
        score_window(scoring, chunk, window, member);
}

static Paths *allocate_paths(int members, size_t numbers, Arena *arena) {
    Paths *paths = ARENA_NEW(arena, Paths, members);
    for (int member = 0; paths && member < members; member++)
        paths[member] = (Paths){ARENA_NEW(arena, double, numbers), ARENA_NEW(arena, double, numbers)};
    return paths;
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
    size_t path_numbers = scoring->predict * (size_t)tracks->dims;
    scoring->window_paths = allocate_paths(members, path_numbers * tracks_largest_frame(tracks), arena);
    scoring->track_paths = allocate_paths(members, path_numbers, arena);
    scoring->sums = ARENA_NEW(arena, ErrorSums, scoring->chunks * ENTRANTS * scoring->predict);
    scoring->samples = ARENA_NEW(arena, double, ENTRANTS * scoring->predict * scoring->sample_count);
    scoring->track_ades = ARENA_NEW(arena, double, ENTRANTS * scoring->track_count);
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
    for (size_t track = 0; track < count; track++)
        scoring->leads[track].amount =
            scoring->track_ades[scores->best * count + track] - scoring->track_ades[MODEL * count + track];
    double margin = bootstrap_margin(scoring->leads, count, scoring->windows->horizon, scratch);
    scores->margin = fmax(margin, LEAST_LEAD * scores->baselines[scores->best].ade);
    return !scratch->failed;
}

bool scores_measure(Scores *scores, const Tracks *tracks, const Windows *windows, const Forecaster *forecaster,
                    Team *team, Arena *arena, Error *error) {
    *scores = (Scores){0};
    Arena scratch = {0};
    Scoring scoring = {tracks, windows, forecaster};
    bool ok = prepare(&scoring, team_size(team), &scratch);
    if (ok)
        team_run(team, scoring.chunks, score_chunk, &scoring);
    for (int entrant = 0; ok && entrant < ENTRANTS; entrant++)
        ok = summarize(&scoring, entrant, entrant == MODEL ? &scores->model : &scores->baselines[entrant], arena);
    ok = ok && judge(&scoring, scores, &scratch);
    arena_free(&scratch);
    return ok || FAIL_NO_MEMORY(error);
}
