#include "core/pinn/train/march.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"
#include "core/pinn/switches.h"
#include "core/pinn/train/stride.h"

enum {
    FEWEST_STRIDES = 8,       // across the domain
    FIRST_TRIES = 8,          // each advance then doubles the total, so that early progress shows
    TRIES_PER_ADVANCE = 4000, // at most, for one state; fewer for more
    TRIES_PER_WINDOW = 3,
    MOST_SLIVERS_IN_A_ROW = 20,
    MOST_CHATTER = 1000,
    UNEVEN_RATIO = 6, // strides more unlike than this cannot share a window
};

#define LARGEST_STATE 1e120
#define SMALLEST_STATE 1e-150
#define DEEPEST_DECAY 1e-40 // a state is followed to this share of its peak, in case it grows back
#define NARROWEST_OF_TIME (256 * DBL_EPSILON)
#define NARROWEST_OF_SPAN 1e-30
#define STRETCH_TO_STOP 1.05
#define RUNAWAY_RATE 1e6 // e-folds in the time elapsed
#define SLIVER_TOLERANCE 1e-4
#define CHATTER_WIDTH 1e-3 // of the widest stride

// One trained stride: its window maps [start, start + width] to u, and is used up to `end`.
typedef struct {
    double start, width, end;
    bool ends_in_break;
} Piece;

// Marching in one direction.
typedef struct {
    int direction;
    double origin, time, goal, width;
    double values[PINN_MAX_STATES * PINN_ORDERS], peaks[PINN_MAX_STATES];
    int slivers; // strides in a row that were as narrow as can be
    int chatter; // and that were far narrower than the `widest`, in equations that can stick
    double widest;
    Buffer pieces, weights; // Piece, and [states][WINDOW_UNITS] for each
    Buffer bounds;          // direction * time at the origin and at each piece's end, so ascending
    PinnObstacle obstacle;
} Front;

struct March {
    Arena arena;
    const PinnProblem *problem;
    const PinnNetwork *core;
    Stride stride;
    Switches switches;
    Buffer marks;
    Front fronts[2]; // forward, backward
    double tolerance, squares;
    size_t max_windows, tries, pieces;
};

static void front_init(Front *front, const March *march, int direction, const double *start) {
    const PinnProblem *problem = march->problem;
    const PinnNetwork *core = march->core;
    *front = (Front){direction, .goal = direction > 0 ? problem->end : problem->start,
                     .width = (problem->end - problem->start) / FEWEST_STRIDES};
    front->origin = front->time =
        core ? core->knots[direction > 0 ? core->windows - 1 : 0] : problem->conditions[0].time;
    if (core)
        pinn_network_curve(core).evaluate(core, &front->time, 1, front->values);
    else
        memcpy(front->values, start, problem->state_count * PINN_ORDERS * sizeof *start);
    for (int state = 0; state < problem->state_count; state++)
        front->peaks[state] = fabs(front->values[state * PINN_ORDERS]);
    list_add(&front->bounds, direction * front->time);
}

March *march_create(PinnProblem *problem, const double *unknowns, const PinnNetwork *core, const double *start,
                    double tolerance, size_t max_windows) {
    March *march = calloc(1, sizeof *march);
    if (!march)
        return NULL;
    *march = (March){.problem = problem, .core = core, .tolerance = tolerance, .max_windows = max_windows};
    if (!switches_init(&march->switches, problem, &march->arena) ||
        !stride_init(&march->stride, problem, unknowns, march->switches.break_count > 0, &march->arena)) {
        march_destroy(march);
        return NULL;
    }
    law_set_unknowns(&march->switches.law, unknowns);
    switches_locate(&march->switches, NULL, problem->start, problem->end, &march->marks);
    front_init(&march->fronts[0], march, 1, start);
    front_init(&march->fronts[1], march, -1, start);
    return march;
}

void march_destroy(March *march) {
    if (!march)
        return;
    for (int i = 0; i < 2; i++) {
        buffer_free(&march->fronts[i].pieces);
        buffer_free(&march->fronts[i].weights);
        buffer_free(&march->fronts[i].bounds);
    }
    buffer_free(&march->marks);
    arena_free(&march->arena);
    free(march);
}

// A piece with its weights, as a curve.
typedef struct {
    const March *march;
    const Piece *piece;
    const double *weights;
} PieceView;

