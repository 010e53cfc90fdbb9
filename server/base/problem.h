// Errors as RFC 9457 problem documents: the body of a refusal, and the `error` of a job.
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#define PROBLEM_CONTENT_TYPE "application/problem+json"

unsigned problem_status(ErrorCode code);
void problem_write(Buffer *out, unsigned status, const Error *error);
