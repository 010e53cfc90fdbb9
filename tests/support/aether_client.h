// Aether jobs on generated tracks, through the daemon.
#pragma once

#include "tests/support/daemon.h"
#include "tests/support/force_laws.h"

// The `columns` of law_table, as members of `data`.
#define LAW_COLUMNS_WITH(position) "\"columns\": {\"scene\": 1, \"time\": 2, \"object\": 3, \"position\": " position "}"
#define LAW_COLUMNS LAW_COLUMNS_WITH("[\"x\", \"y\"]")

// These return the dataset's id.
int upload_text(Client *client, const char *text);
int upload_law(Client *client, const LawTracks *tracks);

// An item of nested lists, which must be a number.
double item_at(const json_t *list, size_t index);
double cell_at(const json_t *list, size_t row, size_t column);

// The median of |found - true| / |true| over the last scenes' states, by POST field.
double law_field_error(Client *client, int job, ForceLaw law, const LawTracks *tracks);

// The same for the pair law, by GET interaction, out to where it has fallen to a tenth of its value at the nearest.
double law_pair_error(Client *client, int job, ForceLaw law);
