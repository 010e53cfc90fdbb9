// Requests that may hold a connection, or much memory, for long. They count against their user's limits.
#pragma once

#include "server/http/request.h"

// By what the request's head says.
bool admission_of_request(Request *request);
// For a reply that takes about this much memory. Only where nothing has been changed, since it may be refused.
bool admission_of_reply(Request *request, int64_t bytes);
