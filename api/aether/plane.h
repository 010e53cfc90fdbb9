// A grid of points through the data: a line in 1-D, all of it in 2-D, and a slice in 3-D.
#pragma once

#include "api/aether/field_query.h"

typedef struct {
    int sides;              // 1 or 2
    int axes[2];            // across and up
    double low[2], high[2]; // along those
    int normal;             // the third axis, in 3-D
    double depth;           // along that
    double velocity[TRACKS_MAX_DIMS];
    double time;
    size_t columns, rows; // for the caller to set
} Plane;

// Reads the URL parameters that follow.
bool plane_choose(Plane *plane, const FieldQuery *query, const json_t *parameters, Error *error);

// clang-format off
#define PLANE_OPTIONS \
    {"velocity", OPTION_STRING, "The objects' velocity, such as 1.2,0; by default rest, unless the data have few slow ones.", \
     .max = 100}, \
    {"class", OPTION_STRING, "The objects' class; by default 1, or else the first."}, \
    {"scene", OPTION_STRING, "For a dynamic field: a scene's id in the data; by default the first of the test part."}, \
    {"time", OPTION_NUMBER, "For a varying field, in seconds; by default the middle of the data."}, \
    {"view", OPTION_STRING, "The part to show, as left,right,bottom,top; by default all the data.", .max = 200}, \
    {"axis", OPTION_STRING, "In 3-D: the axis that the slice is across.", "\"z\"", .choices = AXIS_NAMES}, \
    {"slice", OPTION_NUMBER, "In 3-D: where along that axis; by default the data's median."}
// clang-format on

// Evaluates the grid, row by row from the lowest.
bool plane_sample(const Plane *plane, const FieldQuery *query, FieldSamples *samples, Error *error);

// Of the samples' field within the plane, over the points with support: [points], and NaN at the others. NULL without
// memory.
double *plane_potential(const Plane *plane, const FieldQuery *query, const FieldSamples *samples, double *circulation);

// The span of the data along an axis, without its farthest strays.
void plane_span(const FieldQuery *query, int axis, double *low, double *high);
