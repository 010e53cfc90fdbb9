#include "core/pinn/problem/input.h"

#include <stdlib.h>

static double step_after(const PinnInput *input, size_t row) {
    return input->times[row + 1] - input->times[row];
}

static double slope_after(const PinnInput *input, size_t row) {
    return (input->values[row + 1] - input->values[row]) / step_after(input, row);
}

// h_(i-1) m_(i-1) + 2 (h_(i-1) + h_i) m_i + h_i m_(i+1) = 6 (slope_i - slope_(i-1)), by the Thomas algorithm. The
// first and last m are eliminated by asking for no jump in the third derivative at their neighbours (de Boor, 1978).
static void solve_curvatures(const PinnInput *input, double *m, double *upper) {
    size_t last = input->count - 1;
    for (size_t i = 1; i < last; i++) {
        double before = step_after(input, i - 1), after = step_after(input, i);
        double below = before, diagonal = 2 * (before + after), above = after;
        if (i == 1) {
            diagonal += before * (before + after) / after;
            above -= before * before / after;
        }
        if (i == last - 1) {
            diagonal += after * (before + after) / before;
            below -= after * after / before;
        }
        double pivot = diagonal - below * upper[i - 1];
        upper[i] = i == last - 1 ? 0 : above / pivot;
        m[i] = (6 * (slope_after(input, i) - slope_after(input, i - 1)) - below * m[i - 1]) / pivot;
    }
    for (size_t i = last - 2; i >= 1; i--)
        m[i] -= upper[i] * m[i + 1];
    m[0] = m[1] + (m[1] - m[2]) * step_after(input, 0) / step_after(input, 1);
    m[last] = m[last - 1] + (m[last - 1] - m[last - 2]) * step_after(input, last - 1) / step_after(input, last - 2);
}

bool pinn_input_init(PinnInput *input, PinnBetween between, const double *times, const double *values, size_t count,
                     Arena *arena) {
    *input = (PinnInput){.between = between, .count = count, .times = times, .values = values};
    if (between != PINN_SMOOTH)
        return true;
    double *m = ARENA_NEW(arena, double, count), *upper = calloc(count, sizeof *upper);
    bool allocated = m && upper;
    if (allocated && count == 3) // the parabola
        m[0] = m[1] = m[2] = 2 * (slope_after(input, 1) - slope_after(input, 0)) / (times[2] - times[0]);
    if (allocated && count > 3)
        solve_curvatures(input, m, upper);
    free(upper);
    input->curvatures = m;
    return allocated;
}

// The last row, up to `last`, whose time is not after `time`; the first if there is none. Tries `hint` first.
static size_t find_piece(const double *times, size_t last, double time, size_t hint) {
    for (size_t row = hint; row <= hint + 1 && row < last; row++)
        if (times[row] <= time && time < times[row + 1])
            return row;
    size_t low = 0, high = last;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (times[middle] <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static double piece_at(const PinnInput *input, size_t row, int order, double time) {
    double step = step_after(input, row), s = time - input->times[row];
    double m = input->curvatures ? input->curvatures[row] : 0,
           next = input->curvatures ? input->curvatures[row + 1] : 0;
    double slope = slope_after(input, row) - step * (2 * m + next) / 6, jerk = (next - m) / step;
    if (order == 0)
        return input->values[row] + s * (slope + s * (m / 2 + s * jerk / 6));
    return order == 1 ? slope + s * (m + s * jerk / 2) : m + s * jerk;
}

void pinn_input_evaluate(const PinnInput *input, int order, const double *times, size_t count, double *values) {
    bool is_held = input->between == PINN_HOLD || input->count == 1;
    size_t last = input->count - (is_held ? 1 : 2), row = 0;
    if (count > 0 && last > 0) { // right at once for even rows
        double share = (times[0] - input->times[0]) / (input->times[last] - input->times[0]);
        row = share > 0 && share < 1 ? (size_t)(share * (double)last) : 0;
    }
    for (size_t i = 0; i < count; i++) {
        row = find_piece(input->times, last, times[i], row);
        if (is_held)
            values[i] = order == 0 ? input->values[row] : 0;
        else
            values[i] = piece_at(input, row, order, times[i]);
    }
}

bool pinn_input_breaks_at(const PinnInput *input, size_t row) {
    if (input->between == PINN_SMOOTH || row == 0)
        return false;
    if (input->between == PINN_HOLD)
        return input->values[row] != input->values[row - 1];
    return row + 1 < input->count && slope_after(input, row) != slope_after(input, row - 1);
}
