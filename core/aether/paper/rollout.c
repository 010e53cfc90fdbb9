#include <math.h>
#include <string.h>

#include "core/aether/paper/paper.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

#define LOSS_FLOOR 0.01f // in the robust loss, errors below this count as squares

void rollout_lay_out(Rollout *rollout, const PaperModel *model, size_t objects, int frames, Arena *arena) {
    const size_t capacity = graph_batch_capacity(objects);
    const size_t edges = capacity * MIN((size_t)model->base.settings.neighbours, objects - 1);
    *rollout = (Rollout){.model = model, .batch = graph_batch_create(objects, arena), .frame_count = MAX(frames, 1)};
    rollout->motion = motion_create(capacity, arena);
    rollout->adjoint = motion_create(capacity, arena);
    rollout->target_rows = ARENA_NEW(arena, int32_t, capacity);
    rollout->field_gradient = ARENA_NEW(arena, float, capacity *TRACKS_MAX_DIMS);
    for (FrameTape *tape = rollout->frames; tape < rollout->frames + rollout->frame_count; tape++) {
        tape->start = motion_create(capacity, arena);
        tape->positions = ARENA_NEW(arena, Quad, capacity);
        tape->edges = edges_create(capacity, edges, arena);
        tape->loss_gradient = motion_create(capacity, arena);
    }
    if (model->has_field)
        rollout->field = field_tape(&model->field, objects, arena);
    rollout->graph = graph_arrays_create(&model->graph, capacity, edges, frames > 0, arena);
}

void rollout_find_field(Rollout *rollout, const Tracks *tracks, size_t last, int observe) {
    const PaperModel *model = rollout->model;
    const Units *units = &model->units;
    const int frames = MAX(1, tracks_frames_behind(tracks, last, observe - 1) + tracks->velocities_given);
    FilmTape *tape = &rollout->field.film;
    tape->count = 0;
    for (int age = 0, stride = film_stride(tracks, last, frames); age < frames; age += stride) {
        const TrackFrame *frame = &tracks->frames[last - age];
        for (size_t row = (size_t)frame->first_row; row < (size_t)frame->first_row + frame->row_count; row++) {
            if (!tracks_velocity_known(tracks, row))
                continue;
            float *state = tape->states + tape->count++ * model->field.states;
            quad_store(state, units_position(units, tracks->positions + row * units->dims), units->dims);
            quad_store(state + units->dims, units_row_velocity(units, tracks, row), units->dims);
        }
    }
    film_forward(&model->field.film, &model->base.parameters, tape);
}

// Runs the hidden layers on the tile of objects from `first` on, and returns its size.
static int tile_forward(Rollout *rollout, const Objects *objects, int first, bool training) {
    const PaperModel *model = rollout->model;
    const int rows = MIN(FIELD_TILE, objects->count - first), dims = model->units.dims, extras = model->field.extras;
    for (int i = 0; i < rows; i++) {
        float *state = rollout->field.states + i * 2 * dims;
        quad_store(state, objects->positions[first + i], dims);
        quad_store(state + dims, objects->velocities[first + i], dims);
        memcpy(rollout->field.extras + i * extras,
               model->base.parameters.values + model->embeddings[objects->classes[first + i]], extras * sizeof(float));
    }
    field_hidden_forward(&model->field, &model->base.parameters, &rollout->field, rows, training);
    return rows;
}

void rollout_field(Rollout *rollout, const Objects *objects, float *field) {
    const PaperModel *model = rollout->model;
    const int dims = model->units.dims;
    for (int first = 0; first < objects->count; first += FIELD_TILE) {
        const int rows = tile_forward(rollout, objects, first, false);
        field_output_forward(&model->field, &model->base.parameters, &rollout->field, rows);
        memcpy(field + first * dims, rollout->field.outputs, sizeof(float) * rows * dims);
    }
}

