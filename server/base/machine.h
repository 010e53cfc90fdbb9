// What this process may use of the machine, within its CPU affinity and its control group.
#pragma once

#include <stdint.h>

int machine_cores(void);
int64_t machine_memory_bytes(void);

// What a process holds in memory now, but for the files it has mapped; 0 if it has gone.
int64_t machine_resident_bytes(int pid);
