#include "core/pinn/fit/path.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/rows.h"

enum { MOST_SEGMENT_ENTRIES = 1 << 20 }; // segments times their columns squared

#define ALIKE 1e-3 // of a component's size

void path_free(Path *path) {
    buffer_free(&path->segments);
    buffer_free(&path->x);
    *path = (Path){0};
}

static void check(Shooting *shooting, const Path *path) {
    shooting->failed |= path->segments.failed || path->x.failed;
}

void path_copy(Shooting *shooting, Path *to, const Path *from) {
    path_free(to);
    *to = *from;
    to->segments = to->x = (Buffer){0};
    buffer_append(&to->segments, from->segments.data, from->segments.size);
    buffer_append(&to->x, from->x.data, from->x.size);
    check(shooting, to);
}

static Path empty_path(const Shooting *shooting, const double *parameters) {
    Path path = {.reach = INFINITY, .minimum = {.stop = PINN_UNDEFINED, .cost = INFINITY}};
    buffer_append(&path.x, parameters, shooting->problem->parameter_count * sizeof *parameters);
    return path;
}

static void add_segment(Path *path, int run, double start, double end) {
    Segment segment = {.run = run, .start = start, .end = end, .offset = path_size(path)};
    buffer_append(&path->segments, &segment, sizeof segment);
}

static void add_guided_node(Shooting *shooting, Path *path, const Guide *guide, int run, double time) {
    const System *system = &shooting->system;
    const RunPlan *plan = &shooting->runs[run];
    if (guide->curves)
        guide->curves[run].evaluate(guide->curves[run].model, &time, 1, shooting->values);
    for (int i = 0; i < system->freedom; i++) {
        int state = system->state_of[i];
        double value = shooting->values[state * shooting->problem->orders + i - system->first_component[state]];
        if (time != plan->anchor || plan->pins[i] == PINN_NONE)
            buffer_append(&path->x, guide->curves && isfinite(value) ? &value : &guide->levels[i], sizeof value);
    }
}

static size_t most_segments(const Shooting *shooting) {
    size_t columns = shooting->system.freedom + shooting->problem->unknown_count + 1;
    return MAX(MOST_SEGMENT_ENTRIES / (columns * columns), 8) + shooting->problem->run_count;
}

// The first row of a run's data at or after a time, or the end of the run's span.
static double next_row(const Shooting *shooting, int run, double time) {
    const PinnRun *it = &shooting->problem->runs[run];
    double next = shooting->runs[run].last;
    for (const PinnSeries *series = it->series; series < it->series + it->series_count; series++) {
        size_t row = rows_before(series, time, false);
        next = row < series->count ? fmin(next, series->times[row]) : next;
    }
    return next;
}

void path_lay(Shooting *shooting, Path *path, const double *parameters, const Guide *guide, double length) {
    Path laid = empty_path(shooting, parameters);
    size_t most = most_segments(shooting) / shooting->problem->run_count;
    for (int run = 0; run < shooting->problem->run_count; run++) {
        const RunPlan *plan = &shooting->runs[run];
        double start = plan->anchor, least = fmax(length, (plan->last - start) / (double)most);
        do {
            double end = next_row(shooting, run, fmax(start + least, nextafter(start, INFINITY)));
            add_segment(&laid, run, start, end);
            add_guided_node(shooting, &laid, guide, run, start);
            start = end;
        } while (start < plan->last);
    }
    path_free(path);
    *path = laid;
    check(shooting, path);
}

void path_set_reach(const Shooting *shooting, Path *path, double reach) {
    path->reach = reach;
    for (int i = 0; i < path_segment_count(path); i++) {
        Segment *segment = &path_segments(path)[i];
        segment->end = fmin(segment->start + reach, shooting->runs[segment->run].last);
    }
}

