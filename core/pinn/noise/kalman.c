#include "core/pinn/noise/kalman.h"

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

Kalman pinn_kalman_start(const StateSpace *space, const double *forces, int width, double *scratch) {
    size_t count = (size_t)space->size * width;
    memset(scratch, 0, count * sizeof *scratch);
    return (Kalman){.space = space, .forces = forces, .width = width, .means = scratch, .spare = scratch + count};
}

// out = a b, for a [n][n] and b [n][width].
INLINE void multiply(int n, int width, const double *a, const double *b, double *restrict out) {
    for (int i = 0; i < n; i++)
        for (int c = 0; c < width; c++) {
            double sum = 0;
            for (int j = 0; j < n; j++)
                sum += a[i * n + j] * b[j * width + c];
            out[i * width + c] = sum;
        }
}

// P = F P F' + Q
INLINE void predict(Kalman *filter, int n) {
    const StateSpace *space = filter->space;
    const double *transition = space->transitions + filter->node * n * n;
    const double *diffusions = space->diffusions + filter->node * space->force_count * n * n;
    double half[KALMAN_MAX_SIZE * KALMAN_MAX_SIZE], *moved = filter->spare;
    multiply(n, filter->width, transition, filter->means, moved);
    filter->spare = filter->means;
    filter->means = moved;
    multiply(n, n, transition, filter->covariance, half);
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += half[i * n + k] * transition[j * n + k];
            for (int force = 0; force < space->force_count; force++)
                sum += filter->forces[force] * diffusions[(force * n + i) * n + j];
            filter->covariance[i * n + j] = filter->covariance[j * n + i] = sum;
        }
    filter->node++;
}

// S = h' P h + r,  K = P h / S,  d += K (y - h' d),  P -= K S K'
INLINE double update(Kalman *filter, int n, const double *gradient, double variance, const double *data,
                     double *restrict innovations) {
    double spread[KALMAN_MAX_SIZE], from_state = 0, *means = filter->means;
    int width = filter->width;
    multiply(n, 1, filter->covariance, gradient, spread);
    for (int i = 0; i < n; i++)
        from_state += gradient[i] * spread[i];
    double total = variance + (from_state > 0 ? from_state : 0), inverse = 1 / total;
    for (int i = 0; i < n; i++) {
        filter->gain[i] = spread[i] * inverse;
        for (int j = 0; j <= i; j++)
            filter->covariance[j * n + i] = filter->covariance[i * n + j] -= filter->gain[i] * spread[j];
    }
    for (int c = 0; c < width; c++) {
        double innovation = data[c];
        for (int i = 0; i < n; i++)
            innovation -= gradient[i] * means[i * width + c];
        for (int i = 0; i < n; i++)
            means[i * width + c] += filter->gain[i] * innovation;
        innovations[c] = innovation;
    }
    return total;
}

// One oscillator is the usual case, and three times as fast with its loops unrolled.
void pinn_kalman_predict(Kalman *filter) {
    if (filter->space->size == 2)
        predict(filter, 2);
    else
        predict(filter, filter->space->size);
}

double pinn_kalman_update(Kalman *filter, const double *gradient, double variance, const double *data,
                          double *innovations) {
    if (filter->space->size == 2)
        return update(filter, 2, gradient, variance, data, innovations);
    return update(filter, filter->space->size, gradient, variance, data, innovations);
}

// What a pass forwards leaves behind. The last three may be NULL.
typedef struct {
    double *innovations, *variances; // [observations]
    double *means;                   // [nodes][size], filtered
    double *covariances;             // [nodes][size][size], filtered
    double *gains;                   // [observations][size]
} Trace;

static void run_forwards(const StateSpace *space, const KalmanData *data, const Trace *trace) {
    size_t n = space->size, next = 0;
    double scratch[2 * KALMAN_MAX_SIZE];
    Kalman filter = pinn_kalman_start(space, data->forces, 1, scratch);
    for (size_t i = 0; i < n; i++)
        filter.covariance[i * n + i] = data->initial_variances[i];
    for (size_t node = 0; node < space->node_count; node++) {
        if (node > 0) {
            pinn_kalman_predict(&filter);
            for (size_t i = 0; i < n; i++)
                filter.means[i] += space->defects[(node - 1) * n + i];
        }
        for (; next < space->observation_count && space->observations[next].node == node; next++) {
            trace->variances[next] = pinn_kalman_update(&filter, space->gradients + next * n, data->variances[next],
                                                        &data->residuals[next], &trace->innovations[next]);
            for (size_t i = 0; trace->gains && i < n; i++)
                trace->gains[next * n + i] = filter.gain[i];
        }
        for (size_t i = 0; trace->means && i < n; i++)
            trace->means[node * n + i] = filter.means[i];
        for (size_t i = 0; trace->covariances && i < n * n; i++)
            trace->covariances[node * n * n + i] = filter.covariance[i];
    }
}

