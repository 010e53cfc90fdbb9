#include "core/pinn/terms/smoothed.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/regression.h"
#include "core/pinn/problem/evaluate.h"

#define WINDOW_TURN 0.8 // radians of the data's typical frequency between the middles of windows
#define DEPENDENT 1e-9  // the share of a column's squares below which the others explain it
enum { MOST_POINTS = 6000, LEAST_RUN_POINTS = 100, LEAST_WINDOWS = 40 };

bool smoothed_init(SmoothedData *data, const PinnProblem *problem, Arena *arena) {
    data->smoothers = ARENA_NEW(arena, Smoother, problem->run_count);
    data->curves = ARENA_NEW(arena, PinnCurve, problem->run_count);
    for (int run = 0; run < problem->run_count; run++) {
        if (arena->failed || !smoother_init(&data->smoothers[run], problem, run, arena))
            return false;
        data->curves[run] = smoother_curve(&data->smoothers[run]);
    }
    return true;
}

double smoothed_chi2(const SmoothedData *data, const PinnProblem *problem) {
    double chi2 = 0;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            double scale = pinn_series_unit(series);
            chi2 += (double)series->count * pow(data->smoothers[run].series[i].noise / scale, 2);
        }
    return chi2;
}

size_t run_sample_times(const PinnRun *run, size_t most, double *times) {
    const PinnSeries *longest = NULL;
    for (int i = 0; i < run->series_count; i++)
        longest = !longest || run->series[i].count > longest->count ? &run->series[i] : longest;
    size_t count = longest ? MIN(longest->count, most) : 0;
    for (size_t i = 0; i < count; i++)
        times[i] = longest->times[i * longest->count / count];
    return count;
}

typedef struct {
    const WeakForm *form;
    Jacobian residual;
    int *column; // [unknown_count]: the other unknowns, then the candidates; the residual follows
    int width, others;
    double *times, *states; // of a run's points; of a batch
    double *windows;        // [points][width]
    double *gram;           // [width][width]
    double window_count;
} Matching;

// Adds a point to the two triangular windows that it lies in.
static void add_point(const Matching *it, int point, double position, size_t window_count) {
    const Jacobian *residual = &it->residual;
    size_t left = (size_t)position;
    int first_unknown = pinn_unknown_variable(it->form->problem, 0);
    for (size_t window = left; window <= left + 1; window++) {
        if (window == 0 || window > window_count) // the smoother is poor at the ends
            continue;
        double weight = 1 - fabs(position - (double)window), *row = it->windows + (window - 1) * it->width;
        row[it->width - 1] -= weight * program_output(residual->program, 0)[point];
        for (int k = 0; k < residual->first[1]; k++)
            if (residual->partials[k].variable >= first_unknown)
                row[it->column[residual->partials[k].variable - first_unknown]] +=
                    weight * residual->partials[k].values[point];
    }
}

static void add_run(Matching *it, const SmoothedData *data, int run, size_t most) {
    const PinnProblem *problem = it->form->problem;
    size_t count = run_sample_times(&problem->runs[run], most, it->times);
    if (count < 3)
        return;
    double rate = 0;
    for (int i = 0; i < problem->runs[run].series_count; i++)
        rate = fmax(rate, data->smoothers[run].series[i].rate);
    double wanted = fmax((it->times[count - 1] - it->times[0]) * rate / WINDOW_TURN, LEAST_WINDOWS);
    size_t windows = (size_t)fmin(wanted, (double)count - 2);
    memset(it->windows, 0, windows * it->width * sizeof(double));
    pinn_set_parameters(problem, run, it->form->parameters, it->residual.program);
    for (size_t first = 0; first < count; first += PROGRAM_BATCH) {
        int batch = (int)MIN(count - first, PROGRAM_BATCH);
        data->curves[run].evaluate(data->curves[run].model, it->times + first, batch, it->states);
        pinn_set_times(problem, run, it->times + first, batch, it->residual.program);
        pinn_set_states(problem, it->states, batch, it->residual.program);
        program_run(it->residual.program, batch);
        for (int i = 0; i < batch; i++)
            add_point(it, i, (double)((first + i) * (windows + 1)) / (double)(count - 1), windows);
    }
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, it->width, it->width, (int)windows, 1, it->windows, it->width,
                it->windows, it->width, 1, it->gram, it->width);
    it->window_count += (double)windows;
}

static void number_columns(Matching *it) {
    const WeakForm *form = it->form;
    it->others = form->problem->unknown_count - form->count;
    for (int i = 0; i < form->count; i++)
        it->column[form->unknowns[i]] = it->others + i + 1;
    for (int unknown = 0, other = 0; unknown < form->problem->unknown_count; unknown++)
        it->column[unknown] = it->column[unknown] > 0 ? it->column[unknown] - 1 : other++;
}

static void take_evidence(const Matching *it, double *floors, Evidence *evidence) {
    size_t width = it->width, count = it->form->count;
    for (size_t c = 0; c < width; c++)
        floors[c] = DEPENDENT * it->gram[c * (width + 1)];
    for (int c = 0; c < it->others; c++)
        if (it->gram[c * (width + 1)] > floors[c])
            sweep(it->gram, it->width, c);
    for (size_t i = 0; i <= count; i++)
        memcpy(evidence->gram + i * (count + 1), it->gram + (it->others + i) * width + it->others,
               (count + 1) * sizeof(double));
    memcpy(evidence->floors, floors + it->others, count * sizeof(double));
    double left = it->gram[width * width - 1];
    evidence->freedom = left > 0 && isfinite(left) ? it->window_count : 0;
}

bool smoothed_evidence(const SmoothedData *data, const WeakForm *form, Arena *arena, Evidence *evidence) {
    Arena scratch = {0};
    PinnProblem *problem = form->problem;
    size_t width = problem->unknown_count + 1, most = MAX(MOST_POINTS / problem->run_count, LEAST_RUN_POINTS);
    most = MIN(most, pinn_problem_measurements(problem));
    Matching it = {.form = form,
                   .column = ARENA_NEW(&scratch, int, problem->unknown_count),
                   .width = (int)width,
                   .times = ARENA_NEW(&scratch, double, most),
                   .states = ARENA_NEW(&scratch, double, PROGRAM_BATCH * problem->state_count * problem->orders),
                   .windows = ARENA_NEW(&scratch, double, most *width),
                   .gram = ARENA_NEW(&scratch, double, width *width)};
    double *floors = ARENA_NEW(&scratch, double, width);
    *evidence = (Evidence){.gram = ARENA_NEW(arena, double, (form->count + 1) * (form->count + 1)),
                           .floors = ARENA_NEW(arena, double, form->count)};
    bool ok = !scratch.failed && !arena->failed &&
              pinn_compile(problem, &problem->residuals[form->equation], 1, &scratch, &it.residual);
    if (ok) {
        number_columns(&it);
        for (int run = 0; run < problem->run_count; run++)
            add_run(&it, data, run, most);
        take_evidence(&it, floors, evidence);
    }
    arena_free(&scratch);
    return ok;
}
