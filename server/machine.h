// What this process may use of the machine, within its CPU affinity and its control group.
#pragma once

#include <stdint.h>

int machine_cores(void);
int64_t machine_memory_bytes(void);
