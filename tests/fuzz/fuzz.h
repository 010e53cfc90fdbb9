// What every libFuzzer target includes. `make fuzz` runs NAME_fuzz.c from the inputs in seeds/NAME.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

int LLVMFuzzerInitialize(int *argc, char ***argv); // optional
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define expect(condition) ((condition) ? (void)0 : (fprintf(stderr, "expected %s\n", #condition), abort()))

// A refusal must blame the input, and say why.
static inline void expect_refusal(const Error *error) {
    if (error->message[0] &&
        (error->code == ERROR_MALFORMED || error->code == ERROR_INVALID || error->code == ERROR_TOO_LARGE))
        return;
    fprintf(stderr, "refused with code %d: %s\n", error->code, error->message);
    abort();
}
