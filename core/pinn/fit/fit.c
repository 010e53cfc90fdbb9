#include "core/pinn/fit/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/descents.h"
#include "core/pinn/fit/estimate.h"
#include "core/pinn/fit/rivals.h"

#define DEFAULT_TOLERANCE 1e-10
#define TIGHTEST_TOLERANCE 1e-12
#define LOOSEST_TOLERANCE 1e-5
#define LOST_MINIMUM 10        // times the best rough cost: that minimum could not be refined
#define SPARING_TOLERANCE 1e-8 // for curves that would pass the limit on windows at the one asked for

void pinn_fit_set_network(PinnFit *fit, int run, PinnNetwork *network) {
    pinn_network_free(fit->networks[run]);
    fit->networks[run] = network;
    fit->curves[run] = pinn_network_curve(network);
}

static PinnFit *create(PinnProblem *problem, Work *work) {
    PinnFit *fit = calloc(1, sizeof *fit);
    if (!fit)
        return NULL;
    fit->problem = problem;
    fit->work = work;
    fit->parameters = ARENA_NEW(&fit->arena, double, problem->parameter_count);
    fit->networks = ARENA_NEW(&fit->arena, PinnNetwork *, problem->run_count);
    fit->curves = ARENA_NEW(&fit->arena, PinnCurve, problem->run_count);
    fit->alternatives = ARENA_NEW(&fit->arena, PinnAlternative, MOST_RIVALS);
    if (!fit->arena.failed)
        return fit;
    pinn_fit_free(fit);
    return NULL;
}

void pinn_fit_free(PinnFit *fit) {
    if (!fit)
        return;
    for (int run = 0; fit->networks && run < fit->problem->run_count; run++)
        pinn_network_free(fit->networks[run]);
    for (int i = 0; i < fit->alternative_count; i++)
        pinn_network_free(fit->alternatives[i].network);
    shooting_destroy(fit->shooting);
    arena_free(&fit->arena);
    free(fit);
}

static bool draw_runs(PinnFit *fit, Shooting *shooting, const Path *path) {
    shooting->tolerance = fit->tolerance;
    shooting->marcher.cells_left = shooting->most_cells;
    fit->obstacle = (PinnObstacle){0};
    for (int run = 0; run < fit->problem->run_count; run++) {
        PinnNetwork *network = path_draw(shooting, path, run, &fit->obstacle);
        if (!network)
            return false;
        pinn_fit_set_network(fit, run, network);
    }
    return true;
}

// Following every decay fails where a state reaches zero in a finite time, or keeps ringing for too long.
static bool draw(PinnFit *fit, Shooting *shooting, const Path *path) {
    shooting->follows_decay = true;
    bool drawn = draw_runs(fit, shooting, path);
    shooting->follows_decay = false;
    return drawn && (!fit->obstacle.reason || draw_runs(fit, shooting, path));
}

static bool describe(PinnFit *fit, Shooting *shooting, const Path *path) {
    memcpy(fit->parameters, path_x(path), fit->problem->parameter_count * sizeof(double));
    fit->stop = path->minimum.stop;
    fit->chi2 = isfinite(path->minimum.cost) ? path->chi2 : INFINITY;
    fit->degrees_of_freedom = spare_measurements(shooting);
    fit->sizes = shooting->scales.components;
    fit->unknown_sizes = shooting->scales.unknowns;
    return draw(fit, shooting, path);
}

static void report(void *context, const Path *best) {
    const Search *search = context;
    Shooting *shooting = search->shooting;
    if (!search->options->report || shooting->measurements == 0)
        return;
    PinnFit *fit = create(shooting->problem, NULL);
    if (fit)
        fit->tolerance = shooting->tolerance;
    if (fit && describe(fit, shooting, best))
        search->options->report(search->options->context, fit);
    else
        shooting->failed = true;
    pinn_fit_free(fit);
}

static bool add_alternative(PinnFit *fit, const Path *path) {
    Shooting *shooting = fit->shooting;
    PinnAlternative *it = &fit->alternatives[fit->alternative_count++];
    it->parameters = arena_copy(&fit->arena, path_x(path), fit->problem->parameter_count, sizeof(double));
    it->chi2 = path->chi2;
    shooting->marcher.cells_left = shooting->most_cells;
    if (shooting->measurements == 0)
        it->network = path_draw(shooting, path, 0, &(PinnObstacle){0});
    return !fit->arena.failed && (shooting->measurements > 0 || it->network);
}

// Once the work is cut short, the best path so far is still drawn in full.
static bool conclude(PinnFit *fit, Search *search) {
    Shooting *shooting = fit->shooting;
    double rough_cost = search->count > 0 ? search->candidates[0].path.minimum.cost : INFINITY;
    int rivals = search->count > 0 && !shooting->failed ? rivals_choose(search, fit->tolerance) : 0;
    path_copy(shooting, &shooting->best, search->count > 0 ? &search->candidates[0].path : &search->fallback);
    fit->is_confirmed = search->is_plain || (search->count > 0 && search->candidates[0].visits > 1);
    fit->is_confirmed &= !(shooting->measurements > 0 && shooting->best.minimum.cost > LOST_MINIMUM * rough_cost);
    bool was_cut = work_is_cut_short(fit->work);
    if (was_cut)
        shooting->best.minimum.stop = PINN_CUT_SHORT;
    if (was_cut && shooting->measurements > 0)
        shooting->marcher.work = NULL;
    if (shooting->failed || !describe(fit, shooting, &shooting->best))
        return false;
    if (fit->obstacle.is_limit && (work_is_cut_short(fit->work) || fit->tolerance < SPARING_TOLERANCE)) {
        shooting->marcher.work = work_is_cut_short(fit->work) ? NULL : fit->work;
        fit->tolerance = fmax(fit->tolerance, SPARING_TOLERANCE);
        if (!draw(fit, shooting, &shooting->best))
            return false;
    }
    for (int i = 1; i <= rivals; i++)
        if (!add_alternative(fit, &search->candidates[i].path))
            return false;
    return true;
}

bool fit_move_to(PinnFit *fit, Path *path) {
    Shooting *shooting = fit->shooting;
    descend_finely(shooting, path, fit->tolerance);
    double limit = path->chi2 + tie_in_chi2(shooting) * path_variance(shooting, path);
    int kept = 0;
    for (int i = 0; i < fit->alternative_count; i++)
        if (fit->alternatives[i].chi2 <= limit)
            fit->alternatives[kept++] = fit->alternatives[i];
    fit->alternative_count = kept;
    bool moved = kept == MOST_RIVALS || fit->chi2 > limit || add_alternative(fit, &shooting->best);
    path_free(&shooting->best);
    shooting->best = *path;
    *path = (Path){0};
    return moved && describe(fit, shooting, &shooting->best);
}

PinnFit *pinn_fit(PinnProblem *problem, const PinnFitOptions *options, Error *error) {
    PinnFit *fit = create(problem, options->work);
    bool fitted = fit && (fit->shooting = shooting_create(problem, options->priors, options->work));
    if (fitted) {
        Search search = {.shooting = fit->shooting, .options = options, .report = report, .context = &search};
        fit->tolerance = options->tolerance > 0 ? CLAMP(options->tolerance, TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE)
                                                : DEFAULT_TOLERANCE;
        fit->shooting->is_draft = options->is_draft;
        search_run(&search);
        fitted = conclude(fit, &search);
        search_release(&search);
    }
    if (fitted)
        return fit;
    pinn_fit_free(fit);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}
