#include "core/pinn/windows/chebyshev.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { SCAN_POINTS = 24, BISECTIONS = 52, MOST_TERMS = 16 };

// Clenshaw's recurrence.
double chebyshev_value(const double *terms, int count, double u) {
    double value = 0, last = 0;
    for (int n = count - 1; n > 0; n--) {
        double next = 2 * u * value + (terms[n] - last);
        last = value;
        value = next;
    }
    return terms[0] + (u * value - last);
}

// d_(n-1) = d_(n+1) + 2 n c_n
void chebyshev_differentiate(double *terms, int count, double rate) {
    double here = 0, above = 0;
    for (int n = count - 1; n > 0; n--) {
        double below = above + 2 * n * rate * terms[n];
        terms[n] = here;
        above = here;
        here = below;
    }
    terms[0] = here / 2;
}

double chebyshev_reach(const double *terms, int count) {
    double reach = 0;
    for (int n = 1; n < count; n++)
        reach += fabs(terms[n]);
    return reach;
}

static double bisect(const double *terms, int count, double level, double above, double below) {
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (above + below) / 2;
        *(chebyshev_value(terms, count, middle) >= level ? &above : &below) = middle;
    }
    return above;
}

// Visits even points and the turning points between them, so that the series is monotonic from one to the next.
double chebyshev_first_fall(const double *terms, int count, double level, double slack) {
    if (terms[0] - chebyshev_reach(terms, count) >= level - slack)
        return NAN;
    double slopes[MOST_TERMS], from = -1, crossing = -1, last = chebyshev_value(terms, count, -1);
    memcpy(slopes, terms, count * sizeof *terms);
    chebyshev_differentiate(slopes, count, 1);
    double last_slope = chebyshev_value(slopes, count, -1);
    for (int i = 1; i <= SCAN_POINTS && last >= level - slack; i++) {
        double end = 2.0 * i / SCAN_POINTS - 1, slope = chebyshev_value(slopes, count, end), stops[2] = {end, end};
        if (slope * last_slope < 0)
            stops[0] = slope > 0 ? bisect(slopes, count, 0, end, from) : bisect(slopes, count, 0, from, end);
        for (int stop = slope * last_slope >= 0; stop < 2 && last >= level - slack; stop++) {
            double value = chebyshev_value(terms, count, stops[stop]);
            if (last >= level && value < level)
                crossing = bisect(terms, count, level, from, stops[stop]);
            from = stops[stop];
            last = value;
        }
        last_slope = slope;
    }
    return last < level - slack ? crossing : NAN;
}

size_t find_interval(const double *sorted, size_t count, double value) {
    size_t low = 0, high = count - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        bool is_above = sorted[middle] <= value;
        low = is_above ? middle : low;
        high = is_above ? high : middle;
    }
    return low;
}