// Redoing the forward pass a tile at a time is as quick as reading a record of it from memory.
static void rollout_field_backward(Rollout *rollout, const Objects *objects, float *gradient) {
    const PaperModel *model = rollout->model;
    const Parameters *parameters = &model->base.parameters;
    const int dims = model->units.dims, extras = model->field.extras;
    FieldTape *tape = &rollout->field;
    for (int first = 0; first < objects->count; first += FIELD_TILE) {
        const int rows = tile_forward(rollout, objects, first, true);
        memcpy(tape->outputs, rollout->field_gradient + first * dims, sizeof(float) * rows * dims);
        field_backward(&model->field, parameters, tape, rows, gradient);
        for (int i = 0; i < rows; i++) {
            float *d_embedding = gradient + model->embeddings[objects->classes[first + i]];
            parameters->kernels->combine(extras, 1, d_embedding, 1, tape->d_extras + i * extras, d_embedding);
            rollout->adjoint.shifts[first + i] += quad_load(tape->d_states + i * 2 * dims, dims);
            rollout->adjoint.velocities[first + i] += quad_load(tape->d_states + i * 2 * dims + dims, dims);
        }
    }
}

static Objects frame_objects(const Rollout *rollout, const FrameTape *frame) {
    return (Objects){.count = rollout->batch.count,
                     .positions = frame->positions,
                     .velocities = frame->start.velocities,
                     .classes = rollout->batch.classes};
}

// Sets the motion to that at the frame's end.
static void frame_forward(Rollout *rollout, const FrameTape *frame) {
    const PaperModel *model = rollout->model;
    const GraphArrays *arrays = &rollout->graph;
    const Objects objects = frame_objects(rollout, frame);
    const int dims = model->units.dims, outputs = model->graph.config.outputs;
    if (model->has_field)
        rollout_field(rollout, &objects, arrays->vectors);
    for (int i = 0; i < objects.count; i++) {
        quad_store(arrays->positions + i * dims, objects.positions[i], dims);
        quad_store(arrays->velocities + i * dims, objects.velocities[i], dims);
        quad_store(arrays->headings + i * dims, graph_batch_heading(&rollout->batch, i, objects.velocities[i]), dims);
        arrays->codes[i] = model->class_numbers[objects.classes[i]];
    }
    const GraphInput input = graph_arrays_input(arrays, objects.count, &frame->edges, true);
    graph_forward(&model->graph, &model->base.parameters, &input, arrays->tape, arrays->output);
    for (int i = 0; i < objects.count; i++) {
        const float *output = arrays->output + i * outputs * dims;
        const Quad shift = quad_load(output, dims);
        rollout->motion.shifts[i] = frame->start.shifts[i] + shift;
        rollout->motion.velocities[i] =
            outputs == 1 ? shift / model->units.frame : objects.velocities[i] + quad_load(output + dims, dims);
    }
}

// Follows frame_forward on the same frame, and takes the adjoint back to its start.
static void frame_backward(Rollout *rollout, const FrameTape *frame, float *gradient) {
    const PaperModel *model = rollout->model;
    const GraphArrays *arrays = &rollout->graph;
    const Objects objects = frame_objects(rollout, frame);
    const int dims = model->units.dims, outputs = model->graph.config.outputs;
    const Motion *adjoint = &rollout->adjoint;
    for (int i = 0; i < objects.count; i++) {
        float *d_output = arrays->output + i * outputs * dims;
        Quad d_shift = adjoint->shifts[i];
        if (outputs == 1) {
            d_shift += adjoint->velocities[i] / model->units.frame;
            adjoint->velocities[i] = (Quad){0};
        } else {
            quad_store(d_output + dims, adjoint->velocities[i], dims);
        }
        quad_store(d_output, d_shift, dims);
    }
    const GraphInput input = graph_arrays_input(arrays, objects.count, &frame->edges, true);
    graph_backward(&model->graph, &model->base.parameters, &input, arrays->tape, arrays->output,
                   model->has_field ? rollout->field_gradient : NULL, gradient);
    if (model->has_field)
        rollout_field_backward(rollout, &objects, gradient);
}

static FrameTape *frame_tape(Rollout *rollout, int frame) {
    return &rollout->frames[MIN(frame, rollout->frame_count - 1)];
}

void rollout_start(Rollout *rollout) {
    for (int i = 0; i < rollout->batch.count; i++) {
        rollout->motion.shifts[i] = (Quad){0};
        rollout->motion.velocities[i] = rollout->batch.velocities[i] + 0; // no -0, which would turn a frame about
    }
}

