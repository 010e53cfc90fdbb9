// What the training part says about the data: its units, its size and its classes.
#pragma once

#include "core/aether/tracks/split.h"

// Doubles alone, so that it can be stored as an array of them beside the weights; new members go at the end.
// Lengths and times are in the data's units. Members marked "0.1.0" are 0 but in the models that it stored.
typedef struct {
    double dims, dt;
    double velocities_given, headings_given; // 0 or 1
    double centre[TRACKS_MAX_DIMS];          // the mean position
    double length;                           // the spread of positions along an axis
    double speed;                            // the RMS of one object's
    double acceleration, strongest;          // 0.1.0: the typical one, and the largest
    double spacing;                          // the median distance to the nearest neighbour
    double closest;                          // 0.1.0: the distance that one in a hundred is below
    double velocity_lag;                     // 0.1.0: frames by which given velocities trail the positions
    double velocity_change;                  // 0.1.0: in a frame, as a share of the speed
    double noisy;                            // 0.1.0: 1 when one frame's acceleration says little about the next
    double samples;                          // steps of one object that start with a known velocity
    double crowd;                            // the objects that share a frame, on average over objects
    double largest_frame;
    double class_count;     // 0 when none are given
    double classes_numeric; // 0 or 1
    double classes_hidden;  // 0.1.0: 1 when the model infers two classes
    double class_values[TRACKS_MAX_CLASSES];
} Scales;

enum { SCALES_COUNT = sizeof(Scales) / sizeof(double) };

// The part that models and baselines learn from: the training part or, when all the tracks are to be scored, the test.
Part learning_part(const Tracks *tracks);

// Reads that part alone. Fails when no object moves there.
bool scales_measure(Scales *scales, const Tracks *tracks, Error *error);

// Whether stored numbers could have come from scales_measure.
bool scales_valid(const Scales *scales);
