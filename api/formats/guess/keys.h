// Which columns give the time, the object and the scene.
#pragma once

#include "api/formats/guess/paths.h"

typedef struct {
    Paths paths; // its links lie in the sample's arena
    bool time_is_sure, object_is_sure;
} KeyChoice;

// False without memory.
bool keys_choose(Sample *sample, KeyChoice *choice);
