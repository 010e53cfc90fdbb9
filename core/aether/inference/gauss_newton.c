#include "core/aether/inference/gauss_newton.h"

#include <limits.h>
#include <stdlib.h>

#include "core/aether/inference/latitude.h"
#include "core/aether/inference/population.h"
#include "core/base/numbers.h"

enum { MOST_TRIES = 4, MOST_STALLS = 2, ROUGH_STEPS = 4, FINE_STEPS = 2 };
static const double FIRST_TAIL = 40;
static const double CLOSE_PER_ROW = 0.004;
// The steps follow the innovations' means alone, and not what the forces do to their covariances, so the likelihood may
// fall a little on the way to the right answer: by this many nats, and this many more a row.
static const double SLACK = 5, SLACK_PER_ROW = 0.002;
static const double SHORT_STEP = 0.25;       // nats a row
static const double CHANCE_DISPERSION = 1.3; // folds scatter this much by chance

void noise_reset(ForceModel *model) {
    const double variance = square(model->space.force);
    for (int axis = 0; axis < model->space.dims; axis++) {
        model->weights[WEIGHT_DIFFUSION + axis] = 0.4 * variance;
        model->weights[WEIGHT_TRACKER + axis] = (model->uses_velocities ? 0.01 : 0.05) * variance;
    }
    model->weights[WEIGHT_VELOCIMETER] = model->uses_velocities ? 0.01 * variance : 0;
    model->weights[WEIGHT_OWN_ERROR] = 0;
    model->tail = FIRST_TAIL;
    model->temper = 1;
    noise_raise_to_floor(model);
}

// A model, and what a pass has found of it.
typedef struct {
    ForceModel model;
    NormalEquations equations;
    Likelihood likelihood;
    StudentFit best;
    double factors_complexity;
} Point;

static void run_pass(Workbench *bench, const Segments *segments, PassOutputs outputs, Point *point) {
    point->likelihood = pass_run(bench, &point->model, segments, outputs);
    point->model.jumps = point->likelihood.jumps / fmax(point->likelihood.rows, 1);
    point->model.own_share = point->likelihood.forces > 0 ? point->likelihood.own / point->likelihood.forces : 0;
    point->best = likelihood_best(&point->likelihood, force_model_observed(&point->model));
}

// `expected` is how far the step from the point may go, in nats a row.
static PassOutputs equations_at(Point *point, double expected) {
    return (PassOutputs){.equations = &point->equations,
                         .sketched = expected < SHORT_STEP && !force_model_misfits_itself(&point->model)};
}

// Gives the model the best tail of the point, and rescales its noise to suit.
static void adopt_tail(const Point *from, ForceModel *model) {
    const double scale =
        from->best.scale / likelihood_at(&from->likelihood, force_model_observed(model), model->tail).scale;
    for (size_t weight = 0; weight < NOISE_WEIGHTS; weight++)
        model->weights[weight] *= scale;
    model->tail = from->best.tail;
    noise_raise_to_floor(model);
}

// The step of the noise suits the tail that it was found under.
static void take_step(const Point *from, const Proposal *proposal, double share, ForceModel *model) {
    *model = from->model;
    proposal_apply(proposal, share, model);
    adopt_tail(from, model);
}

// Whether the point is no worse than the one that the proposal was made at. Where that is in doubt, or its equations
// are dear, they wait for the answer.
static bool is_acceptable(Workbench *bench, const Segments *segments, const Point *from, const Proposal *proposal,
                          bool doubtful, Point *to) {
    const double slack = SLACK * from->model.temper + SLACK_PER_ROW * from->likelihood.rows;
    const double least = from->best.log_likelihood + 2 * fmin(proposal->posterior->gain, 0) - slack;
    const PassOutputs outputs = equations_at(to, proposal->posterior->gain / from->likelihood.rows);
    to->factors_complexity = population_refine(bench, &to->model, segments);
    if (to->model.weight_count > (doubtful ? LARGE_MODEL / 3 : LARGE_MODEL) && (doubtful || !outputs.sketched)) {
        run_pass(bench, segments, (PassOutputs){0}, to);
        if (!(to->best.log_likelihood >= least))
            return false;
    }
    run_pass(bench, segments, outputs, to);
    return to->best.log_likelihood >= least;
}

// Returns how many tries it took, or 0. Each retry backtracks, and weights that enter nonlinearly are damped more each
// time, as by Levenberg and Marquardt.
static int search_step(Workbench *bench, const Segments *segments, Point *from, Proposal *proposal,
                       ProposalOptions *options, bool afresh, Point *to, Arena *arena) {
    static const double SHARES[] = {1, 1, 0.4, 0.15, 0.06};
    const bool nonlinear = force_model_has_kind(&from->model, TERM_SOURCES) || from->model.unknown_count > 0;
    const int most = MOST_TRIES - force_model_misfits_itself(&from->model) - force_model_is_fine(&from->model);
    for (int tries = 1; tries <= most && !bench->failed; tries++) {
        take_step(from, proposal, SHARES[tries - nonlinear], &to->model);
        if (is_acceptable(bench, segments, from, proposal, tries > 1, to)) {
            options->damping = tries == 1 ? fmin(2 * options->damping, 1) : options->damping;
            return tries;
        }
        // The start may be to blame. A sketch loses what only a few rows know, and under a new tail other rows jump.
        if (!afresh && (from->equations.sketch_rows > 0 || from->best.tail < from->model.tail / 4)) {
            adopt_tail(from, &from->model);
            run_pass(bench, segments, equations_at(from, INFINITY), from);
            bench->failed |= !propose(proposal, &from->model, bench, &from->equations, *options, arena);
            return search_step(bench, segments, from, proposal, options, true, to, arena);
        }
        options->damping *= nonlinear ? 0.1 : 0.4;
        if (nonlinear && tries < most)
            bench->failed |= !propose(proposal, &from->model, bench, &from->equations, *options, arena);
    }
    return 0;
}