void pinn_kalman_filter(const StateSpace *space, const KalmanData *data, double *innovations, double *variances,
                        double *filtered) {
    run_forwards(space, data, &(Trace){.innovations = innovations, .variances = variances, .means = filtered});
}

// What later rows say about the state: the score r of their likelihood, and its variance N.
typedef struct {
    int n;
    bool has_variance;
    double score[KALMAN_MAX_SIZE], variance[KALMAN_MAX_SIZE * KALMAN_MAX_SIZE];
} Hindsight;

// u = e / S - K' r,  D = 1 / S + K' N K,  r += h u,  N += D h h' - h K' N - N K h'. Returns u / sqrt(D).
static double undo_update(Hindsight *later, const double *gradient, const double *gain, double innovation,
                          double variance) {
    int n = later->n;
    double pull = innovation / variance, weight = 1 / variance, spread[KALMAN_MAX_SIZE];
    for (int i = 0; i < n; i++)
        pull -= gain[i] * later->score[i];
    for (int i = 0; i < n; i++)
        later->score[i] += gradient[i] * pull;
    if (!later->has_variance)
        return 0;
    multiply(n, 1, later->variance, gain, spread);
    for (int i = 0; i < n; i++)
        weight += gain[i] * spread[i];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            later->variance[i * n + j] += gradient[i] * (weight * gradient[j] - spread[j]) - spread[i] * gradient[j];
    return weight > 0 ? pull / sqrt(weight) : 0;
}

// out = a' m a
static void congruence(int n, const double *a, const double *m, double *out) {
    double half[KALMAN_MAX_SIZE * KALMAN_MAX_SIZE];
    multiply(n, n, m, a, half);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[k * n + i] * half[k * n + j];
            out[i * n + j] = sum;
        }
}

// r = F' r,  N = F' N F
static void undo_prediction(Hindsight *later, const double *transition) {
    int n = later->n;
    double score[KALMAN_MAX_SIZE];
    for (int i = 0; i < n; i++) {
        score[i] = 0;
        for (int j = 0; j < n; j++)
            score[i] += transition[j * n + i] * later->score[j];
    }
    for (int i = 0; i < n; i++)
        later->score[i] = score[i];
    if (later->has_variance)
        congruence(n, transition, later->variance, later->variance);
}

// d += P r,  P -= P N P
static void correct(const Hindsight *later, double *mean, double *covariance) {
    int n = later->n;
    double change[KALMAN_MAX_SIZE * KALMAN_MAX_SIZE];
    multiply(n, 1, covariance, later->score, change);
    for (int i = 0; i < n; i++)
        mean[i] += change[i];
    if (!later->has_variance)
        return;
    congruence(n, covariance, later->variance, change);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            covariance[i * n + j] -= change[i * n + j];
}

static void run_backwards(const StateSpace *space, const Trace *trace, const Smoothed *smoothed) {
    size_t n = space->size, left = space->observation_count;
    Hindsight later = {.n = space->size, .has_variance = smoothed->covariances != NULL};
    for (size_t node = space->node_count; node-- > 0;) {
        correct(&later, trace->means + node * n, trace->covariances + node * n * n);
        while (left > 0 && space->observations[left - 1].node == node) {
            left--;
            double surprise = undo_update(&later, space->gradients + left * n, trace->gains + left * n,
                                          trace->innovations[left], trace->variances[left]);
            if (smoothed->surprises)
                smoothed->surprises[left] = surprise;
        }
        if (node > 0)
            undo_prediction(&later, space->transitions + (node - 1) * n * n);
    }
}

bool pinn_kalman_smooth(const StateSpace *space, const KalmanData *data, const Smoothed *smoothed) {
    Arena arena = {0};
    size_t n = space->size, rows = space->observation_count;
    Trace trace = {
        .innovations = ARENA_NEW(&arena, double, rows),
        .variances = ARENA_NEW(&arena, double, rows),
        .gains = ARENA_NEW(&arena, double, rows *n),
        .means = smoothed->means,
        .covariances =
            smoothed->covariances ? smoothed->covariances : ARENA_NEW(&arena, double, space->node_count *n *n),
    };
    bool ok = !arena.failed;
    if (ok) {
        run_forwards(space, data, &trace);
        run_backwards(space, &trace, smoothed);
    }
    arena_free(&arena);
    return ok;
}
