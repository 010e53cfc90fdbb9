#include "tests/support/report.h"

#include <stdbool.h>
#include <stdio.h>

static bool must_missed;

// `sign` is 1 when more is better and -1 when less is.
static bool print_target(const char *label, double value, double target, int sign) {
    bool met = isnan(target) || sign * value >= sign * target;
    if (!isnan(target))
        printf("  %s %g: %s", label, target, met ? "met" : "MISSED");
    return met;
}

static void report(const char *name, double value, const char *unit, double must, double aim, int sign) {
    printf("%-64s %10.4g %-8s", name, value, unit);
    must_missed |= !print_target("must", value, must, sign);
    print_target("aim", value, aim, sign);
    printf("\n");
    fflush(stdout);
}

void report_at_most(const char *name, double value, const char *unit, double must, double aim) {
    report(name, value, unit, must, aim, -1);
}

void report_at_least(const char *name, double value, const char *unit, double must, double aim) {
    report(name, value, unit, must, aim, 1);
}

void report_skipped(const char *name, const char *reason) {
    printf("%-64s    skipped: %s\n", name, reason);
}

int report_status(void) {
    return must_missed;
}
