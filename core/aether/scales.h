// What the training part says about the data: its units, its noise and its classes.
#pragma once

#include "core/aether/tracks/split.h"

// Doubles alone, so that it can be stored as an array of them beside the weights; new members go at the end.
// Lengths and times are in the data's units.
typedef struct {
    double dims, dt;
    double velocities_given, headings_given; // 0 or 1
    double centre[TRACKS_MAX_DIMS];          // the mean position
    double length;                           // the spread of positions along an axis
    double speed, acceleration;              // typical of one object
    double strongest;                        // the largest acceleration seen
    double spacing;                          // the median distance to the nearest neighbour
    double closest;                          // and the distance that one in a hundred is below
    double velocity_lag;                     // frames by which given velocities trail the positions
    double agitation;                        // how much a frame changes velocities, as a share of them
    double noisy;                            // 1 when one frame's acceleration says little about the next
    double samples;                          // steps of one object in the training part
    double crowd;                            // the objects that share a frame, on average over objects
    double largest_frame;
    double class_count;     // 0 when none are given
    double classes_numeric; // 0 or 1
    double classes_hidden;  // 1 when none are given, yet objects are plainly of two kinds
    double class_values[TRACKS_MAX_CLASSES];
    double bending; // the part of the agitation that lasts from one frame to the next, as a tracker's noise does not
    double lawful;  // 1 when forces are smooth, if only once noise is averaged out; 0 for whim, as of people
} Scales;

enum { SCALES_COUNT = sizeof(Scales) / sizeof(double) };

// Reads the training part alone. Fails when no object moves there.
bool scales_measure(Scales *scales, const Tracks *tracks, Error *error);

// Whether stored numbers could have come from scales_measure.
bool scales_valid(const Scales *scales);
