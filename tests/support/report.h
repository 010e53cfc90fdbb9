// How benchmarks print their figures. report.py is the twin for those in Python.
#pragma once

#include <math.h>

// Write NAN for a target that the figure does not have.
void report_at_most(const char *name, double value, const char *unit, double must, double aim);
void report_at_least(const char *name, double value, const char *unit, double must, double aim);

static inline void report_figure(const char *name, double value, const char *unit) {
    report_at_most(name, value, unit, NAN, NAN);
}

void report_skipped(const char *name, const char *reason);

// For main to return: 1 if any must was missed.
int report_status(void);
