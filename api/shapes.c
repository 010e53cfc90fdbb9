#include "api/shapes.h"

const Option NUMBER = {.type = OPTION_NUMBER};
const Option NUMBER_OR_NULL = {.type = OPTION_NUMBER, .nullable = true};
const Option WHOLE_NUMBER = {.type = OPTION_INTEGER};
const Option TEXT = {.type = OPTION_STRING};
const char *const FORMATS[] = {"json", "csv", NULL};
