// A file sent as multipart/form-data, as by curl -F or an HTML form. Other fields stand for the route's parameters.
#pragma once

#include "server/http/request.h"

typedef bool FileSink(Request *request, Bytes part);

// Sets `request->form` if the body is such a form. The file's bytes will go to `sink`.
bool form_open(Request *request, FileSink *sink);
bool form_receive(Request *request, Bytes part);
// Adds the fields to the parameters. The file's own name is the default `name`.
bool form_finish(Request *request);
void form_free(Request *request);
