// A request's body: JSON is held in memory, and a file is spooled to the data folder.
#pragma once

#include "server/http/request.h"

// Refuses a body whose declared length is over a limit or a quota.
bool body_admit(Request *request);
bool body_receive(Request *request, Bytes part);
// Sets `request->json`, checked against the route's declaration, if it has one.
bool body_parse(Request *request);
void body_free(Request *request);
