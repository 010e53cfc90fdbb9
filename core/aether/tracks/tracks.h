// Tracks of objects that come and go. A row is one object in one frame; rows are ordered by scene, frame and object,
// and only frames that hold something exist, so memory is linear in rows. Everything is in the data's own units.
#pragma once

#include <math.h>
#include <stdint.h>

#include "core/base/arena.h"
#include "core/base/error.h"

enum { TRACKS_MAX_DIMS = 3, TRACKS_MAX_CLASSES = 64, NO_ROW = -1 };

// PART_FITTED is no frame's own: it asks for the training and validation parts as one.
typedef enum { PART_TRAIN, PART_VALIDATION, PART_TEST, PART_COUNT, PART_FITTED } Part;

typedef struct {
    int32_t first_row, row_count;
    int32_t scene;
    int32_t part;   // a Part, or PART_COUNT when unused; all PART_TRAIN until tracks_split
    int64_t number; // in steps of dt; frames follow each other when it goes up by one
    double time;    // as the source gave it, before any time scale
} TrackFrame;

static inline bool frame_in_part(const TrackFrame *frame, Part part) {
    return part == PART_FITTED ? frame->part <= PART_VALIDATION : frame->part == (int32_t)part;
}

typedef struct {
    int32_t first_frame, frame_count;
    int32_t id;         // its index in the source
    double time_origin; // the time that tracks_seconds counts from
} TrackScene;

typedef struct {
    Arena arena;
    int dims;                       // 1, 2 or 3
    double dt;                      // seconds from one frame to the next
    double time_scale;              // seconds per unit of a frame's `time`
    double box[TRACKS_MAX_DIMS];    // the period along each axis, or 0. Positions may lie in any image: see box.h
    double corner[TRACKS_MAX_DIMS]; // the box's lowest, for drawing
    size_t scene_count, frame_count, row_count;
    TrackScene *scenes;
    TrackFrame *frames;

    double *positions;        // [rows][dims]
    double *velocities;       // [rows][dims], per second; 0 where unknown: see tracks_velocity_known
    double *headings;         // [rows][dims], unit vectors from a heading column, or NULL
    double *responses;        // [rows] given factors with a mean size of 1, or NULL
    double *strengths;        // the same
    int32_t *previous, *next; // [rows] the same object's row one frame away, or NO_ROW. Links do cross parts.
    int32_t *objects;         // [rows] the object's index in the source, the same across a gap
    uint8_t *classes;         // [rows] below class_count; all 0 without classes

    bool velocities_given;                   // false: they are backward differences, (p - p_previous) / dt
    int class_count;                         // 0 when there are none, or they are hidden
    bool classes_numeric;                    // class_values are the user's numbers, not the ranks of names
    double class_values[TRACKS_MAX_CLASSES]; // ascending
} Tracks;

void tracks_free(Tracks *tracks);

// The time that a varying field sees: the source's own, in seconds. It counts from the scene's start where times are
// dates, or scenes have clocks of their own.
static inline double tracks_seconds(const Tracks *tracks, size_t frame) {
    const TrackFrame *at = &tracks->frames[frame];
    return (at->time - tracks->scenes[at->scene].time_origin) * tracks->time_scale;
}

// The most rows in one frame.
size_t tracks_largest_frame(const Tracks *tracks);

// The lowest and highest value of one coordinate in the first `rows` rows.
void tracks_span(const Tracks *tracks, int axis, size_t rows, double span[2]);

// The index of the class with this value, or -1.
int tracks_class_of(const Tracks *tracks, double value);

// About how much memory tracks of this size hold.
size_t tracks_bytes(size_t rows, size_t frames, int dims);

// Steps measured from jittered times differ a little from one recording to the next.
static inline bool same_frame_step(double dt, double other) {
    return fabs(dt - other) <= 0.01 * other;
}

// A backward difference is unknown on the first row of a track.
static inline bool tracks_velocity_known(const Tracks *tracks, size_t row) {
    return tracks->velocities_given || tracks->previous[row] != NO_ROW;
}

// The same object `frames` later (earlier when negative), or NO_ROW if its track ends first.
int32_t tracks_follow(const Tracks *tracks, int32_t row, int frames);

// Moves `position` on to that of a row one frame later. In a box it is not wrapped, as forecasts are not.
void tracks_follow_position(const Tracks *tracks, int32_t row, double *position);

// Whether the next frame follows this one in the same scene, without a gap.
bool tracks_frame_continues(const Tracks *tracks, size_t frame);

// How many of the frames after this one follow it without a gap and lie in `part`, up to `most`.
int tracks_frames_ahead(const Tracks *tracks, size_t frame, Part part, int most);

// How many of the frames before this one lead up to it without a gap, up to `most`.
int tracks_frames_behind(const Tracks *tracks, size_t frame, int most);
