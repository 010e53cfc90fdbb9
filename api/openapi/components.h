// The schemas that an OpenAPI document names once and refers to. Each function returns a new value, or NULL.
#pragma once

#include "api/openapi/operation.h"

// Those that follow from the kinds of job: each one's spec and result, and the choices among them.
json_t *components_of_kinds(void);

// As option_schema, with references in place of the markers of resources.h.
json_t *components_schema(const Option *option);

// Adds the shape to `schemas` and refers to it.
json_t *components_refer_to(json_t *schemas, const Shape *shape);
