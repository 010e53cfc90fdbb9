#include "core/aether/dynamics/neighbours.h"

#include <string.h>

#include "core/base/numbers.h"

typedef struct {
    int cells[AXES], rings[AXES]; // along each axis: how many there are, and how many on either side are in reach
    double low[AXES], width[AXES];
} Grid;

// Where a body lies: its cell, counted on through the periodic images.
typedef struct {
    int at[AXES];
} Place;

static int floor_divide(int a, int b) {
    return a >= 0 ? a / b : -((b - 1 - a) / b);
}

static Grid grid_for(const Space *space, size_t count, double reach) {
    Grid grid = {.cells = {1, 1, 1}, .width = {1, 1, 1}};
    const double most = ceil(pow((double)count / 2, 1.0 / space->dims));
    for (int axis = 0; axis < space->dims; axis++) {
        const bool periodic = space->box[axis] > 0;
        const double span = periodic ? space->box[axis] : space->high[axis] - space->low[axis];
        const int cells = (int)fmin(2 * span / reach, most);
        grid.cells[axis] = MAX(cells, 1);
        grid.low[axis] = space->low[axis];
        grid.width[axis] = span / grid.cells[axis];
        grid.rings[axis] =
            (int)fmin(ceil(reach / grid.width[axis]), periodic ? 4 * grid.cells[axis] : grid.cells[axis] - 1);
    }
    return grid;
}

// Along an open axis, the outer cells hold all that lies beyond them.
static Place place_of(const Grid *grid, const Space *space, const Body *body) {
    Place place = {0};
    for (int axis = 0; axis < space->dims; axis++) {
        const double cell = floor((body->position[axis] - grid->low[axis]) / grid->width[axis]);
        const double most = space->box[axis] > 0 ? 8000.0 * grid->cells[axis] : grid->cells[axis] - 1;
        place.at[axis] = (int)fmin(fmax(cell, space->box[axis] > 0 ? -most : 0), most);
    }
    return place;
}

// The cell's index, and which image of the box the place is in.
static size_t cell_of(const Grid *grid, const Place *place, int *image) {
    size_t index = 0;
    for (int axis = 0; axis < AXES; axis++) {
        image[axis] = floor_divide(place->at[axis], grid->cells[axis]);
        index = index * grid->cells[axis] + (place->at[axis] - image[axis] * grid->cells[axis]);
    }
    return index;
}

// A body, seen at its position plus `image` periods.
typedef struct {
    int32_t body;
    int16_t image[AXES];
} Edge;

typedef struct {
    Edge edge;
    double position[AXES]; // of that image
} Member;

// One body's edges.
typedef struct {
    size_t first, count;
} Span;

typedef struct {
    NeighbourList *list;
    Grid grid;
    size_t *starts;  // [cells + 1], into the members
    Member *members; // by cell, each as its image within the box
    double radius;
} Search;

static inline void shift(const Space *space, const Member *member, const int *periods, Member *moved) {
    moved->edge.body = member->edge.body;
    for (int axis = 0; axis < AXES; axis++) {
        moved->edge.image[axis] = (int16_t)(member->edge.image[axis] + periods[axis]);
        moved->position[axis] = member->position[axis] + periods[axis] * space->box[axis];
    }
}

// A counting sort.
static void sort_into_cells(Search *search, const Body *bodies, size_t count, size_t cells) {
    const Space *space = search->list->space;
    memset(search->starts, 0, (cells + 2) * sizeof *search->starts);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count; i++) {
            int image[AXES];
            const Place place = place_of(&search->grid, space, &bodies[i]);
            const size_t cell = cell_of(&search->grid, &place, image);
            Member member = {.edge.body = (int32_t)i};
            memcpy(member.position, bodies[i].position, sizeof member.position);
            if (round == 0)
                search->starts[cell + 2]++;
            else
                shift(space, &member, (int[]){-image[0], -image[1], -image[2]},
                      &search->members[search->starts[cell + 1]++]);
        }
        for (size_t cell = 0; round == 0 && cell < cells; cell++)
            search->starts[cell + 2] += search->starts[cell + 1];
    }
}

static void add_candidates(const Search *search, const Place *place) {
    const Space *space = search->list->space;
    int image[AXES];
    const size_t cell = cell_of(&search->grid, place, image), first = search->starts[cell];
    const size_t count = search->starts[cell + 1] - first;
    for (int axis = 0; axis < AXES; axis++)
        if (count == 0 || (space->box[axis] == 0 && image[axis] != 0))
            return;
    Member *candidates = buffer_extend(&search->list->candidates, count * sizeof *candidates);
    for (size_t m = 0; candidates && m < count; m++)
        shift(space, &search->members[first + m], image, &candidates[m]);
}

