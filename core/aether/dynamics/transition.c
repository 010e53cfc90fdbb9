#include "core/aether/dynamics/transition.h"

void transition_noise(const Transition *transition, const ForceModel *model, double duration, Matrix *noise) {
    const Space *space = &model->space;
    const int n = space->order * space->dims;
    *noise = (Matrix){0};
    if (transition->spread.at[0][0] != 0) {
        matrix_add(n, 1 / duration, &transition->spread, noise);
        matrix_sandwich(n, &transition->whole.input, noise);
    }
    for (int a = 0; a < space->dims; a++)
        matrix_add(n, model->weights[WEIGHT_DIFFUSION + a], &transition->diffusion[WEIGHT_DIFFUSION + a], noise);
    matrix_add(n, model->weights[WEIGHT_OWN_ERROR], &transition->diffusion[WEIGHT_OWN_ERROR], noise);
}
