#include "core/aether/model/start.h"

#include <math.h>

#include "core/base/numbers.h"

#define LOGIT_DECAY 0.7f // of the blend's first logits, with each frame of age
#define SPEED_DECAY 0.3f // of a velocity's part in the recent speed
#define MOST_STANDING_SPEED 0.4f
#define STANDING_RATE 4.0f // makes its logit learn faster

void start_declare(Model *model) {
    model->memory = model->physical && model->scales.noisy ? PACK_MEMORY : 1;
    if (model->memory == 1)
        return;
    model->blend = parameters_declare(&model->parameters, (Parameter){.rows = model->memory}, "start.blend_logits");
    model->standing = parameters_declare(&model->parameters, (Parameter){.rows = 1}, "start.standing_logit");
}

void start_initialize(Model *model) {
    for (int age = 1; age < model->memory; age++)
        model->parameters.values[model->blend + age] = -LOGIT_DECAY * (float)age;
}

static float bounded_exp(float x) {
    return expf(CLAMP(x, -30, 30));
}

// The learned numbers, ready for use.
typedef struct {
    float shares[PACK_MEMORY + 1][PACK_MEMORY]; // by how many velocities are known, then by age
    float standing;                             // as a share of the most
} Habits;

static Habits habits_of(const Model *model) {
    const float *values = model->parameters.values;
    Habits habits = {.shares[1] = {1}};
    for (int count = 2; count <= model->memory; count++) {
        float sum = 0;
        for (int age = 0; age < count; age++)
            sum += habits.shares[count][age] = bounded_exp(values[model->blend + age]);
        for (int age = 0; age < count; age++)
            habits.shares[count][age] /= sum;
    }
    if (model->memory > 1)
        habits.standing = 1 / (1 + bounded_exp(-STANDING_RATE * values[model->standing]));
    return habits;
}

static float mobility(const Habits *habits, const Quad *past, int count) {
    const float standing = habits->standing * MOST_STANDING_SPEED;
    if (count == 0 || standing == 0)
        return 1;
    float square = 0, weight = 1, total = 0;
    for (int age = 0; age < count; age++) {
        square += weight * quad_dot(past[age], past[age]);
        total += weight;
        weight *= SPEED_DECAY;
    }
    return square / (square + total * standing * standing);
}

// Of a velocity, in frames. A backward difference is the mean over a whole frame.
static float mean_age(int age, bool velocities_given) {
    return (float)age + (velocities_given ? 0 : 0.5f);
}

static float mean_square_age(int age, bool velocities_given) {
    return mean_age(age, velocities_given) * mean_age(age, velocities_given) + (velocities_given ? 0 : 1.0f / 12);
}

void start_forward(const Model *model, Workspace *workspace, bool velocities_given) {
    const Pack *pack = &workspace->pack;
    const Habits habits = habits_of(model);
    const float frame = model->units.frame;
    workspace->trail = velocities_given ? (float)model->scales.velocity_lag * frame : 0;
    workspace->lagging = model->memory > 1 || !velocities_given;
    for (int i = 0; i < pack->count; i++) {
        const int count = MIN(pack->past_count[i], model->memory);
        const Quad *past = pack->past + i * PACK_MEMORY;
        Quad velocity = {0};
        float lag = 0, square = 0;
        for (int age = 0; age < count; age++) {
            velocity += habits.shares[count][age] * past[age];
            lag += habits.shares[count][age] * mean_age(age, velocities_given);
            square += habits.shares[count][age] * mean_square_age(age, velocities_given);
        }
        workspace->motion.shifts[i] = (Quad){0};
        workspace->motion.velocities[i] = velocity;
        workspace->starts[i] =
            (Start){lag * frame, lag > 0 ? square / (2 * lag) * frame : 0, mobility(&habits, past, count)};
    }
}

void start_backward(const Model *model, const Workspace *workspace, bool velocities_given, float *gradient) {
    const Pack *pack = &workspace->pack;
    const Habits habits = habits_of(model);
    for (int i = 0; model->memory > 1 && i < pack->count; i++) {
        const int count = MIN(pack->past_count[i], model->memory);
        const Start *start = &workspace->starts[i];
        const float frame = model->units.frame, per_lag = start->lag > 0 ? start->d_reach / start->lag : 0;
        const float d_age = (start->d_lag - per_lag * start->reach) * frame, d_square = per_lag * frame * frame / 2;
        float d_shares[PACK_MEMORY], mean = 0;
        for (int age = 0; age < count; age++) {
            d_shares[age] = quad_dot(workspace->adjoint.velocities[i], pack->past[i * PACK_MEMORY + age]) +
                            d_age * mean_age(age, velocities_given) + d_square * mean_square_age(age, velocities_given);
            mean += habits.shares[count][age] * d_shares[age];
        }
        for (int age = 0; age < count; age++)
            gradient[model->blend + age] += habits.shares[count][age] * (d_shares[age] - mean);
        gradient[model->standing] -=
            start->d_mobility * 2 * start->mobility * (1 - start->mobility) * (1 - habits.standing) * STANDING_RATE;
    }
}
