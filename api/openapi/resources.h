// The shapes of the API's replies, but those of each kind's queries.
#pragma once

#include "api/openapi/operation.h"

extern const char *const JOB_STATES[]; // ending in NULL

extern const Shape PROBLEM_SHAPE, HEALTH_SHAPE, PRESETS_SHAPE, OPENAPI_SHAPE;
extern const Shape JOB_SHAPE, LISTED_JOB_SHAPE, METRICS_SHAPE, CHECKPOINT_SHAPE, SNAPSHOT_SHAPE;
extern const Shape DATASET_SHAPE, SWEEP_SHAPE, LISTED_SWEEP_SHAPE;
extern const Shape USER_SHAPE, NEW_USER_SHAPE, TOKEN_SHAPE, NEW_TOKEN_SHAPE;

// Declarations cannot refer to a shape, or to every kind. So a body or a member whose `item` is one of these markers
// is an OPTION_ANY for checking, and the document puts a reference in its place.
extern const Option REFER_TO_SPEC, REFER_TO_SPEC_REQUEST, REFER_TO_RESULT, REFER_TO_PROBLEM;
