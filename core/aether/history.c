#include "core/aether/history.h"

#include <math.h>
#include <string.h>

#include "core/aether/observation.h"
#include "core/base/numbers.h"

enum { LEAST_CAPACITY = 256, LEAST_FRAMES = 4, CLASS_ROUNDS = 4 };

#define CENTRE_ROUNDS 4
#define CENTRE_NUDGE 2e-3f   // for finite differences
#define CENTRE_MAX_STEP 0.3f // of one Gauss-Newton round
#define STRONG_PULL 10.0f    // times the typical acceleration

History history_create(size_t objects, size_t neighbours, Arena *arena) {
    const size_t capacity = MAX(LEAST_CAPACITY, LEAST_FRAMES * objects);
    History history = {.capacity = (int)capacity, .edges = edges_create(capacity, capacity * neighbours, arena)};
    history.positions = ARENA_NEW(arena, Quad, capacity);
    history.velocities = ARENA_NEW(arena, Quad, capacity);
    history.accelerations = ARENA_NEW(arena, Quad, capacity);
    history.classes = ARENA_NEW(arena, uint8_t, capacity);
    history.marks = ARENA_NEW(arena, uint8_t, capacity);
    history.owners = ARENA_NEW(arena, int32_t, capacity);
    for (size_t i = 0; i < COUNT_OF(history.fits); i++)
        history.fits[i] = ARENA_NEW(arena, Quad, capacity);
    return history;
}

// `paper` reads states, and `physical` observations. False when the row has none.
static bool read_row(const Model *model, const Tracks *tracks, size_t row, Observation *seen) {
    if (model->physical)
        return observation_at(tracks, row, seen);
    *seen = (Observation){0};
    memcpy(seen->position, tracks->positions + row * tracks->dims, sizeof(double) * tracks->dims);
    memcpy(seen->velocity, tracks->velocities + row * tracks->dims, sizeof(double) * tracks->dims);
    return tracks_velocity_known(tracks, row);
}

static void gather_frame(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int age) {
    const TrackFrame *frame = &tracks->frames[last - age];
    const Units *units = &model->units;
    History *history = &workspace->history;
    const int first = history->count;
    for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
        const int32_t latest = model->classes_hidden ? tracks_follow(tracks, row, age) : row;
        Observation seen;
        if (latest == NO_ROW || !read_row(model, tracks, row, &seen))
            continue;
        const int i = history->count++;
        history->positions[i] = units_position(units, seen.position);
        history->velocities[i] = units_vector(units, seen.velocity, units->speed);
        history->accelerations[i] = units_vector(units, seen.acceleration, units_acceleration(units));
        history->classes[i] = tracks->classes[row];
        history->owners[i] = latest - tracks->frames[last].first_row;
    }
    if (model->physical)
        edges_link(&history->edges, history->positions, first, history->count, units->dims, model->settings.neighbours,
                   workspace->neighbour_scratch);
}

// Takes whole frames, evenly spaced if not all fit. How many depends on those frames alone, never on the workspace.
static Objects gather(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe) {
    const int reach = observation_reach(tracks) - !model->physical;
    const int seen = 1 + tracks_frames_behind(tracks, last, observe - 1);
    const int frames = MAX(seen - reach, !model->physical);
    int largest = 1;
    for (int age = 0; age < frames; age++)
        largest = MAX(largest, tracks->frames[last - age].row_count);
    const int stride = (int)divide_up(frames, MAX(LEAST_FRAMES, LEAST_CAPACITY / largest));
    History *history = &workspace->history;
    history->count = 0;
    for (int age = 0; age < frames; age += stride)
        gather_frame(model, workspace, tracks, last, age);
    return (Objects){history->count, history->positions, history->velocities, history->classes};
}

static void summarize(const Model *model, Workspace *workspace) {
    const History *history = &workspace->history;
    FilmTape *tape = &workspace->field.film;
    const int dims = model->units.dims;
    tape->count = history->count;
    for (int i = 0; i < history->count; i++) {
        float *state = tape->states + i * model->field.film.features;
        quad_store(state, history->positions[i], dims);
        quad_store(state + dims, history->velocities[i], dims);
        if (model->physical)
            quad_store(state + 2 * dims, quad_squash(history->accelerations[i] / model->units.acceleration, 3), dims);
    }
    film_forward(&model->field.film, &model->parameters, tape);
}

// Leaves the history with the accelerations that the pair law does not explain.
static void subtract_pairs(const Model *model, Workspace *workspace, const Objects *objects) {
    History *history = &workspace->history;
    Quad *pairs = memset(history->fits[0], 0, history->count * sizeof(Quad));
    model->force_kernels->pairs_forward(&workspace->pairs.table, objects, &history->edges, pairs);
    for (int i = 0; i < history->count; i++)
        history->accelerations[i] -= pairs[i];
}

// Where the field was strong, on average.
static Quad rough_centre(const Model *model, const History *history) {
    Quad sum = {0};
    float total = 0;
    for (int i = 0; i < history->count; i++) {
        const Quad pull = quad_squash(history->accelerations[i] / model->units.acceleration, STRONG_PULL);
        sum += quad_dot(pull, pull) * history->positions[i];
        total += quad_dot(pull, pull);
    }
    return total > 0 ? sum / total : sum;
}

