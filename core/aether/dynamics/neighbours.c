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
    return (int)floor((double)a / b);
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

typedef struct {
    const Space *space;
    Grid grid;
    const Body *bodies;
    size_t *starts; // [cells + 1], into the members
    Edge *members;  // by cell; each has the image that its body lies in
    double reach;
} Search;

static void sort_into_cells(Search *search, size_t count, size_t cells) {
    memset(search->starts, 0, (cells + 2) * sizeof *search->starts);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count; i++) {
            int image[AXES];
            const Place place = place_of(&search->grid, search->space, &search->bodies[i]);
            const size_t cell = cell_of(&search->grid, &place, image);
            if (round == 0)
                search->starts[cell + 2]++;
            else
                search->members[search->starts[cell + 1]++] = (Edge){(int32_t)i, {image[0], image[1], image[2]}};
        }
        for (size_t cell = 0; round == 0 && cell < cells; cell++)
            search->starts[cell + 2] += search->starts[cell + 1];
    }
}

static bool add_cell(const Search *search, size_t index, const Place *place, Buffer *edges) {
    const Space *space = search->space;
    int image[AXES];
    const size_t cell = cell_of(&search->grid, place, image), size = edges->size;
    for (int axis = 0; axis < AXES; axis++)
        if (space->box[axis] == 0 && image[axis] != 0)
            return true;
    Edge *found = buffer_extend(edges, (search->starts[cell + 1] - search->starts[cell]) * sizeof *found);
    size_t count = 0;
    for (size_t m = search->starts[cell]; found && m < search->starts[cell + 1]; m++) {
        Edge edge = search->members[m];
        double offset[AXES];
        for (int axis = 0; axis < AXES; axis++)
            edge.image[axis] = (int16_t)(image[axis] - edge.image[axis]);
        edge_offset(space, &search->bodies[index], &search->bodies[edge.other], &edge, offset);
        const bool itself = (size_t)edge.other == index && !edge.image[0] && !edge.image[1] && !edge.image[2];
        found[count] = edge;
        count += !itself && dot(offset, offset) < square(search->reach);
    }
    if (found)
        buffer_truncate(edges, size + count * sizeof *found);
    return found;
}

static bool add_neighbours(const Search *search, size_t index, Buffer *edges) {
    const int *rings = search->grid.rings;
    const Place centre = place_of(&search->grid, search->space, &search->bodies[index]);
    bool ok = true;
    for (int x = -rings[0]; x <= rings[0]; x++)
        for (int y = -rings[1]; y <= rings[1]; y++)
            for (int z = -rings[2]; z <= rings[2]; z++)
                ok = ok &&
                     add_cell(search, index, &(Place){{centre.at[0] + x, centre.at[1] + y, centre.at[2] + z}}, edges);
    return ok;
}

bool neighbour_list_build(NeighbourList *list, const Space *space, const Body *bodies, size_t count, double reach,
                          Crowd *crowd) {
    size_t *first = buffer_resize(&list->first, count + 1, sizeof *first);
    if (!first)
        return false;
    memset(first, 0, (count + 1) * sizeof *first);
    *crowd = (Crowd){.bodies = bodies, .first = first, .edges = buffer_resize(&list->edges, 0, sizeof(Edge))};
    if (!crowd->edges)
        return false;
    if (!(reach > 0) || count == 0)
        return true;
    Search search = {.space = space, .grid = grid_for(space, count, reach), .bodies = bodies, .reach = reach};
    const size_t cells = (size_t)search.grid.cells[0] * search.grid.cells[1] * search.grid.cells[2];
    search.starts = buffer_resize(&list->cells, cells + 2, sizeof *search.starts);
    search.members = buffer_resize(&list->members, count, sizeof *search.members);
    if (!search.starts || !search.members)
        return false;
    sort_into_cells(&search, count, cells);
    for (size_t i = 0; i < count; i++) {
        if (!add_neighbours(&search, i, &list->edges))
            return false;
        first[i + 1] = list->edges.size / sizeof(Edge);
    }
    crowd->edges = (const Edge *)list->edges.data;
    return true;
}

void neighbour_list_free(NeighbourList *list) {
    buffer_free(&list->first);
    buffer_free(&list->edges);
    buffer_free(&list->cells);
    buffer_free(&list->members);
}