static void evaluate_piece(const void *model, const double *times, size_t count, double *values) {
    const PieceView *view = model;
    int states = view->march->problem->state_count;
    double rate = 2 / view->piece->width;
    for (int state = 0; state < states; state++) {
        UnitSum sum = units_sum(&view->march->stride.units, view->weights + state * WINDOW_UNITS);
        for (size_t i = 0; i < count; i++)
            unit_sum_evaluate(&sum, (times[i] - view->piece->start) / view->piece->width * 2 - 1, rate,
                              values + (i * states + state) * PINN_ORDERS);
    }
}

static double narrowest(const March *march, double time) {
    return fmax(NARROWEST_OF_TIME * fabs(time), NARROWEST_OF_SPAN * (march->problem->end - march->problem->start));
}

// The next mark ahead of the front, or its goal.
static Mark next_stop(const March *march, const Front *front) {
    const Mark *marks = (const Mark *)march->marks.data;
    size_t count = march->marks.size / sizeof *marks, low = 0, high = count;
    double beyond = front->time + front->direction * narrowest(march, front->time);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (marks[middle].time < beyond)
            low = middle + 1;
        else
            high = middle;
    }
    size_t next = front->direction > 0 ? low : low - 1;
    return next < count ? marks[next] : (Mark){front->goal};
}

// Shares what is left before a stop evenly, rather than leave a sliver.
static Piece plan_piece(const Front *front, Mark stop) {
    double left = fabs(stop.time - front->time);
    if (left <= STRETCH_TO_STOP * front->width)
        return (Piece){front->time, stop.time - front->time, stop.time, stop.is_break};
    double end = front->time + front->direction * fmin(front->width, left / 2);
    return (Piece){front->time, end - front->time, end};
}

static void probe_times(const March *march, const Piece *piece, double *times) {
    for (int i = 0; i < STRIDE_PROBES; i++)
        times[i] = piece->start + piece->width * march->stride.probes[i];
}

static bool steps_over_bump(const March *march, const Piece *piece) {
    if (march->switches.bump_count == 0)
        return false;
    double times[STRIDE_PROBES];
    probe_times(march, piece, times);
    times[0] = piece->start;
    PinnCurve curve = {&(PieceView){march, piece, march->stride.weights[0]}, evaluate_piece};
    return switches_hide_bump(&march->switches, &curve, times, STRIDE_PROBES);
}

static void cut_at_break(const March *march, const Front *front, Piece *piece, double stop) {
    double times[STRIDE_PROBES];
    probe_times(march, piece, times);
    PinnCurve curve = {&(PieceView){march, piece, march->stride.weights[0]}, evaluate_piece};
    double time = switches_first_break(&march->switches, &curve, times, STRIDE_PROBES);
    double margin = narrowest(march, time);
    if (front->direction * (stop - time) > margin && front->direction * (time - piece->start) > margin / 8) {
        piece->end = time;
        piece->ends_in_break = true;
    }
}

static bool can_stick(const March *march) {
    return march->switches.on_states && march->switches.jump_count > 0;
}

static void accept_piece(March *march, Front *front, const Piece *piece) {
    int states = march->problem->state_count;
    buffer_append(&front->pieces, piece, sizeof *piece);
    buffer_append(&front->weights, march->stride.weights, states * sizeof march->stride.weights[0]);
    list_add(&front->bounds, front->direction * piece->end);
    march->pieces++;
    double width = fabs(piece->end - piece->start);

    front->widest = fmax(front->widest, width);
    front->chatter = can_stick(march) && width < CHATTER_WIDTH * front->widest ? front->chatter + 1 : 0;
    front->slivers = width <= 4 * narrowest(march, front->time) ? front->slivers + 1 : 0;
    front->time = piece->end;
    evaluate_piece(&(PieceView){march, piece, march->stride.weights[0]}, &front->time, 1, front->values);
    for (int state = 0; state < states; state++) {
        front->peaks[state] = fmax(front->peaks[state], fabs(front->values[state * PINN_ORDERS]));
        if (front->peaks[state] > LARGEST_STATE)
            front->obstacle = (PinnObstacle){"the solution grows without bound", front->time};
    }
}

static const char *explain_standstill(const March *march, const Front *front, StrideError error) {
    double elapsed = fabs(front->time - front->origin);
    for (int state = 0; state < march->problem->state_count; state++) {
        const double *values = front->values + state * PINN_ORDERS;
        if (fabs(values[0]) >= front->peaks[state] && fabs(values[1]) * elapsed > RUNAWAY_RATE * fabs(values[0]))
            return "the solution grows without bound";
    }
    if (isinf(error.trained) || isinf(error.untrained))
        return "the equation stops giving finite numbers, as with a division by zero or the root or logarithm of a "
               "negative number";
    if (can_stick(march))
        return "the solution sticks on a jump in the equation, as dry friction does under a weak drive (a smooth form "
               "such as tanh(x'/0.001) for sign(x') can go on)";
    return "the equation is singular: a derivative becomes infinite or has no single value";
}