// Solves a positive definite system in place, leaving the answer in the last column.
static void solve_small(double system[TRACKS_MAX_DIMS][TRACKS_MAX_DIMS + 1], int size) {
    for (int pivot = 0; pivot < size; pivot++) {
        for (int column = size; column >= pivot; column--)
            system[pivot][column] /= system[pivot][pivot];
        for (int row = 0; row < size; row++)
            for (int column = size; row != pivot && column >= pivot; column--)
                system[row][column] -= system[row][pivot] * system[pivot][column];
    }
}

// A Gauss-Newton step of the centre, with Cauchy weights and a prior one unit of length wide. fits[0] holds the field,
// and fits[1 + d] the field after a nudge along axis d.
static Quad centre_step(const Model *model, const History *history) {
    const int dims = model->units.dims;
    float typical = 0; // a mean of square roots, which outliers hardly move
    for (int i = 0; i < history->count; i++) {
        const Quad miss = history->accelerations[i] - history->fits[0][i];
        typical += sqrtf(sqrtf(quad_dot(miss, miss))) / (float)history->count;
    }
    typical = typical * typical + 1e-4f * model->units.acceleration;
    double system[TRACKS_MAX_DIMS][TRACKS_MAX_DIMS + 1] = {{1}, {0, 1}, {0, 0, 1}};
    for (int i = 0; i < history->count; i++) {
        Quad columns[TRACKS_MAX_DIMS + 1];
        for (int d = 0; d < dims; d++)
            columns[d] = (history->fits[1 + d][i] - history->fits[0][i]) / CENTRE_NUDGE;
        columns[dims] = history->accelerations[i] - history->fits[0][i];
        const float weight = 1 / (quad_dot(columns[dims], columns[dims]) + typical * typical);
        for (int row = 0; row < dims; row++)
            for (int column = 0; column <= dims; column++)
                system[row][column] += weight * quad_dot(columns[row], columns[column]);
    }
    solve_small(system, dims);
    Quad step = {0};
    for (int d = 0; d < dims; d++)
        step[d] = (float)system[d][dims];
    return isfinite(quad_dot(step, step)) ? quad_squash(step, CENTRE_MAX_STEP) : (Quad){0};
}

void history_find_field(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe) {
    const Objects objects = gather(model, workspace, tracks, last, observe);
    summarize(model, workspace);
    if (!model->physical)
        return;
    History *history = &workspace->history;
    subtract_pairs(model, workspace, &objects);
    Quad centre = rough_centre(model, history);
    for (int round = 0; round < CENTRE_ROUNDS && objects.count > 0; round++) {
        for (int fit = 0; fit <= model->units.dims; fit++) {
            workspace->field.centre = centre;
            if (fit > 0)
                workspace->field.centre[fit - 1] += CENTRE_NUDGE;
            field_forward(&model->field, &model->parameters, &workspace->field, &objects, history->fits[fit]);
        }
        centre += centre_step(model, history);
    }
    workspace->field.centre = centre;
}

// Sets gains [objects] to how much better each would fit as class 1 than as class 0, the others staying as they are.
// fits[c] holds the field on class c.
static void weigh_classes(const Model *model, Workspace *workspace, const Objects *objects, int count, bool pairs) {
    History *history = &workspace->history;
    const float floor = 0.1f * model->units.acceleration;
    memset(workspace->class_gains, 0, count * sizeof(float));
    for (uint8_t c = 0; c < 2; c++) {
        Quad *fit = memcpy(history->fits[2], history->fits[c], history->count * sizeof(Quad));
        PairTable table = workspace->pairs.table;
        table.receiver_groups = (const uint8_t[]){c, c};
        if (pairs)
            model->force_kernels->pairs_forward(&table, objects, &history->edges, fit);
        for (int i = 0; i < history->count; i++) {
            const Quad miss = history->accelerations[i] - fit[i];
            workspace->class_gains[history->owners[i]] +=
                (c ? -1.0f : 1.0f) * logf(quad_dot(miss, miss) + floor * floor);
        }
    }
}

// Of neighbours that would each change class, only the keenest does: changing together can undo the gain.
// Returns whether any changed.
static bool change_classes(Workspace *workspace, int count, uint8_t *classes) {
    const History *history = &workspace->history;
    float *gains = workspace->class_gains;
    uint8_t *outbid = memset(history->marks, 0, count);
    for (int k = 0; k < count; k++)
        gains[k] = classes[k] ? -gains[k] : gains[k];
    for (int i = 0; i < history->count; i++)
        for (int edge = history->edges.first[i]; edge < history->edges.first[i + 1]; edge++)
            outbid[history->owners[i]] |=
                gains[history->owners[history->edges.senders[edge]]] > gains[history->owners[i]];
    bool changed = false;
    for (int k = 0; k < count; k++)
        if (gains[k] > 0 && !outbid[k]) {
            classes[k] = !classes[k];
            changed = true;
        }
    return changed;
}

void history_find_classes(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe,
                          uint8_t *classes) {
    const Objects objects = gather(model, workspace, tracks, last, observe);
    const int count = tracks->frames[last].row_count;
    History *history = &workspace->history;
    for (int c = 0; c < 2; c++) {
        memset(history->classes, c, history->count);
        field_forward(&model->field, &model->parameters, &workspace->field, &objects, history->fits[c]);
    }
    weigh_classes(model, workspace, &objects, count, false);
    for (int k = 0; k < count; k++)
        classes[k] = workspace->class_gains[k] > 0;
    for (int round = 0; round < CLASS_ROUNDS; round++) {
        for (int i = 0; i < history->count; i++)
            history->classes[i] = classes[history->owners[i]];
        weigh_classes(model, workspace, &objects, count, true);
        if (!change_classes(workspace, count, classes))
            break;
    }
}