void rollout_advance(Rollout *rollout, int frame) {
    const PaperModel *model = rollout->model;
    const GraphBatch *batch = &rollout->batch;
    FrameTape *tape = frame_tape(rollout, frame);
    motion_copy(&tape->start, &rollout->motion, batch->count);
    for (int i = 0; i < batch->count; i++)
        tape->positions[i] = batch->positions[i] + tape->start.shifts[i];
    for (int f = 0; f < batch->frame_count; f++)
        edges_link(&tape->edges, tape->positions, batch->first[f], batch->first[f + 1], model->units.dims,
                   model->base.settings.neighbours, batch->neighbour_scratch);
    frame_forward(rollout, tape);
}

// Scores object i against its target row, and sets its part of the loss's gradient.
static void score_object(const Rollout *rollout, const Tracks *tracks, LossKind kind, int i, const Motion *gradient,
                         Tally *tally) {
    const Units *units = &rollout->model->units;
    const size_t row = (size_t)rollout->target_rows[i];
    const bool velocities = rollout->model->base.settings.target == TARGET_STATE;
    const float elements = (float)(units->dims * (1 + velocities));
    double shift[TRACKS_MAX_DIMS];
    box_offset(tracks->box, units->dims, tracks->positions + (size_t)rollout->batch.rows[i] * units->dims,
               tracks->positions + row * units->dims, shift);
    const Quad miss = rollout->motion.shifts[i] - units_vector(units, shift, units->length);
    const Quad slip = velocities ? rollout->motion.velocities[i] - units_row_velocity(units, tracks, row) : (Quad){0};
    const float square = quad_dot(miss, miss) + quad_dot(slip, slip);
    const float loss = kind == LOSS_MSE ? square / elements : sqrtf(square + LOSS_FLOOR * LOSS_FLOOR);
    const float slope = kind == LOSS_MSE ? 2 / elements : 1 / loss;
    gradient->shifts[i] = slope * miss;
    gradient->velocities[i] = slope * slip;
    tally->count++;
    tally->loss += loss;
    tally->square += quad_dot(miss, miss);
    tally->distance += sqrtf(quad_dot(miss, miss));
}

static void score_frame(Rollout *rollout, const Tracks *tracks, const int *ahead, LossKind loss, int frame,
                        Tally *tally) {
    const GraphBatch *batch = &rollout->batch;
    const Motion *gradient = &frame_tape(rollout, frame)->loss_gradient;
    for (int f = 0; f < batch->frame_count; f++)
        for (int i = batch->first[f]; i < batch->first[f + 1]; i++) {
            int32_t *row = &rollout->target_rows[i];
            if (frame == 0)
                *row = tracks_velocity_known(tracks, (size_t)batch->rows[i]) ? batch->rows[i] : NO_ROW;
            *row = *row != NO_ROW && frame < ahead[f] ? tracks->next[*row] : NO_ROW;
            if (*row != NO_ROW)
                score_object(rollout, tracks, loss, i, gradient, tally);
            else
                gradient->shifts[i] = gradient->velocities[i] = (Quad){0};
        }
}

static void rollout_backward(Rollout *rollout, int frames, float *gradient) {
    const Motion *adjoint = &rollout->adjoint;
    motion_copy(adjoint, &rollout->frames[frames - 1].loss_gradient, rollout->batch.count);
    frame_backward(rollout, &rollout->frames[frames - 1], gradient);
    for (int frame = frames - 2; frame >= 0; frame--) {
        const FrameTape *tape = &rollout->frames[frame];
        for (int i = 0; i < rollout->batch.count; i++) {
            adjoint->shifts[i] += tape->loss_gradient.shifts[i];
            adjoint->velocities[i] += tape->loss_gradient.velocities[i];
        }
        frame_forward(rollout, tape); // the one graph tape holds a later frame
        frame_backward(rollout, tape, gradient);
    }
}

void rollout_score(Rollout *rollout, const Tracks *tracks, const int *ahead, LossKind loss, Tally *tally,
                   float *gradient) {
    int frames = 1;
    for (int f = 0; f < rollout->batch.frame_count; f++)
        frames = MAX(frames, ahead[f]);
    rollout_start(rollout);
    for (int frame = 0; frame < frames; frame++) {
        rollout_advance(rollout, frame);
        score_frame(rollout, tracks, ahead, loss, frame, tally);
    }
    if (gradient)
        rollout_backward(rollout, frames, gradient);
}
