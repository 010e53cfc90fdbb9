#include "core/aether/graph/batch.h"

#include <string.h>

#include "core/aether/tracks/neighbours.h"
#include "core/base/numbers.h"

Edges edges_create(size_t objects, size_t edges, Arena *arena) {
    Edges created = {.first = ARENA_NEW(arena, int, objects + 1)};
    created.senders = ARENA_NEW(arena, int, edges + 1);
    return created;
}

void edges_link(const Edges *edges, const Quad *positions, int first, int end, int dims, int wanted, void *scratch) {
    const int count = end - first, each = MAX(0, MIN(wanted, count - 1));
    int *senders = edges->senders + edges->first[first];
    for (int i = first; i < end; i++)
        edges->first[i + 1] = edges->first[i] + each;
    if (each == count - 1) {
        for (int i = first; i < end; i++)
            for (int k = first; k < end - 1; k++)
                *senders++ = k + (k >= i);
    } else if (each > 0) {
        neighbours_find((const float *)(positions + first), 4, count, dims, each, senders, scratch);
        for (size_t edge = 0; edge < (size_t)count * each; edge++)
            senders[edge] += first;
    }
}

Motion motion_create(size_t objects, Arena *arena) {
    Motion motion = {.shifts = ARENA_NEW(arena, Quad, objects)};
    motion.velocities = ARENA_NEW(arena, Quad, objects);
    return motion;
}

void motion_copy(const Motion *to, const Motion *from, int count) {
    memcpy(to->shifts, from->shifts, count * sizeof(Quad));
    memcpy(to->velocities, from->velocities, count * sizeof(Quad));
}

GraphBatch graph_batch_create(size_t objects, Arena *arena) {
    const size_t capacity = graph_batch_capacity(objects);
    GraphBatch batch = {0};
    batch.rows = ARENA_NEW(arena, int32_t, capacity);
    batch.classes = ARENA_NEW(arena, uint8_t, capacity);
    batch.positions = ARENA_NEW(arena, Quad, capacity);
    batch.velocities = ARENA_NEW(arena, Quad, capacity);
    batch.headings = ARENA_NEW(arena, Quad, capacity);
    batch.neighbour_scratch = arena_alloc(arena, 1, neighbours_scratch_bytes(capacity));
    return batch;
}

static Quad heading_at(const Units *units, const Tracks *tracks, int32_t row, int observe) {
    if (tracks->headings)
        return units_vector(units, tracks->headings + (size_t)row * units->dims, 1);
    const int known = MAX(1, observe - !tracks->velocities_given);
    Quad heading = {0};
    for (int age = 0; age < known && row != NO_ROW && quad_dot(heading, heading) == 0; age++) {
        heading = units_row_velocity(units, tracks, (size_t)row);
        row = tracks->previous[row];
    }
    return heading;
}

void graph_batch_add(GraphBatch *batch, const Units *units, const Tracks *tracks, size_t frame, int observe) {
    const TrackFrame *source = &tracks->frames[frame];
    batch->headings_given = tracks->headings != NULL;
    for (int32_t row = source->first_row; row < source->first_row + source->row_count; row++) {
        const int i = batch->count++;
        batch->rows[i] = row;
        batch->classes[i] = tracks->classes[row];
        batch->positions[i] = units_position(units, tracks->positions + (size_t)row * units->dims);
        batch->velocities[i] = units_row_velocity(units, tracks, (size_t)row);
        batch->headings[i] = heading_at(units, tracks, row, observe);
    }
    batch->first[++batch->frame_count] = batch->count;
}

void graph_batch_report(const GraphBatch *batch, const Units *units, const Tracks *tracks, const Motion *motion,
                        double *positions, double *velocities) {
    for (int i = 0; i < batch->count; i++) {
        const double *start = tracks->positions + (size_t)batch->rows[i] * units->dims;
        for (int d = 0; d < units->dims; d++) {
            *positions++ = start[d] + motion->shifts[i][d] * units->length;
            *velocities++ = motion->velocities[i][d] * units->speed;
        }
    }
}

GraphArrays graph_arrays_create(const Graph *graph, size_t objects, size_t edges, bool training, Arena *arena) {
    const GraphConfig *config = &graph->config;
    const size_t size = objects * config->dims;
    GraphArrays arrays = {.tape = graph_tape(graph, objects, edges, training, arena)};
    arrays.positions = ARENA_NEW(arena, float, size);
    arrays.velocities = ARENA_NEW(arena, float, size);
    arrays.headings = ARENA_NEW(arena, float, size);
    arrays.vectors = ARENA_NEW(arena, float, config->vectors *size + 1);
    arrays.codes = ARENA_NEW(arena, float, config->codes *objects + 1);
    arrays.output = ARENA_NEW(arena, float, config->outputs *size);
    return arrays;
}

GraphInput graph_arrays_input(const GraphArrays *arrays, int count, const Edges *edges, bool headings) {
    return (GraphInput){.nodes = count,
                        .first_edge = edges->first,
                        .senders = edges->senders,
                        .positions = arrays->positions,
                        .velocities = arrays->velocities,
                        .headings = headings ? arrays->headings : NULL,
                        .vectors = arrays->vectors,
                        .codes = arrays->codes};
}
