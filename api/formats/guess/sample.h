// The first rows of a table's columns, and what they show of each.
#pragma once

#include "api/formats/guess/title.h"
#include "api/formats/table/survey.h"
#include "core/base/arena.h"

#define NO_COLUMN SIZE_MAX

typedef struct {
    Title title;
    bool is_text, is_clock; // the second: it holds dates or clock times
    bool is_number;         // numbers or times that a job can use
    bool varies;            // over the whole table
    bool has_gaps;
    bool is_made_up; // the number that the reader gave each frame of a trajectory

    // Only for the columns that were sampled.
    double *values;  // [rows], NaN where missing; text is hashed
    uint32_t *order; // [present]: the rows that have a value, in its order
    size_t present;
    bool is_whole; // whole numbers, or text
    double spread; // the interquartile range, or else the range
    size_t distinct;
    double rising; // the share of its changes from row to row that are upward
} SampleColumn;

typedef struct {
    size_t rows, width;
    SampleColumn *columns;
    double *scratch;           // [rows]
    uint32_t *scratch_rows[2]; // [rows] each
    Arena arena;
} Sample;

// False without memory. Free the arena after that too.
bool sample_take(Sample *sample, Survey *survey);