static void keep_precision(Workbench *bench, const Point *point, const Posterior *posterior, Precision *precision) {
    const Likelihood *likelihood = &point->likelihood;
    const double rows = (likelihood->rows - likelihood->jumps) * force_model_observed(&point->model);
    precision->noise_scale = rows > 0 ? likelihood->squares / rows / point->best.scale : 1;
    free(precision->factor);
    precision->factor = malloc(triangle_size(posterior->count) * sizeof *precision->factor);
    if (precision->factor)
        posterior_pack(posterior, precision->factor);
    else
        bench->failed = true;
}

// Takes the last step unchecked if it is a short one.
static Merit conclude(Point *point, const Proposal *proposal, bool converged, ForceModel *model) {
    const Posterior *posterior = proposal->posterior;
    const Merit merit = {.log_likelihood = point->best.log_likelihood + (converged ? posterior->gain : 0),
                         .complexity =
                             posterior->gain / posterior->temper - posterior->evidence + point->factors_complexity,
                         .rows = point->likelihood.rows,
                         .temper = point->model.temper,
                         .converged = converged};
    const double dispersion = posterior_overdispersion(posterior, &point->equations);
    if (posterior->movement * posterior->temper < 0.05 * merit.rows && isfinite(dispersion))
        point->model.temper = dispersion > CHANCE_DISPERSION ? dispersion : 1;
    if (converged)
        take_step(point, proposal, 1, model);
    else
        proposal_withdraw(proposal, &point->model, model);
    return merit;
}

static void find_precision(Workbench *bench, Point *point, ProposalOptions options, Precision *precision) {
    Arena arena = {0};
    Proposal proposal;
    options.complete = true;
    if (propose(&proposal, &point->model, bench, &point->equations, options, &arena))
        keep_precision(bench, point, proposal.posterior, precision);
    else
        bench->failed = true;
    arena_free(&arena);
}

// Where the residuals are the model's own error rather than noise, they never settle to within chance.
static double closeness(const Point *point, Descent descent) {
    const bool own_error = force_model_is_exact(&point->model) || force_model_is_rough(&point->model);
    return descent.close * (1 + (own_error ? CLOSE_PER_ROW * point->likelihood.rows / point->model.temper : 0));
}

// While a model lacks something sharp, its structure is better mended than its weights polished.
static int most_steps(const Point *point, Descent descent) {
    const int most = force_model_is_fine(&point->model)    ? FINE_STEPS
                     : force_model_is_rough(&point->model) ? ROUGH_STEPS
                                                           : INT_MAX;
    return MIN(descent.most_steps, most);
}

Merit descend(Workbench *bench, ForceModel *model, const Segments *segments, Descent descent, Precision *precision) {
    Point *points = calloc(2, sizeof *points), *here = points;
    Merit merit = {.log_likelihood = -INFINITY, .temper = 1};
    bench->failed |= !points;
    if (!points)
        return merit;
    here->model = *model;
    here->factors_complexity = population_refine(bench, &here->model, segments);
    run_pass(bench, segments, equations_at(here, force_model_is_blank(model) ? INFINITY : 0), here);
    ProposalOptions options = {.damping = 1, .prune = descent.prune && !precision};
    for (int step = 1, stalls = 0, done = here->likelihood.rows == 0; !done && !bench->failed; step++) {
        Arena arena = {0};
        Proposal proposal;
        Point *next = here == points ? points + 1 : points;
        options.rows = here->likelihood.rows;
        bench->failed = !propose(&proposal, &here->model, bench, &here->equations, options, &arena);
        const double close = closeness(here, descent);
        const bool converged =
            !bench->failed && proposal.posterior->movement < close + descent.close * proposal.posterior->resolved / 25;
        const bool moves = !bench->failed && !converged && step <= most_steps(here, descent) && stalls < MOST_STALLS;
        const int tries = moves ? search_step(bench, segments, here, &proposal, &options, false, next, &arena) : 0;
        done = tries == 0;
        if (done && !bench->failed) {
            merit = conclude(here, &proposal, converged, model);
            if (precision)
                find_precision(bench, here, options, precision);
        }
        stalls = !done && next->best.log_likelihood < here->best.log_likelihood + 2 * close * here->model.temper
                     ? stalls + tries
                     : 0;
        here = done ? here : next;
        arena_free(&arena);
    }
    buffer_free(&points[0].equations.memory);
    buffer_free(&points[1].equations.memory);
    free(points);
    return merit;
}
