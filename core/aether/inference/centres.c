#include "core/aether/inference/centres.h"

#include <string.h>

#include "core/aether/inference/dense.h"
#include "core/base/numbers.h"

enum { MOST_ROWS = 256, REWEIGHTINGS = 6 };
static const double TOLERATED_SINE = 0.1, PULL_TO_ORIGIN = 1e-4;

// The projection that takes a row's offset from the centre to zero, when its force is of this kind. Returns the force's
// size.
static double projection_of(int dims, const Residual *row, CentreKind kind, double projection[AXES][AXES]) {
    double force[AXES];
    residual_field(row, force);
    const double squared = dot(force, force);
    for (int a = 0; a < AXES; a++)
        for (int b = 0; b < AXES; b++) {
            const double along = squared > 0 ? force[a] * force[b] / squared : 0;
            projection[a][b] = kind == CENTRE_RADIAL ? (a == b && a < dims) - along : along;
        }
    return row->information > 0 ? sqrt(squared) : 0;
}

static double missing_sine(const Residual *row, double projection[AXES][AXES], const double *centre) {
    double offset[AXES], missed[AXES];
    for (int a = 0; a < AXES; a++)
        offset[a] = row->body.position[a] - centre[a];
    for (int a = 0; a < AXES; a++)
        missed[a] = dot(projection[a], offset);
    return sqrt(dot(missed, missed) / (dot(offset, offset) + 1e-12));
}

double centre_guess(int dims, const Residuals *residuals, CentreKind kind, double *centre) {
    const size_t count = MIN(residuals->count, MOST_ROWS);
    double sines[MOST_ROWS];
    memset(centre, 0, AXES * sizeof *centre);
    for (int round = 0; round <= REWEIGHTINGS; round++) {
        double matrix[AXES][AXES] = {0}, sum[AXES] = {0}, total = 0;
        for (size_t k = 0; k < count; k++) {
            const Residual *row = &residuals->items[k * residuals->count / count];
            double projection[AXES][AXES];
            const double size = projection_of(dims, row, kind, projection);
            sines[k] = size > 0 ? missing_sine(row, projection, centre) : 1;
            const double weight = size / (round == 0 ? 1 : square(TOLERATED_SINE) + square(sines[k]));
            total += weight;
            for (int a = 0; a < AXES; a++) {
                sum[a] += weight * dot(projection[a], row->body.position);
                for (int b = 0; b < AXES; b++)
                    matrix[a][b] += weight * projection[a][b];
            }
        }
        for (int a = 0; a < AXES; a++)
            matrix[a][a] += PULL_TO_ORIGIN * total;
        if (round == REWEIGHTINGS || !dense_cholesky(AXES, (double *)matrix))
            break;
        dense_solve(AXES, (double *)matrix, sum);
        memcpy(centre, sum, sizeof sum);
    }
    return count > 0 ? quantile(sines, count, 0.5) : 1;
}

static double mismatch(Evaluator *evaluator, const Residuals *residuals) {
    const size_t count = MIN(residuals->count, MOST_ROWS / 4);
    const double floor = square(TOLERATED_SINE * evaluator->model->space.force);
    double sum = 0;
    for (size_t k = 0; k < count; k++) {
        const Residual *row = &residuals->items[k * residuals->count / count];
        double shown[AXES];
        Force force = {0};
        residual_field(row, shown);
        evaluator_field(evaluator, &row->body, false, &force);
        for (int a = 0; a < AXES; a++)
            shown[a] -= row->body.response * force.value[a];
        sum += row->information > 0 ? log(dot(shown, shown) + floor + 1 / row->information) : 0;
    }
    return sum;
}

void centre_choose(Evaluator *evaluator, const Residuals *residuals, double *scene) {
    const ForceModel *model = evaluator->model;
    double best[SCENE_WEIGHTS], least = INFINITY;
    memcpy(best, scene, sizeof best);
    const double gain = scene[SCENE_GAIN];
    for (int kind = -1; kind < CENTRE_KINDS; kind++) {
        if (kind >= 0)
            centre_guess(model->space.dims, residuals, kind, scene + SCENE_CENTRE);
        for (int turned = 0; turned <= (model->scene[SCENE_GAIN].variance > square(0.5)); turned++) {
            scene[SCENE_GAIN] = model->scene[SCENE_GAIN].variance > square(0.5) ? -2.0 * turned : gain;
            const double cost = mismatch(evaluator, residuals);
            if (cost < least)
                memcpy(best, scene, sizeof best);
            least = fmin(least, cost);
        }
    }
    memcpy(scene, best, sizeof best);
}