// Ends the path's last segment where it has grown too much, or half way to where it fails. False if it does neither.
static bool cut_last_segment(Shooting *shooting, Path *path, const Guide *guide, double growth) {
    Marcher *marcher = &shooting->marcher;
    int index = path_segment_count(path) - 1;
    Segment *segment = &path_segments(path)[index];
    Segment whole = *segment;
    shooting_begin(shooting, path, index, path_x(path), whole.end, true);
    while (march_next(marcher) && shooting_growth(shooting, path_x(path) + whole.offset, !guide) < growth)
        continue;
    bool fails = marcher->status != MARCH_GOING;
    double time = fails ? (whole.start + marcher->time) / 2 : marcher->time;
    if ((fails && (!guide || marcher->status == MARCH_ARRIVED || marcher->status >= MARCH_TOO_MANY_CELLS)) ||
        !(time > whole.start && time < whole.end))
        return false;
    segment->end = time;
    add_segment(path, whole.run, time, whole.end);
    if (guide)
        add_guided_node(shooting, path, guide, whole.run, time);
    for (int i = 0; !guide && i < shooting->system.freedom; i++)
        buffer_append(&path->x, &marcher->cell.last[i * marcher->cell.width], sizeof(double));
    return true;
}

static void copy_segment(Path *to, const Path *from, int index, double end) {
    const Segment *segment = &path_segments(from)[index];
    size_t next = index + 1 < path_segment_count(from) ? segment[1].offset : path_size(from);
    add_segment(to, segment->run, segment->start, end);
    buffer_append(&to->x, path_x(from) + segment->offset, (next - segment->offset) * sizeof(double));
}

void path_join(Shooting *shooting, Path *path, double growth) {
    Path joined = empty_path(shooting, path_x(path));
    Marcher *marcher = &shooting->marcher;
    const Segment *segments = path_segments(path);
    marcher->cells_left = shooting->start_cells;
    for (int first = 0, last = 0; first < path_segment_count(path); first = ++last) {
        shooting_begin(shooting, path, first, path_x(path), shooting->runs[segments[first].run].last, true);
        bool is_pinned = segment_is_first(path, first) && shooting->runs[segments[first].run].free == 0;
        while (!is_pinned && !segment_is_last(path, last) && march_next(marcher) &&
               shooting_growth(shooting, path_x(path) + segments[first].offset, false) < growth)
            while (!segment_is_last(path, last) && segments[last + 1].end <= marcher->time)
                last++;
        copy_segment(&joined, path, first, segments[last].end);
    }
    joined.minimum = path->minimum;
    path_free(path);
    *path = joined;
    check(shooting, path);
}

void path_divide(Shooting *shooting, Path *path, const Guide *guide, double growth) {
    Path divided = empty_path(shooting, path_x(path));
    shooting->marcher.cells_left = shooting->start_cells;
    for (int i = 0; i < path_segment_count(path) && !shooting->failed; i++) {
        copy_segment(&divided, path, i, path_segments(path)[i].end);
        do
            check(shooting, &divided);
        while (!shooting->failed && (size_t)path_segment_count(&divided) < most_segments(shooting) &&
               cut_last_segment(shooting, &divided, guide, growth));
    }
    divided.minimum = path->minimum;
    path_free(path);
    *path = divided;
}

// A record is a cell's earlier and later knot, then [states][units] weights. The units are so near the Chebyshev
// polynomials that a cell's series serves as its weights.
static void record_cell(Shooting *shooting, int units, Buffer *records) {
    const Cell *cell = &shooting->marcher.cell;
    int states = shooting->problem->state_count;
    size_t size = (2 + (size_t)states * units) * sizeof(double);
    double *record = buffer_extend(records, size), flip = cell->end < cell->start ? -1 : 1;
    if (!record)
        return;
    memset(record, 0, size);
    record[0] = fmin(cell->start, cell->end);
    record[1] = fmax(cell->start, cell->end);
    for (int state = 0; state < states; state++) {
        reader_take(&shooting->reader, cell, state, 0);
        for (int n = 0; n < shooting->reader.term_count; n++)
            record[2 + state * units + n] = shooting->reader.terms[n * cell->width] * (n % 2 ? flip : 1);
    }
}

static PinnObstacle obstacle_of(const Marcher *marcher) {
    static const char *const REASONS[] = {
        [MARCH_UNBOUNDED] = "the solution grows without bound",
        [MARCH_NOT_FINITE] = "the equation stops giving finite numbers",
        [MARCH_SINGULAR] = "the equation is singular there",
        [MARCH_CHATTERS] = "the equation switches back and forth without end",
        [MARCH_TOO_MANY_CELLS] = "it needs more windows than the limit allows",
        [MARCH_CUT_SHORT] = "training was stopped before it got further",
    };
    return (PinnObstacle){.reason = REASONS[marcher->status],
                          .time = marcher->time,
                          .run = marcher->plan.run,
                          .is_limit = marcher->status >= MARCH_TOO_MANY_CELLS};
}

