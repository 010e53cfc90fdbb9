// Pieces that the declarations of every kind's results, requests and replies share.
#pragma once

#include "api/spec/option.h"

// The highest that a server's own limit can be set. query_check_points applies that limit.
enum { QUERY_POINTS_CEILING = 10000000 };

extern const Option NUMBER, NUMBER_OR_NULL, WHOLE_NUMBER, TEXT;

// The `format` parameter of a query that can answer in CSV.
#define FORMAT_OPTION                                                                                                  \
    { "format", OPTION_STRING, "The reply's format.", "\"json\"", .choices = FORMATS }
extern const char *const FORMATS[];
