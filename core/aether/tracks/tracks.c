#include "core/aether/tracks/tracks.h"

#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

void tracks_free(Tracks *tracks) {
    arena_free(&tracks->arena);
    *tracks = (Tracks){0};
}

size_t tracks_largest_frame(const Tracks *tracks) {
    int32_t largest = 0;
    for (size_t frame = 0; frame < tracks->frame_count; frame++)
        largest = MAX(largest, tracks->frames[frame].row_count);
    return (size_t)largest;
}

void tracks_span(const Tracks *tracks, int axis, size_t rows, double span[2]) {
    span[0] = INFINITY;
    span[1] = -INFINITY;
    for (size_t row = 0; row < rows; row++) {
        double value = tracks->positions[row * (size_t)tracks->dims + (size_t)axis];
        span[0] = MIN(span[0], value);
        span[1] = MAX(span[1], value);
    }
}

int tracks_class_of(const Tracks *tracks, double value) {
    for (int index = 0; index < tracks->class_count; index++)
        if (tracks->class_values[index] == value)
            return index;
    return -1;
}

size_t tracks_bytes(size_t rows, size_t frames, int dims) {
    size_t row_bytes = 2 * (size_t)dims * sizeof(double) + 3 * sizeof(int32_t) + sizeof(uint8_t);
    return rows * row_bytes + frames * (sizeof(TrackFrame) + sizeof(TrackScene));
}

int32_t tracks_follow(const Tracks *tracks, int32_t row, int frames) {
    for (; frames > 0 && row != NO_ROW; frames--)
        row = tracks->next[row];
    for (; frames < 0 && row != NO_ROW; frames++)
        row = tracks->previous[row];
    return row;
}

void tracks_follow_position(const Tracks *tracks, int32_t row, double *position) {
    const double *seen = tracks->positions + (size_t)row * tracks->dims;
    double step[TRACKS_MAX_DIMS];
    box_offset(tracks->box, tracks->dims, position, seen, step);
    for (int axis = 0; axis < tracks->dims; axis++)
        position[axis] = tracks->box[axis] > 0 ? position[axis] + step[axis] : seen[axis];
}

bool tracks_frame_continues(const Tracks *tracks, size_t frame) {
    const TrackFrame *now = &tracks->frames[frame];
    return frame + 1 < tracks->frame_count && now[1].scene == now->scene && now[1].number == now->number + 1;
}

int tracks_frames_ahead(const Tracks *tracks, size_t frame, Part part, int most) {
    int count = 0;
    while (count < most && tracks_frame_continues(tracks, frame + count) &&
           frame_in_part(&tracks->frames[frame + count + 1], part))
        count++;
    return count;
}

int tracks_frames_behind(const Tracks *tracks, size_t frame, int most) {
    int count = 0;
    while (count < most && (size_t)count < frame && tracks_frame_continues(tracks, frame - count - 1))
        count++;
    return count;
}
