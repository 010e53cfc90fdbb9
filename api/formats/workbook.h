// Reading a sheet of an .xlsx workbook.
#pragma once

#include <jansson.h>

#include "api/formats/unpack.h"

bool is_workbook(const Members *parts);

// Puts the sheet in `text`, between tabs and with row n on line n, and sets "sheet" and "sheets" in `facts`. `wanted`
// is a sheet's name or its position from 1, or NULL for the first that has a table. The caller frees the text.
bool workbook_read(const Members *parts, const char *wanted, size_t max_bytes, Buffer *text, json_t *facts,
                   Error *error);
