#include "api/formats/streamlines.h"

#include <math.h>

// Lines are traced in units of their spacing, and each unit square is crossed by one at most.
enum { LINES_ACROSS = 28, SQUARES = LINES_ACROSS + 1, STEPS_PER_UNIT = 4, MOST_STEPS = 200, FEWEST_STEPS = 6 };
enum { MOST_POINTS = 20000, HEAD_POINTS = 5 }; // the head's three, and two that lift the pen
static const double HEAD_LENGTH = 0.35, HEAD_WIDTH = 0.17;

typedef struct {
    double x, y;
} Point;

typedef struct {
    const PlotHeatMap *map;
    const double *field;
    double unit;  // in the data's
    Point extent; // in units
    bool taken[SQUARES][SQUARES];
    size_t count;
    Point *points;
} Tracer;

// By bilinear interpolation. NaN outside the map, and where the field is zero or not known.
static Point direction_at(const Tracer *tracer, Point at) {
    size_t columns = tracer->map->columns, rows = tracer->map->rows;
    double across = at.x / tracer->extent.x * (double)(columns - 1), up = at.y / tracer->extent.y * (double)(rows - 1);
    if (!(across >= 0 && across < (double)(columns - 1) && up >= 0 && up < (double)(rows - 1)))
        return (Point){NAN, NAN};
    Point sum = {0};
    for (size_t corner = 0; corner < 4; corner++) {
        size_t column = (size_t)across + corner % 2, row = (size_t)up + corner / 2;
        double weight = (1 - fabs(across - (double)column)) * (1 - fabs(up - (double)row));
        sum.x += weight * tracer->field[2 * (row * columns + column)];
        sum.y += weight * tracer->field[2 * (row * columns + column) + 1];
    }
    return (Point){sum.x / hypot(sum.x, sum.y), sum.y / hypot(sum.x, sum.y)};
}

static Point moved(Point from, Point direction, double distance) {
    return (Point){from.x + distance * direction.x, from.y + distance * direction.y};
}

// Takes midpoint steps until the line meets another, turns back at a sink, or leaves the field. Returns how many.
static size_t follow(Tracer *tracer, Point at, double step, Point *path) {
    size_t count = 0;
    while (count < MOST_STEPS) {
        Point first = direction_at(tracer, at),
              next = moved(at, direction_at(tracer, moved(at, first, step / 2)), step);
        Point onward = direction_at(tracer, next);
        if (!(first.x * onward.x + first.y * onward.y > 0))
            break;
        bool *square = &tracer->taken[(size_t)next.y][(size_t)next.x];
        if (*square && square != &tracer->taken[(size_t)at.y][(size_t)at.x])
            break;
        *square = true;
        path[count++] = at = next;
    }
    return count;
}

static void add_point(Tracer *tracer, Point at) {
    tracer->points[tracer->count++] =
        (Point){tracer->map->x_first + at.x * tracer->unit, tracer->map->y_first + at.y * tracer->unit};
}

static void add_head(Tracer *tracer, Point tip) {
    Point along = direction_at(tracer, tip), back = moved(tip, along, -HEAD_LENGTH), side = {-along.y, along.x};
    const Point points[HEAD_POINTS] = {
        {NAN, NAN}, moved(back, side, HEAD_WIDTH), tip, moved(back, side, -HEAD_WIDTH), {NAN, NAN}};
    for (size_t i = 0; i < HEAD_POINTS; i++)
        add_point(tracer, points[i]);
}

static void add_line(Tracer *tracer, Point seed) {
    Point behind[MOST_STEPS], line[2 * MOST_STEPS + 1];
    tracer->taken[(size_t)seed.y][(size_t)seed.x] = true;
    size_t count = 0;
    for (size_t i = follow(tracer, seed, -1.0 / STEPS_PER_UNIT, behind); i-- > 0;)
        line[count++] = behind[i];
    line[count++] = seed;
    count += follow(tracer, seed, 1.0 / STEPS_PER_UNIT, line + count);
    if (count < FEWEST_STEPS || tracer->count + count + HEAD_POINTS > MOST_POINTS)
        return;
    for (size_t i = 0; i < count; i++)
        add_point(tracer, line[i]);
    add_head(tracer, line[count / 2]);
}

PlotSeries streamlines_trace(const PlotHeatMap *map, const double *field, Arena *arena) {
    double width = map->x_last - map->x_first, height = map->y_last - map->y_first,
           unit = fmax(width, height) / LINES_ACROSS;
    Tracer tracer = {.map = map,
                     .field = field,
                     .unit = unit,
                     .extent = {width / unit, height / unit},
                     .points = ARENA_NEW(arena, Point, MOST_POINTS)};
    if (!tracer.points)
        return (PlotSeries){0};
    for (size_t row = 0; (double)row + 0.5 < tracer.extent.y; row++)
        for (size_t column = 0; (double)column + 0.5 < tracer.extent.x; column++)
            if (!tracer.taken[row][column])
                add_line(&tracer, (Point){(double)column + 0.5, (double)row + 0.5});
    return (PlotSeries){.mark = PLOT_LINE,
                        .colour = PLOT_BLACK,
                        .count = tracer.count,
                        .x = &tracer.points->x,
                        .y = &tracer.points->y,
                        .stride = 2,
                        .weight = 0.5};
}
