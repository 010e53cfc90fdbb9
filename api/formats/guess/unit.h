// Units in a column's title.
#pragma once

#include "api/formats/guess/title.h"

// Cuts the unit off the title, if it has one.
void unit_take(char *title, char unit[UNIT_BYTES]);
// Takes the unit from what a further header row calls the column, if that is one.
void unit_from_header(const char *cell, const char *name, char unit[UNIT_BYTES]);

bool unit_is_time(const char *unit);
bool unit_is_temperature(const char *unit);

// `list` has a space on both sides of every word.
bool is_listed(const char *list, const char *word, size_t length);
