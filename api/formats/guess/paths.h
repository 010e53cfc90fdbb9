// A sample's rows linked into one path for each object, and measures of how columns run along them.
#pragma once

#include "api/formats/guess/sample.h"

// Any of the three may be NO_COLUMN. Without a time, rows keep their order.
typedef struct {
    size_t time, object, scene;
} Keys;

typedef struct {
    uint32_t from, to; // a row and the next of its path
} Link;

typedef struct {
    Keys keys;
    Link *links; // [rows]
    size_t link_count, path_count;
    size_t repeats; // rows with the same time as another of their path
} Paths;

// `links` must have room.
void paths_link(const Sample *sample, Keys keys, Paths *paths);

// The share of links that take about the usual time.
double paths_evenness(const Sample *sample, const Paths *paths);
// The median change of a column in a link, over its spread: near 1 for values that follow no path.
double paths_roughness(const Sample *sample, const Paths *paths, size_t column);
// The share of links in which a column changes.
double paths_changing(const Sample *sample, const Paths *paths, size_t column);
// The factor c in Δposition = c · velocity · Δtime, or NaN if the links agree on none.
double paths_velocity_factor(const Sample *sample, const Paths *paths, size_t position, size_t velocity);
