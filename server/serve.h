#pragma once

#include "server/state/config.h"

// Serves until SIGTERM or SIGINT.
bool service_run(const Config *config, Error *error);
