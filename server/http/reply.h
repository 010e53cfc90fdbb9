#pragma once

#include "server/http/request.h"

// Replaces the reply with a problem document for the request's error.
void reply_with_problem(Request *request);

// Hands the reply to libmicrohttpd. False if the connection must be dropped instead.
bool reply_send(Request *request, Store *store);
