// What the readers of dumps and XYZ files share: lines of words in, and frames of records out.
#pragma once

#include "api/formats/dataset.h"
#include "api/formats/particles.h"
#include "api/formats/table/rows.h"

enum { MAX_ATOM_COLUMNS = 512, ATOM_NAME_BYTES = 64 };

typedef struct {
    Bytes rest;    // of the file
    Bytes text;    // the current line, trimmed
    size_t number; // its number, from 1
    size_t count;  // of its words, some of which may not be kept
    Bytes words[MAX_ATOM_COLUMNS];
} Lines;

// Both are false at the end of the file.
bool lines_next(Lines *lines);
bool lines_next_filled(Lines *lines); // passes over blank ones

bool word_is(Bytes word, const char *text); // in any case
bool word_number(Bytes word, double *number);
bool word_count(Bytes word, size_t *count);

// The rows of `edges` span the cell, from `corner`.
typedef struct {
    double corner[BOX_AXES], edges[BOX_AXES][BOX_AXES];
    bool periodic[BOX_AXES];
} Box;

typedef struct {
    char name[ATOM_NAME_BYTES];
    bool is_text, is_dropped;
    size_t offset; // in a record
} Field;

// Start one as {0}, with `particles` set.
typedef struct {
    Particles *particles;
    Field fields[MAX_ATOM_COLUMNS];
    size_t field_count, record_size;
    char *record; // the row being filled
    size_t frames;
    Box box; // of the first frame
    char box_problem[256];
} Frames;

// All fields come before the first row. Returns the field's index, or SIZE_MAX with the error set.
size_t frames_add_field(Frames *frames, Bytes name, bool is_text, Error *error);
// The first of that name, or SIZE_MAX.
size_t frames_find_field(const Frames *frames, const char *name);

// `line` is where the box is stated.
void frames_begin(Frames *frames, const Box *box, size_t line);

// Reads the next line as a row of `count` words, which fill the fields from `first` on. `frame_line` is for messages.
bool frames_read_row(Frames *frames, Lines *lines, size_t first, size_t count, size_t frame_line, Error *error);
void frames_set(Frames *frames, size_t field, double number);
double frames_get(const Frames *frames, size_t field);

bool frames_finish(Frames *frames, json_t *facts, Error *error);

// Each of the two formats: whether a file has it, and reading it.
bool is_lammps_dump(Lines *lines);
bool lammps_read(Lines *lines, Frames *frames, Error *error);
bool is_xyz(Lines *lines);
bool xyz_read(Lines *lines, Frames *frames, Error *error);
