#include "core/aether/model/pack.h"

#include "core/aether/tracks/neighbours.h"
#include "core/base/numbers.h"

Pack pack_create(size_t objects, Arena *arena) {
    const size_t capacity = pack_capacity(objects);
    Pack pack = {0};
    pack.rows = ARENA_NEW(arena, int32_t, capacity);
    pack.classes = ARENA_NEW(arena, uint8_t, capacity);
    pack.positions = ARENA_NEW(arena, Quad, capacity);
    pack.headings = ARENA_NEW(arena, Quad, capacity);
    pack.past = ARENA_NEW(arena, Quad, PACK_MEMORY * capacity);
    pack.past_count = ARENA_NEW(arena, uint8_t, capacity);
    return pack;
}

// Walks back through one object's known velocities, for its past and its last heading.
static void recall(Pack *pack, const Units *units, const Tracks *tracks, int i, int observe) {
    const int known = MAX(1, observe - !tracks->velocities_given);
    Quad *past = pack->past + i * PACK_MEMORY, heading = {0};
    int age = 0;
    past[0] = heading;
    for (int32_t row = pack->rows[i]; age < known && row != NO_ROW && tracks_velocity_known(tracks, row); age++) {
        const Quad velocity = units_vector(units, tracks->velocities + (size_t)row * units->dims, units->speed);
        const bool heading_found = quad_dot(heading, heading) > 0;
        if (age < PACK_MEMORY)
            past[age] = velocity;
        else if (heading_found)
            break;
        heading = heading_found ? heading : velocity;
        row = tracks->previous[row];
    }
    pack->past_count[i] = (uint8_t)MIN(age, PACK_MEMORY);
    pack->headings[i] = heading;
}

void pack_add(Pack *pack, const Units *units, const Tracks *tracks, const uint8_t *classes, size_t frame, int observe) {
    const TrackFrame *source = &tracks->frames[frame];
    pack->headings_given = tracks->headings != NULL;
    for (int32_t row = source->first_row; row < source->first_row + source->row_count; row++) {
        const int i = pack->count++;
        pack->rows[i] = row;
        pack->classes[i] = classes[row];
        pack->positions[i] = units_position(units, tracks->positions + (size_t)row * units->dims);
        recall(pack, units, tracks, i, observe);
        if (tracks->headings)
            pack->headings[i] = units_vector(units, tracks->headings + (size_t)row * units->dims, 1);
    }
    pack->first[++pack->frame_count] = pack->count;
}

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
