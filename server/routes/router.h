#pragma once

#include "server/http/server.h"

// Finds a request's route, checks the caller and the input, calls the route, and logs the outcome.
extern const HttpHandlers ROUTER;