// Lists the candidates that are near one member. Writing each and then deciding to keep it saves a branch.
static void add_edges(const Search *search, const Member *own) {
    NeighbourList *list = search->list;
    const Member *candidates = (const Member *)list->candidates.data;
    const size_t count = list->candidates.size / sizeof *candidates;
    Edge *edges = buffer_extend(&list->edges, count * sizeof *edges);
    size_t near = 0, kept = 0;
    for (size_t c = 0; edges && c < count; c++) {
        const double *position = candidates[c].position;
        edges[near] = candidates[c].edge;
        near += square(position[0] - own->position[0]) + square(position[1] - own->position[1]) +
                    square(position[2] - own->position[2]) <
                square(search->radius);
    }
    for (size_t e = 0; e < near; e++) {
        Edge edge = edges[e];
        for (int axis = 0; axis < AXES; axis++)
            edge.image[axis] = (int16_t)(edge.image[axis] - own->edge.image[axis]);
        edges[kept] = edge;
        kept += edge.body != own->edge.body || edge.image[0] || edge.image[1] || edge.image[2];
    }
    ((Span *)list->spans.data)[own->edge.body] = (Span){.first = list->pairs, .count = kept};
    list->pairs += kept;
    buffer_truncate(&list->edges, list->pairs * sizeof *edges);
}

// The members of a cell share their candidates: all the bodies in the cells around it.
static void search_cell(const Search *search, size_t cell) {
    const int *rings = search->grid.rings, *cells = search->grid.cells;
    const int centre[AXES] = {(int)(cell / cells[2] / cells[1]), (int)(cell / cells[2] % cells[1]),
                              (int)(cell % cells[2])};
    buffer_truncate(&search->list->candidates, 0);
    for (int x = -rings[0]; x <= rings[0]; x++)
        for (int y = -rings[1]; y <= rings[1]; y++)
            for (int z = -rings[2]; z <= rings[2]; z++)
                add_candidates(search, &(Place){{centre[0] + x, centre[1] + y, centre[2] + z}});
    for (size_t m = search->starts[cell]; m < search->starts[cell + 1]; m++)
        add_edges(search, &search->members[m]);
}

static bool find_edges(NeighbourList *list, const Body *bodies, size_t count, double radius) {
    Search search = {.list = list, .grid = grid_for(list->space, count, radius), .radius = radius};
    const size_t cells = (size_t)search.grid.cells[0] * search.grid.cells[1] * search.grid.cells[2];
    search.starts = buffer_resize(&list->cells, cells + 2, sizeof *search.starts);
    search.members = buffer_resize(&list->members, count, sizeof *search.members);
    if (!search.starts || !search.members)
        return false;
    sort_into_cells(&search, bodies, count, cells);
    for (size_t cell = 0; cell < cells; cell++)
        if (search.starts[cell + 1] > search.starts[cell])
            search_cell(&search, cell);
    return !list->candidates.failed && !list->edges.failed;
}

bool neighbour_list_build(NeighbourList *list, const Space *space, const Body *bodies, size_t count, double reach,
                          double skin) {
    Span *spans = buffer_resize(&list->spans, count, sizeof *spans);
    if (!spans || !buffer_resize(&list->edges, 0, sizeof(Edge)))
        return false;
    memset(spans, 0, count * sizeof *spans);
    list->space = space;
    list->reach = reach;
    list->pairs = 0;
    if (reach > 0 && count > 0 && !find_edges(list, bodies, count, reach + skin))
        return false;
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, spans[i].count);
    return buffer_resize(&list->found, most, sizeof(Neighbour));
}

Neighbours neighbour_list_near(NeighbourList *list, const Body *bodies, size_t index) {
    const Span span = ((const Span *)list->spans.data)[index];
    const Edge *edges = (const Edge *)list->edges.data + span.first;
    const double *box = list->space->box, *own = bodies[index].position, most = square(list->reach);
    Neighbour *restrict found = (Neighbour *)list->found.data;
    size_t count = 0;
    for (const Edge *edge = edges; edge < edges + span.count; edge++) {
        const Body *other = &bodies[edge->body];
        const double x = other->position[0] - own[0] + edge->image[0] * box[0];
        const double y = other->position[1] - own[1] + edge->image[1] * box[1];
        const double z = other->position[2] - own[2] + edge->image[2] * box[2], squared = x * x + y * y + z * z;
        found[count] = (Neighbour){.offset = {x, y, z}, .squared = squared, .body = other};
        count += squared < most;
    }
    return (Neighbours){.items = found, .count = count};
}

void neighbour_list_free(NeighbourList *list) {
    Buffer *buffers[] = {&list->spans, &list->edges, &list->cells, &list->members, &list->candidates, &list->found};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}
