#include "core/aether/train/batch.h"

#include <string.h>

#include "core/aether/model/class_fit.h"
#include "core/aether/model/scene_field.h"
#include "core/aether/train/observation.h"
#include "core/base/numbers.h"

enum { FIRST_EPOCH_STREAM = 1 };

static bool starts_training(const Tracks *tracks, size_t frame) {
    const TrackFrame *at = &tracks->frames[frame];
    if (at->part != PART_TRAIN || tracks_frames_ahead(tracks, frame, PART_TRAIN, 1) == 0)
        return false;
    for (int32_t row = at->first_row; row < at->first_row + at->row_count; row++)
        if (tracks->next[row] != NO_ROW && tracks_velocity_known(tracks, row))
            return true;
    return false;
}

size_t deck_origins(const Tracks *tracks, int32_t *origins) {
    size_t count = 0;
    for (size_t frame = 0; frame < tracks->frame_count; frame++) {
        if (!starts_training(tracks, frame))
            continue;
        if (origins)
            origins[count] = (int32_t)frame;
        count++;
    }
    return count;
}

Deck deck_create(const Tracks *tracks, size_t count, uint64_t seed, Arena *arena) {
    Deck deck = {.count = count, .epoch = -1, .seed = seed, .origins = ARENA_NEW(arena, int32_t, count)};
    deck.order = ARENA_NEW(arena, int32_t, count);
    if (deck.origins)
        deck_origins(tracks, deck.origins);
    return deck;
}

static void shuffle(Deck *deck, int64_t epoch) {
    Random random = random_seeded(deck->seed, FIRST_EPOCH_STREAM + epoch);
    for (size_t i = 0; i < deck->count; i++) {
        const size_t other = random_below(&random, i + 1);
        deck->order[i] = deck->order[other];
        deck->order[other] = deck->origins[i];
    }
    deck->epoch = epoch;
}

void deck_deal(Deck *deck, int64_t first, size_t count, int32_t *origins) {
    for (size_t i = 0; i < count; i++) {
        const size_t number = first + i;
        if ((int64_t)(number / deck->count) != deck->epoch)
            shuffle(deck, (int64_t)(number / deck->count));
        origins[i] = deck->order[number % deck->count];
    }
}

// Frames wait in the pack until it is full.
typedef struct {
    const BatchRun *run;
    Tally *tally;
    float *gradient;
    int ahead[PACK_OBJECTS];
} Packer;

static void flush(Packer *packer) {
    Pack *pack = &packer->run->rollout.workspace->pack;
    if (pack->count > 0)
        rollout_score(&packer->run->rollout, packer->ahead, packer->run->loss, packer->tally, packer->gradient);
    pack_clear(pack);
}

// Where the history that serves an origin ends. Training may read on, to have as much of it as a forecast would.
static size_t history_end(const BatchRun *run, size_t origin) {
    const Tracks *tracks = run->rollout.tracks;
    const int missing = run->horizon.observe - 1 - tracks_frames_behind(tracks, origin, run->horizon.observe - 1);
    return origin + (run->part == PART_TRAIN ? tracks_frames_ahead(tracks, origin, PART_TRAIN, missing) : 0);
}

static void infer_classes(const BatchRun *run, size_t origin, uint8_t *classes) {
    const Tracks *tracks = run->rollout.tracks;
    const size_t last = history_end(run, origin);
    uint8_t *found = run->rollout.workspace->observed_classes;
    class_fit(run->rollout.model, run->rollout.workspace, tracks, last, run->horizon.observe, found);
    for (int32_t i = 0; i < tracks->frames[origin].row_count; i++) {
        const int32_t row = tracks_follow(tracks, tracks->frames[origin].first_row + i, (int)(last - origin));
        if (row != NO_ROW)
            classes[i] = found[row - tracks->frames[last].first_row];
    }
}

static void add_frame(Packer *packer, size_t frame) {
    const BatchRun *run = packer->run;
    const Model *model = run->rollout.model;
    const Tracks *tracks = run->rollout.tracks;
    Workspace *workspace = run->rollout.workspace;
    Pack *pack = &workspace->pack;
    const int objects = tracks->frames[frame].row_count;
    if (!pack_has_room(pack, objects, rollout_pack_limit(&run->rollout, objects)))
        flush(packer);
    packer->ahead[pack->frame_count] = tracks_frames_ahead(tracks, frame, run->part, run->horizon.predict);
    pack_add(pack, &model->units, tracks, run->classes, frame, run->horizon.observe);
    if (run->infers_classes && model->classes_hidden)
        infer_classes(run, frame, pack->classes + pack->count - objects);
}

// One field serves frames from anywhere in its history, or just after it.
static void add_shared_frames(Packer *packer, size_t origin) {
    const BatchRun *run = packer->run;
    const Tracks *tracks = run->rollout.tracks;
    const int observe = run->horizon.observe;
    const size_t last = history_end(run, origin), first = origin - tracks_frames_behind(tracks, origin, observe - 1);
    const size_t end = last + tracks_frames_ahead(tracks, last, run->part, observe);
    scene_field_find(run->rollout.model, run->rollout.workspace, tracks, last, observe);
    Random random = random_seeded(run->seed, frame_key(tracks, origin));
    add_frame(packer, origin);
    for (int i = 1; i < FRAMES_PER_SCENE_FIELD; i++)
        add_frame(packer, first + random_below(&random, end - first));
}

static void run_scene(Packer *packer, size_t origin) {
    const BatchRun *run = packer->run;
    const Model *model = run->rollout.model;
    Workspace *workspace = run->rollout.workspace;
    if (run->shares_fields) {
        add_shared_frames(packer, origin);
    } else {
        scene_field_find(model, workspace, run->rollout.tracks, origin, run->horizon.observe);
        add_frame(packer, origin);
    }
    flush(packer);
    if (packer->gradient && !run->rollout.forces_frozen)
        film_backward(&model->field.film, &model->parameters, &workspace->field.film, packer->gradient);
}

void batch_run(const BatchRun *run, const int32_t *origins, size_t count, Tally *tally, float *gradient) {
    const Model *model = run->rollout.model;
    Workspace *workspace = run->rollout.workspace;
    Packer packer = {run, tally, gradient};
    workspace_refresh(model, workspace);
    pack_clear(&workspace->pack);
    for (size_t i = 0; i < count; i++) {
        if (model->field.dynamic)
            run_scene(&packer, origins[i]);
        else
            add_frame(&packer, origins[i]);
    }
    flush(&packer);
    if (gradient && model->physical)
        pair_law_backward(&model->pairs, &model->parameters, &workspace->pairs, gradient);
}
