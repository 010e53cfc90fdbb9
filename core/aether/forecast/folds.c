#include "core/aether/forecast/folds.h"

#include <stdlib.h>

#include "core/base/numbers.h"

static Cases view_of(const Cases *cases, Arena *arena) {
    Cases view = *cases;
    view.targets = ARENA_NEW(arena, int, cases->count);
    return view;
}

Folds folds_create(const Cases *cases, Arena *arena) {
    Folds folds = {.all = *cases, .judged = view_of(cases, arena)};
    for (int fold = 0; fold < FOLD_COUNT; fold++) {
        folds.kept[fold] = view_of(cases, arena);
        folds.held[fold] = view_of(cases, arena);
    }
    return folds;
}

// Sets the fold of each frame that is fitted. The training part's are in order, and hold equal numbers of rows.
static void deal_frames(const Tracks *tracks, uint8_t *frame_folds) {
    size_t rows = 0, dealt = 0;
    for (size_t frame = 0; frame < tracks->frame_count; frame++)
        rows += tracks->frames[frame].part == PART_TRAIN ? (size_t)tracks->frames[frame].row_count : 0;
    for (size_t frame = 0; frame < tracks->frame_count; frame++) {
        const bool training = tracks->frames[frame].part == PART_TRAIN;
        frame_folds[frame] = (uint8_t)(training ? dealt * VALIDATION_FOLD / MAX(rows, 1) : VALIDATION_FOLD);
        dealt += training ? (size_t)tracks->frames[frame].row_count : 0;
    }
}

// `step_folds` are those of the frames after its origin.
static void deal_subject(const Folds *folds, size_t subject, const uint8_t *step_folds) {
    for (int step = 0; step < folds->all.targets[subject]; step++) {
        const int own = step_folds[step];
        for (int fold = 0; fold < FOLD_COUNT; fold++) {
            int *targets = fold == own ? &folds->held[fold].targets[subject] : &folds->kept[fold].targets[subject];
            *targets += *targets == step;
        }
        folds->judged.targets[subject] = MAX(folds->judged.targets[subject], folds->held[own].targets[subject]);
    }
}

bool folds_deal(const Folds *folds, const Tracks *tracks) {
    const Cases *cases = &folds->all;
    uint8_t *frame_folds = calloc(tracks->frame_count, sizeof *frame_folds);
    if (!frame_folds)
        return false;
    deal_frames(tracks, frame_folds);
    for (size_t frame = 0; frame < cases->frame_count; frame++)
        for (size_t subject = cases->first[frame]; subject < cases->first[frame + 1]; subject++)
            deal_subject(folds, subject, frame_folds + cases->origins[frame] + 1);
    free(frame_folds);
    return true;
}
