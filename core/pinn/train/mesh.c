#include "core/pinn/train/mesh.h"

#include <float.h>
#include <math.h>

#include "core/pinn/numerics.h"
#include "core/pinn/train/descent.h"

#define CROWDED 0.2     // a knot this near a mark, in widths of its other cell, gives way to it
#define IN_PLACE 1e-12  // cell widths
#define NARROWEST 1e-12 // of the span

// Frees the list.
static bool adopt_knots(Fit *fit, Buffer *knots, const PinnCurve *curve) {
    bool adopted =
        !knots->failed &&
        fit_adopt(fit, pinn_network_from_curve(fit->problem->state_count, list_items(knots), list_count(knots), curve));
    buffer_free(knots);
    return adopted;
}

bool mesh_even(Fit *fit, const PinnCurve *curve, double start, double end, size_t cells) {
    Buffer knots = {0};
    for (size_t i = 0; i < cells; i++)
        list_add(&knots, start + (end - start) * ((double)i / (double)cells));
    list_add(&knots, end);
    fit->follows_breaks = false;
    return adopt_knots(fit, &knots, curve);
}

bool mesh_refine(Fit *fit, double limit, size_t max_windows, bool *changed) {
    const PinnNetwork *network = fit->network;
    double span = network->knots[network->windows - 1] - network->knots[0];
    size_t rough_cells = 0, cells = network->windows - 1;
    for (size_t cell = 0; cell < cells; cell++)
        rough_cells += fit->mesh.roughness[cell] > limit;
    // Even cells share their tables, so when most need halving it is quicker to halve them all.
    bool all = 2 * rough_cells > cells;
    PinnCurve curve = pinn_network_curve(network);
    Buffer knots = {0};
    law_set_unknowns(&fit->switches.law, fit->unknowns);
    for (size_t cell = 0; cell < cells; cell++) {
        double knot = network->knots[cell], width = pinn_network_width(network, cell);
        list_add(&knots, knot);
        if ((all || fit->mesh.roughness[cell] > limit) &&
            width > fmax(NARROWEST * span, 1e3 * DBL_EPSILON * fabs(knot)))
            list_add(&knots, knot + width / 2);
        else if (fit->weight >= DESCENT_MIDDLE_WEIGHT) // before that, the curve meets a bump at the wrong time
            switches_close_in_on_bumps(&fit->switches, &curve, knot, knot + width, &knots);
    }
    list_add(&knots, network->knots[cells]);
    *changed = list_count(&knots) > network->windows && list_count(&knots) <= max_windows;
    if (*changed || knots.failed)
        return adopt_knots(fit, &knots, &curve);
    buffer_free(&knots);
    return true;
}

// How far a mark is from the nearest knot of its kind, in widths of its cell, up to 1.
static double displacement(const PinnNetwork *network, Mark mark) {
    size_t cell = pinn_network_cell(network, mark.time);
    double width = pinn_network_width(network, cell), distance = width;
    if (!mark.is_break)
        return fmin(mark.time - network->knots[cell], network->knots[cell + 1] - mark.time) > CROWDED * width;
    if (cell > 0 && pinn_network_width(network, cell - 1) == 0)
        distance = mark.time - network->knots[cell];
    if (cell + 2 < network->windows && pinn_network_width(network, cell + 1) == 0)
        distance = fmin(distance, network->knots[cell + 1] - mark.time);
    return distance / width;
}

// The old knots, each once, less those that crowd a mark, merged with the marks.
static void merge_marks(const PinnNetwork *network, const Mark *marks, size_t count, Buffer *knots) {
    const double *old = network->knots;
    size_t next = 0, last = network->windows - 1;
    list_add(knots, old[0]);
    for (size_t i = 1; i <= last; i++) {
        for (; next < count && marks[next].time <= old[i]; next++)
            for (int copies = 1 + marks[next].is_break; copies > 0; copies--)
                list_add(knots, marks[next].time);
        if (old[i] == old[i - 1])
            continue;
        double after = i < last ? old[i + 1 + (old[i + 1] == old[i])] - old[i] : 0;
        bool crowded = (next > 0 && old[i] - marks[next - 1].time < CROWDED * after) ||
                       (next < count && marks[next].time - old[i] < CROWDED * (old[i] - old[i - 1]));
        if (!crowded || i == last)
            list_add(knots, old[i]);
    }
}

bool mesh_follow_switches(Fit *fit, size_t max_windows) {
    const PinnNetwork *network = fit->network;
    PinnCurve curve = pinn_network_curve(network);
    Buffer found = {0}, knots = {0};
    law_set_unknowns(&fit->switches.law, fit->unknowns);
    switches_locate(&fit->switches, &curve, network->knots[0], network->knots[network->windows - 1], &found);
    const Mark *marks = (const Mark *)found.data;
    size_t count = found.size / sizeof *marks, wanted = 0, present = 0;
    double moved = 0;
    for (size_t i = 0; i < count; i++) {
        moved = fmax(moved, displacement(network, marks[i]));
        wanted += marks[i].is_break;
    }
    for (size_t cell = 0; cell + 1 < network->windows; cell++)
        present += pinn_network_width(network, cell) == 0;
    if (wanted != present)
        moved = 1;
    fit->follows_breaks = fit->switches.break_count > 0 && network->windows + 2 * count <= max_windows;
    bool followed = !found.failed;
    if (followed && moved > IN_PLACE && network->windows + 2 * count <= max_windows) {
        merge_marks(network, marks, count, &knots);
        followed = adopt_knots(fit, &knots, &curve);
    }
    fit->work += 10 * (double)count + (double)fit->network->windows * (fit->switches.count > 0);
    buffer_free(&found);
    return followed;
}
