// Formats that are not read, each with the way to export from it.
#pragma once

#include "api/formats/unpack.h"

// Each is true if it knows of nothing against the file.
bool check_binary_format(Bytes file, Error *error);
bool check_archive_format(const Members *members, Error *error);
bool check_text_format(Bytes text, Error *error);