// The narrowest stride may fall short: near a point like t^1.5 no width is accurate, but a narrow one does no harm.
static bool sliver_will_do(const March *march, const Front *front, StrideError error) {
    bool from_nothing = false;
    for (int state = 0; state < march->problem->state_count; state++)
        from_nothing |= front->peaks[state] == 0;
    return error.trained <= march->tolerance && error.untrained <= (from_nothing ? DBL_MAX : SLIVER_TOLERANCE);
}

// Chatter is no part of the solution.
static void drop_chatter(const March *march, Front *front) {
    size_t kept = front->pieces.size / sizeof(Piece) - front->chatter;
    if (front->chatter < MOST_CHATTER || front->bounds.failed || front->pieces.failed || front->weights.failed)
        return;
    front->time = front->direction * list_items(&front->bounds)[kept];
    buffer_truncate(&front->pieces, kept * sizeof(Piece));
    buffer_truncate(&front->weights, kept * march->problem->state_count * sizeof march->stride.weights[0]);
    buffer_truncate(&front->bounds, (kept + 1) * sizeof(double));
}

// Ends the march with one flat piece, if friction has brought the motion to rest.
static bool come_to_rest(March *march, Front *front) {
    int states = march->problem->state_count;
    double slack[PINN_MAX_SERIES] = {0};
    for (int state = 0; state < states; state++)
        slack[state * PINN_ORDERS + 1] = march->tolerance * front->peaks[state] / front->width;
    if (front->direction < 0 || !law_holds_at_rest(&march->stride.law, front->values, slack))
        return false;
    memset(march->stride.weights, 0, sizeof march->stride.weights);
    for (int state = 0; state < states; state++)
        march->stride.weights[state][0] = front->values[state * PINN_ORDERS];
    accept_piece(march, front, &(Piece){front->time, front->goal - front->time, front->goal});
    return true;
}

static void try_stride(March *march, Front *front) {
    if (come_to_rest(march, front))
        return;
    Mark stop = next_stop(march, front);
    Piece piece = plan_piece(front, stop);
    double width = fabs(piece.width), least = narrowest(march, front->time);
    for (int state = 0; state < march->problem->state_count; state++)
        march->stride.floors[state] = fmax(DEEPEST_DECAY * front->peaks[state], SMALLEST_STATE);
    bool sliver = front->width <= least;
    StrideError error =
        stride_train(&march->stride, front->time, piece.width, front->values, sliver ? INFINITY : march->tolerance);
    double worst = fmax(error.trained, error.untrained);
    double factor = CLAMP(0.8 * pow(march->tolerance / worst, 1.0 / WINDOW_UNITS), 0.25, 2);
    if (worst <= march->tolerance && !sliver && steps_over_bump(march, &piece)) {
        front->width = width / 2;
    } else if (worst <= march->tolerance || (sliver && sliver_will_do(march, front, error))) {
        if (march->switches.on_states)
            cut_at_break(march, front, &piece, stop.time);

        front->width = sliver ? 2 * least : fmax(width * factor, fmin(front->width, front->width * factor));
        march->squares += worst <= march->tolerance ? worst * worst : 0;
        accept_piece(march, front, &piece);
    } else {
        front->width = width * factor;
        front->slivers += sliver * MOST_SLIVERS_IN_A_ROW;
    }
    double widest = (march->problem->end - march->problem->start) / FEWEST_STRIDES;
    front->width = fmax(fmin(front->width, widest), narrowest(march, front->time));
    drop_chatter(march, front);
    if (front->slivers >= MOST_SLIVERS_IN_A_ROW || front->chatter >= MOST_CHATTER)
        front->obstacle = (PinnObstacle){explain_standstill(march, front, error), front->time};
}

static bool is_moving(const Front *front) {
    return front->time != front->goal && !front->obstacle.reason;
}

