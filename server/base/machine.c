#include "server/base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"

#define UNIFIED_GROUP "0::"
#define RESIDENT_KIB "RssAnon:"

static bool read_line(const char *path, const char *prefix, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, size, file))
        found = text_starts_with(line, prefix);
    fclose(file);
    return found;
}

// The lowest limit set on our control group or one above it. A file holds "max", "AMOUNT" or "AMOUNT PERIOD".
static double group_limit(const char *name) {
    char line[PATH_MAX / 2], path[PATH_MAX], text[64];
    double lowest = INFINITY;
    if (!read_line("/proc/self/cgroup", UNIFIED_GROUP, line, sizeof line))
        return lowest;
    char *group = line + strlen(UNIFIED_GROUP);
    for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
        if (!read_line(path, "", text, sizeof text))
            continue;
        char *rest;
        double amount = strtod(text, &rest);
        if (amount > 0)
            lowest = fmin(lowest, amount / fmax(strtod(rest, NULL), 1));
    }
    return lowest;
}

int machine_cores(void) {
    cpu_set_t allowed;
    long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(fmin((double)cores, floor(group_limit("cpu.max"))), 1);
}

int64_t machine_memory_bytes(void) {
    return (int64_t)fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), group_limit("memory.max"));
}

int64_t machine_resident_bytes(int pid) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return read_line(path, RESIDENT_KIB, line, sizeof line) ? 1024 * strtoll(line + strlen(RESIDENT_KIB), NULL, 10) : 0;
}
