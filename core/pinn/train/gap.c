#include "core/pinn/train/gap.h"

#include <math.h>

enum { STEPS_PER_PERIOD = 32, SEARCHED_PERIODS = 4 };

#define LEAST_PERIODS 3
#define LEAST_SHARE 0.2 // of the data's span

typedef struct {
    PinnCurve curve;
    const Gap *gap;
    double speed;
    int states;
} Slipped;

bool gap_find(const PinnProblem *problem, double frequency, Gap *gap) {
    const PinnSeries *series = &problem->series[0];
    *gap = (Gap){.period = 2 * M_PI / frequency};
    for (size_t i = 1; i < series->count; i++)
        if (series->times[i] - series->times[i - 1] > gap->end - gap->start) {
            gap->start = series->times[i - 1];
            gap->end = series->times[i];
        }
    double length = gap->end - gap->start;
    return length > LEAST_PERIODS * gap->period &&
           length > LEAST_SHARE * (series->times[series->count - 1] - series->times[0]);
}

// Runs through the gap at another speed, and halfway jumps by a whole number of periods to arrive on time.
static void evaluate_slipped(const void *model, const double *times, size_t count, double *values) {
    const Slipped *slipped = model;
    const Gap *gap = slipped->gap;
    for (size_t i = 0; i < count; i++) {
        double time = times[i], edge = time - gap->start < gap->end - time ? gap->start : gap->end;
        if (time > gap->start && time < gap->end)
            time = edge + (time - edge) * slipped->speed;
        slipped->curve.evaluate(slipped->curve.model, &time, 1, values + i * slipped->states * PINN_ORDERS);
    }
}

PinnNetwork *gap_slip(const PinnNetwork *network, const Gap *gap, int cycles) {
    Slipped slipped = {pinn_network_curve(network), gap, 1 + cycles * gap->period / (gap->end - gap->start),
                       network->states};
    return pinn_network_from_curve(network->states, network->knots, network->windows,
                                   &(PinnCurve){&slipped, evaluate_slipped});
}

// One cycle of the curve, and a time in it at which the curve rises through the data's mean.
typedef struct {
    double start, length, rise;
} Cycle;

typedef struct {
    PinnCurve curve;
    int states;
    Cycle before, after;
    double cycles; // between them
} Bridge;

// The cycle next to `edge` on the way to `limit`: from rise to rise, or else one `period` long. `rise` is NAN for none.
static Cycle find_cycle(const PinnCurve *curve, const PinnSeries *series, double edge, double limit, double period) {
    double step = copysign(period / STEPS_PER_PERIOD, limit - edge), values[PINN_MAX_SERIES], last = 0,
           first_rise = NAN;
    for (int i = 0; i < SEARCHED_PERIODS * STEPS_PER_PERIOD && fabs(i * step) < fabs(limit - edge); i++) {
        double time = edge + i * step;
        curve->evaluate(curve->model, &time, 1, values);
        double height = copysign(1, step) * (values[series->state * PINN_ORDERS + series->order] - series->mean);
        if (last < 0 && height >= 0) {
            double rise = time - step * height / (height - last);
            if (fabs(rise - first_rise) > period / 2)
                return (Cycle){fmin(rise, first_rise), fabs(rise - first_rise), first_rise};
            first_rise = isnan(first_rise) ? rise : first_rise;
        }
        last = height;
    }
    return (Cycle){step > 0 ? edge : edge - period, period, first_rise};
}

static double time_in_cycle(Cycle cycle, double phase) {
    double turns = phase + (cycle.rise - cycle.start) / cycle.length;
    return cycle.start + (turns - floor(turns)) * cycle.length;
}

static void evaluate_bridge(const void *model, const double *times, size_t count, double *values) {
    const Bridge *bridge = model;
    int size = bridge->states * PINN_ORDERS;
    double start = bridge->before.rise, length = bridge->after.rise - start;
    double chirp = length * (1 / bridge->after.length - 1 / bridge->before.length) / 2;
    for (size_t i = 0; i < count; i++, values += size) {
        double share = (times[i] - start) / length, phase = bridge->cycles * share + chirp * share * (share - 1);
        double twins[] = {time_in_cycle(bridge->before, phase), time_in_cycle(bridge->after, phase)};
        double both[2 * PINN_MAX_SERIES];
        if (share <= 0 || share >= 1)
            twins[0] = twins[1] = times[i];
        bridge->curve.evaluate(bridge->curve.model, twins, 2, both);
        for (int j = 0; j < size; j++)
            values[j] = both[j] + share * (both[size + j] - both[j]);
    }
}

PinnNetwork *gap_bridge(const PinnNetwork *sketch, const Gap *gap, const PinnSeries *series) {
    Bridge bridge = {pinn_network_curve(sketch), sketch->states};
    bridge.before = find_cycle(&bridge.curve, series, gap->start, series->times[0], gap->period);
    bridge.after = find_cycle(&bridge.curve, series, gap->end, series->times[series->count - 1], gap->period);
    double length = bridge.after.rise - bridge.before.rise;
    if (isnan(length))
        return pinn_network_copy(sketch);
    bridge.cycles = round(length * (1 / bridge.before.length + 1 / bridge.after.length) / 2);
    return pinn_network_from_curve(sketch->states, sketch->knots, sketch->windows,
                                   &(PinnCurve){&bridge, evaluate_bridge});
}