bool march_advance(March *march, bool *done) {
    int states = march->problem->state_count;
    size_t last_try = march->tries + CLAMP(march->tries, FIRST_TRIES, TRIES_PER_ADVANCE / (size_t)states),
           core_windows = march->core ? march->core->windows : 0;
    bool failed = march->marks.failed;
    for (Front *front = march->fronts; front < march->fronts + 2; front++) {
        for (; is_moving(front) && march->tries < last_try; march->tries++) {
            try_stride(march, front);
            bool spent = core_windows + 2 * march->pieces > march->max_windows ||
                         march->tries > TRIES_PER_WINDOW * march->max_windows;
            if (spent && is_moving(front))
                front->obstacle =
                    (PinnObstacle){"the solution changes so fast that the limit on windows is reached", front->time};
        }
        failed |= front->pieces.failed || front->weights.failed || front->bounds.failed;
    }
    *done = !is_moving(&march->fronts[0]) && !is_moving(&march->fronts[1]);
    return !failed;
}

static size_t piece_count(const Front *front) {
    return front->pieces.size / sizeof(Piece);
}

// The part of the march that covers a time: a piece, the core, or failing those the starting values.
static void evaluate_march(const void *model, const double *times, size_t count, double *values) {
    const March *march = model;
    int states = march->problem->state_count;
    for (size_t first = 0, run; first < count; first += run, values += run * states * PINN_ORDERS) {
        const Front *front =
            &march->fronts[times[first] < march->fronts[0].origin || piece_count(&march->fronts[0]) == 0];
        run = 1;
        if (march->core && (front->direction * (times[first] - front->origin) < 0 || piece_count(front) == 0)) {
            pinn_network_curve(march->core).evaluate(march->core, times + first, run, values);
        } else if (piece_count(front) == 0) {
            memset(values, 0, states * PINN_ORDERS * sizeof *values);
            for (int state = 0; state < states; state++)
                values[state * PINN_ORDERS] = front->values[state * PINN_ORDERS];
        } else {
            size_t index =
                find_interval(list_items(&front->bounds), list_count(&front->bounds), front->direction * times[first]);
            const Piece *piece = (const Piece *)front->pieces.data + index;
            while (first + run < count && (times[first + run] < piece->start) != (times[first + run] < piece->end))
                run++;
            PieceView view = {march, piece, list_items(&front->weights) + index * states * WINDOW_UNITS};
            evaluate_piece(&view, times + first, run, values);
        }
    }
}

// Two cells for each piece, so that no window is wider than the strides it covers. `before` is the width of what lies
// behind the origin, or 0.
static void add_knots(const Front *front, double before, Buffer *knots) {
    const Piece *pieces = (const Piece *)front->pieces.data;
    for (size_t i = 0; i < piece_count(front); i++) {
        double width = fabs(pieces[i].end - pieces[i].start);
        bool uneven = before > 0 && fmax(width / before, before / width) > UNEVEN_RATIO;
        if (uneven || (i > 0 && pieces[i - 1].ends_in_break))
            list_add(knots, pieces[i].start);
        list_add(knots, pieces[i].start + (pieces[i].end - pieces[i].start) / 2);
        list_add(knots, pieces[i].end);
        before = width;
    }
}

static void reverse(double *items, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        double item = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = item;
    }
}

PinnNetwork *march_network(const March *march) {
    const Front *forward = &march->fronts[0], *backward = &march->fronts[1];
    const PinnNetwork *core = march->core;
    // Where two stretches meet there may be a jump in the equation, so the first piece counts as uneven: a break.
    Buffer knots = {0};
    add_knots(backward, core ? INFINITY : 0, &knots);
    reverse(list_items(&knots), list_count(&knots));
    size_t core_start = list_count(&knots);
    buffer_append(&knots, core ? core->knots : &forward->origin, (core ? core->windows : 1) * sizeof(double));
    add_knots(forward, list_count(&knots) > 1 ? INFINITY : 0, &knots);
    if (list_count(&knots) == 1) {
        buffer_truncate(&knots, 0);
        list_add(&knots, march->problem->start);
        list_add(&knots, march->problem->end);
    }
    int states = march->problem->state_count;
    PinnCurve curve = {march, evaluate_march};
    PinnNetwork *network =
        knots.failed ? NULL : pinn_network_from_curve(states, list_items(&knots), list_count(&knots), &curve);
    if (network && core)
        memcpy(pinn_network_weights(network, core_start, 0), core->weights,
               core->windows * states * WINDOW_UNITS * sizeof(double));
    buffer_free(&knots);
    return network;
}

double march_loss(const March *march) {
    return march->squares / (double)MAX(march->pieces, 1);
}

PinnObstacle march_obstacle(const March *march) {
    return march->fronts[march->fronts[0].obstacle.reason ? 0 : 1].obstacle;
}
