#include "core/aether/dynamics/transition.h"

void transition_noise(const Transition *transition, const Space *space, const double *diffusion, double duration,
                      Matrix *noise) {
    const int n = space->order * space->dims;
    *noise = (Matrix){0};
    if (transition->spread.at[0][0] != 0) {
        matrix_add(n, 1 / duration, &transition->spread, noise);
        matrix_sandwich(n, &transition->whole.input, noise);
    }
    for (int a = 0; a < space->dims; a++)
        matrix_add(n, diffusion[a], &transition->diffusion[a], noise);
}
