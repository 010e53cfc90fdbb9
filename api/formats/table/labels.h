// Numbering the distinct labels of a column.
#pragma once

#include "api/formats/table.h"
#include "api/formats/table/cell.h"

// `seen` is an object that maps each spelling to its number, in order of appearance. Returns the number of this one,
// or NaN without memory.
double labels_number(json_t *seen, Bytes text);

// Sorts the labels, merges spellings of one number, and renumbers the column's values to match. False without memory.
bool labels_finish(json_t *seen, CellStyle style, size_t rows, TableColumn *column, Arena *arena);