static bool record_march(Shooting *shooting, const Path *path, int index, double end, Buffer *records,
                         PinnObstacle *obstacle) {
    shooting_begin(shooting, path, index, path_x(path), end, false);
    while (march_next(&shooting->marcher))
        record_cell(shooting, pinn_network_units(shooting->problem->orders), records);
    if (!obstacle->reason)
        *obstacle = obstacle_of(&shooting->marcher);
    return shooting->marcher.status == MARCH_ARRIVED;
}

// The first `backward` records run back in time. Without any, the network is zero over the domain.
static PinnNetwork *assemble(const PinnProblem *problem, const PinnRun *run, const Buffer *records, size_t backward) {
    size_t weights = (size_t)problem->state_count * pinn_network_units(problem->orders);
    size_t size = (2 + weights) * sizeof(double), count = records->size / size;
    PinnNetwork *network = pinn_network_create(problem->state_count, problem->orders, 2 * MAX(count, 1));
    if (!network)
        return NULL;
    network->knots[0] = run->start;
    network->knots[1] = run->end;
    for (size_t i = 0; i < count; i++) {
        const double *record =
            (const double *)(records->data + size * (i < backward / size ? backward / size - 1 - i : i));
        memcpy(network->knots + 2 * i, record, 2 * sizeof *record);
        for (size_t side = 0; side < 2; side++)
            memcpy(pinn_network_weights(network, 2 * i + side, 0), record + 2, weights * sizeof *record);
    }
    return network;
}

PinnNetwork *path_draw(Shooting *shooting, const Path *path, int run, PinnObstacle *obstacle) {
    const PinnRun *it = &shooting->problem->runs[run];
    Buffer records = {0};
    int index = run;
    while (path_segments(path)[index].run != run)
        index++;
    record_march(shooting, path, index, it->start, &records, obstacle);
    size_t backward = records.size;
    for (bool is_last = false, arrived = true; arrived && !is_last; index++) {
        is_last = segment_is_last(path, index);
        arrived =
            record_march(shooting, path, index, is_last ? it->end : path_segments(path)[index].end, &records, obstacle);
    }
    PinnNetwork *network = records.failed ? NULL : assemble(shooting->problem, it, &records, backward);
    buffer_free(&records);
    return network;
}

double path_travel(Shooting *shooting, const Path *path) {
    const System *system = &shooting->system;
    const Cell *cell = &shooting->marcher.cell;
    double travel = 0, peak = 0;
    shooting->marcher.cells_left = shooting->most_cells;
    for (int index = 0; index < path_segment_count(path); index++) {
        const int *of_state = shooting->smoothers[path_segments(path)[index].run].of_state;
        shooting_begin(shooting, path, index, path_x(path), path_segments(path)[index].end, false);
        while (march_next(&shooting->marcher))
            for (int state = 0; state < shooting->problem->state_count; state++) {
                int component = system->first_component[state];
                double size = shooting->scales.components[component], last = cell->first[component * cell->width];
                for (int i = 0; i < CELL_POINTS && (of_state[state] != PINN_NONE || !shooting->measurements); i++) {
                    travel += fabs(cell_values(cell, state, 0)[i] - last) / size;
                    last = cell_values(cell, state, 0)[i];
                    peak = fmax(peak, fabs(last) / size);
                }
            }
    }
    return shooting->measurements > 0 || peak == 0 ? travel : travel / peak;
}

bool path_starts_alike(const Shooting *shooting, const Path *a, const Path *b) {
    for (int run = 0, in_a = 0, in_b = 0; run < shooting->problem->run_count; run++) {
        while (path_segments(a)[in_a].run < run)
            in_a++;
        while (path_segments(b)[in_b].run < run)
            in_b++;
        const double *of_a = path_x(a) + path_segments(a)[in_a].offset,
                     *of_b = path_x(b) + path_segments(b)[in_b].offset;
        for (int i = 0, taken = 0; i < shooting->system.freedom; i++) {
            if (shooting->runs[run].pins[i] != PINN_NONE)
                continue;
            if (fabs(of_a[taken] - of_b[taken]) > ALIKE * (fabs(of_a[taken]) + shooting->scales.components[i]))
                return false;
            taken++;
        }
    }
    return true;
}
