// A table whose cells are already typed: a view of NumPy arrays, or of the rows read from a simulation's dump.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "api/formats/table/cell.h"
#include "core/base/error.h"

// As NumPy describes an item.
typedef struct {
    char kind; // 'f', 'i', 'u', 'b'; 'S' and 'U' for text; 'M' for dates and 'm' for durations; 0 for any other
    size_t size;
    bool big_endian;
    double tick; // 'M' and 'm': the seconds in one count
} ItemType;

static inline bool item_is_number(ItemType type) {
    return type.kind == 'f' || type.kind == 'i' || type.kind == 'u' || type.kind == 'b';
}

double item_number(ItemType type, const char *item);

typedef struct {
    const char *items; // borrowed, with no alignment
    size_t stride, length;
    ItemType type;
} GridColumn;

// Start one as `Grid grid = {0}`.
typedef struct {
    size_t rows, width; // a column that is shorter than `rows` lacks its last values
    GridColumn *columns;
    json_t *names;         // as in a Layout
    const uint32_t *lines; // [rows] each row's line in the file, or NULL
} Grid;

// An empty name leaves the column unnamed.
bool grid_add_column(Grid *grid, const char *name, GridColumn column, Error *error);
void grid_free(Grid *grid);

Cell grid_cell(const Grid *grid, size_t row, size_t column, CellStyle style);
// The cell as a text file would have it, in `storage`.
Bytes grid_text(const Grid *grid, size_t row, size_t column, Buffer *storage);
