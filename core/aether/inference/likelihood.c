#include "core/aether/inference/likelihood.h"

#include "core/base/numbers.h"

static const double TAILS[] = {200, 40, 16, 10, 6, 3};
// Student's scale ignores the worst m / (ν + m) of the rows. That must stay a minority, or the fit would serve the rest
// alone.
static const double LEAST_TAIL_PER_NUMBER = 2.5;
static const double BREAKDOWN = 1e12; // the squared innovation charged for a prediction that was not finite
static const double WIDEST_RESCALING = 1e3;
enum { BINS_PER_OCTAVE = 8, LOWEST_OCTAVE = -38, SCALE_ROUNDS = 30 };

void likelihood_add_row(Likelihood *likelihood, const KalmanShape *shape, const Innovation *innovation, bool jumped) {
    const bool finite = isfinite(innovation->squared);
    const double squared = finite ? innovation->squared : BREAKDOWN;
    int octave;
    const double fraction = 2 * frexp(squared + 1e-300, &octave) - 1;
    const int bin =
        CLAMP((octave - LOWEST_OCTAVE) * BINS_PER_OCTAVE + (int)(fraction * BINS_PER_OCTAVE), 0, LIKELIHOOD_BINS - 1);
    likelihood->rows++;
    likelihood->jumps += jumped;
    likelihood->squares += jumped ? 0 : squared;
    likelihood->log_determinant +=
        finite ? innovation->log_determinant : shape->observed * log(shape->model->space.force);
    likelihood->bins[bin].count++;
    likelihood->bins[bin].sum += squared;
}

void likelihood_add(Likelihood *sum, const Likelihood *part) {
    sum->rows += part->rows;
    sum->jumps += part->jumps;
    sum->squares += part->squares;
    sum->forces += part->forces;
    sum->own += part->own;
    sum->log_determinant += part->log_determinant;
    for (int k = 0; k < LIKELIHOOD_BINS; k++) {
        sum->bins[k].count += part->bins[k].count;
        sum->bins[k].sum += part->bins[k].sum;
    }
}

// Newton's method in the logarithm, for the scale c at which (ν + m) z² / (ν c + z²) has the mean m.
static double best_scale(const Likelihood *likelihood, int observed, double tail) {
    double scale = 1;
    for (int round = 0; round < SCALE_ROUNDS; round++) {
        double excess = -likelihood->rows * observed / (tail + observed), slope = 0;
        for (int k = 0; k < LIKELIHOOD_BINS; k++) {
            const double count = likelihood->bins[k].count, sum = likelihood->bins[k].sum;
            const double share = count > 0 ? sum / (count * tail * scale + sum) : 0;
            excess += count * share;
            slope += count * share * (1 - share);
        }
        const double step = slope > 0 ? CLAMP(excess / slope, -1, 1) : 0;
        scale = CLAMP(scale * exp(step), fmax(likelihood->least_scale, 1 / WIDEST_RESCALING), WIDEST_RESCALING);
        if (fabs(step) < 1e-5)
            break;
    }
    return scale;
}

StudentFit likelihood_at(const Likelihood *likelihood, int observed, double tail) {
    const double scale = best_scale(likelihood, observed, tail), half = (tail + observed) / 2;
    const double constant = log(tgamma(half) / tgamma(tail / 2)) - observed * log(tail * scale * M_PI) / 2;
    double sum = likelihood->rows * constant - likelihood->log_determinant;
    for (int k = 0; k < LIKELIHOOD_BINS; k++)
        if (likelihood->bins[k].count > 0)
            sum -= half * likelihood->bins[k].count *
                   log1p(likelihood->bins[k].sum / likelihood->bins[k].count / (tail * scale));
    return (StudentFit){.tail = tail, .scale = scale, .log_likelihood = sum};
}

StudentFit likelihood_best(const Likelihood *likelihood, int observed) {
    StudentFit best = likelihood_at(likelihood, observed, TAILS[0]);
    for (size_t k = 1; k < COUNT_OF(TAILS) && TAILS[k] >= LEAST_TAIL_PER_NUMBER * observed; k++) {
        const StudentFit fit = likelihood_at(likelihood, observed, TAILS[k]);
        best = fit.log_likelihood > best.log_likelihood ? fit : best;
    }
    return best;
}

// With A = L⁻¹ dS L⁻ᵀ, the score is (u zᵀ A z - tr A) / 2, and the information between two weights is
// ((ν + m) tr AB - tr A tr B) / 2 (ν + m + 2) (Lange, Little and Taylor, 1989).
void noise_score_add_row(NoiseScore *score, const KalmanShape *shape, const Innovation *innovation) {
    const int m = shape->observed;
    const double weight = likelihood_weight(shape, innovation->squared), freedom = shape->model->tail + m;
    double traces[NOISE_WEIGHTS] = {0};
    for (int k = 0; k < shape->noise_count; k++) {
        const int p = shape->noises[k];
        const Matrix *a = &innovation->by_noise[p];
        double quadratic = 0;
        for (int i = 0; i < m; i++) {
            traces[p] += a->at[i][i];
            for (int j = 0; j < m; j++)
                quadratic += innovation->whitened[i] * a->at[i][j] * innovation->whitened[j];
        }
        score->score[p] += (weight * quadratic - traces[p]) / 2;
        for (int l = 0; l <= k; l++) {
            const int q = shape->noises[l];
            double product = 0;
            for (int i = 0; i < m; i++)
                for (int j = 0; j < m; j++)
                    product += a->at[i][j] * innovation->by_noise[q].at[i][j];
            score->information[p][q] += (freedom * product - traces[p] * traces[q]) / (2 * (freedom + 2));
            score->information[q][p] = score->information[p][q];
        }
    }
}
