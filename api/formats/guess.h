// A first guess at the kind of job and at each column's role, from the titles and the values. docs/data.md has the
// rules.
#pragma once

#include "api/formats/table/survey.h"

// Adds "guess" to the survey's summary, and "unit" to its columns' details.
bool guess_roles(Survey *survey, Error *error);
