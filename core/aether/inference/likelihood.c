#include "core/aether/inference/likelihood.h"

static const double TAILS[TAIL_COUNT] = {1, 2, 4, 8, 16, 40, 200};
static const double BREAKDOWN = 1e12; // the squared innovation charged for a prediction that was not finite

void likelihood_add_row(Likelihood *likelihood, const KalmanShape *shape, const Innovation *innovation, bool jumped) {
    const bool finite = isfinite(innovation->squared);
    likelihood->rows++;
    likelihood->jumps += jumped;
    likelihood->squares += jumped ? 0 : innovation->squared;
    likelihood->log_determinant +=
        finite ? innovation->log_determinant : shape->observed * log(shape->model->space.force);
    for (int k = 0; k < TAIL_COUNT; k++)
        likelihood->penalty[k] += log(1 + (finite ? innovation->squared : BREAKDOWN) / TAILS[k]);
}

void likelihood_add(Likelihood *sum, const Likelihood *part) {
    sum->rows += part->rows;
    sum->jumps += part->jumps;
    sum->squares += part->squares;
    sum->log_determinant += part->log_determinant;
    for (int k = 0; k < TAIL_COUNT; k++)
        sum->penalty[k] += part->penalty[k];
}

double likelihood_log(const Likelihood *likelihood, int observed, double *tail) {
    double best = -INFINITY;
    for (int k = TAIL_COUNT - 1; k >= 0; k--) {
        const double nu = TAILS[k], half = (nu + observed) / 2;
        const double constant = log(tgamma(half) / tgamma(nu / 2)) - observed * log(nu * M_PI) / 2;
        const double value = likelihood->rows * constant - half * likelihood->penalty[k] - likelihood->log_determinant;
        if (value > best && tail)
            *tail = nu;
        best = fmax(best, value);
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
