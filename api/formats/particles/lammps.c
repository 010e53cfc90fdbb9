// The text dumps of LAMMPS's `dump atom` and `dump custom`, as its manual gives them under "dump" and "Triclinic
// (non-orthogonal) simulation boxes".
#include <math.h>
#include <string.h>

#include "api/formats/particles/frames.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

static const size_t NONE = SIZE_MAX;

// A field for each axis, or NONE.
typedef struct {
    size_t along[BOX_AXES];
} Vector;

typedef struct {
    Lines *lines;
    Frames *frames;

    // The current frame.
    double timestep, time;
    size_t atoms, line, box_line;
    bool has_time, has_atoms, has_timestep;
    Box box;

    double run, last_timestep;
    Buffer header; // the names after the first ITEM: ATOMS
    size_t first_field, field_count, run_field, timestep_field, time_field;
    Vector scaled, scaled_unwrapped, images, wrapped; // as in the file
    Vector made_wrapped, made_unwrapped;              // worked out from those
} Dump;

static bool is_item(const Lines *lines, const char *first, const char *second) {
    return lines->count >= 2 && word_is(lines->words[0], "ITEM:") && word_is(lines->words[1], first) &&
           (!second || (lines->count >= 4 && word_is(lines->words[3], second)));
}

bool is_lammps_dump(Lines *lines) {
    return lines_next_filled(lines) &&
           (is_item(lines, "TIMESTEP", NULL) || is_item(lines, "TIME", NULL) || is_item(lines, "UNITS", NULL));
}

static bool read_numbers(Lines *lines, size_t count, double *numbers, Error *error) {
    size_t item_line = lines->number;
    if (!lines_next_filled(lines))
        return FAIL(error, ERROR_INVALID, "the file is cut short after line %zu; delete its last frame", item_line);
    bool read = lines->count == count;
    for (size_t i = 0; read && i < count; i++)
        read = word_number(lines->words[i], &numbers[i]) && isfinite(numbers[i]);
    return read || FAIL(error, ERROR_INVALID, "line %zu should hold %zu number%s, but reads \"%.*s\"", lines->number,
                        count, count == 1 ? "" : "s", QUOTED(lines->text));
}

// A tilted box is stated by the bounds that enclose it, with the tilts xy, xz and yz in a third column.
static void box_from_bounds(double rows[BOX_AXES][4], Box *box) {
    double xy = rows[0][2], xz = rows[1][2], yz = rows[2][2];
    double low[BOX_AXES] = {fmin(0, xy) + fmin(0, xz), fmin(0, yz), 0};
    double high[BOX_AXES] = {fmax(0, xy) + fmax(0, xz), fmax(0, yz), 0};
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        box->corner[axis] = rows[axis][0] - low[axis];
        box->edges[axis][axis] = rows[axis][1] - high[axis] - box->corner[axis];
    }
    box->edges[1][0] = xy;
    box->edges[2][0] = xz;
    box->edges[2][1] = yz;
}

static bool read_box(Dump *dump, Error *error) {
    Lines *lines = dump->lines;
    bool tilted = lines->count > 3 && word_is(lines->words[3], "xy");
    bool by_edges = lines->count > 3 && word_is(lines->words[3], "abc");
    size_t first_flag = tilted ? 6 : by_edges ? 5 : 3;
    Box *box = &dump->box;
    *box = (Box){0};
    dump->box_line = lines->number;
    for (size_t axis = 0; axis < BOX_AXES; axis++) // old versions wrote no flags; periodic is LAMMPS's default
        box->periodic[axis] = first_flag + axis >= lines->count || word_is(lines->words[first_flag + axis], "pp");
    double rows[BOX_AXES][4] = {0};
    for (size_t axis = 0; axis < BOX_AXES; axis++)
        if (!read_numbers(lines, by_edges ? 4 : tilted ? 3 : 2, rows[axis], error))
            return false;
    for (size_t axis = 0; by_edges && axis < BOX_AXES; axis++) {
        memcpy(box->edges[axis], rows[axis], sizeof box->edges[axis]);
        box->corner[axis] = rows[axis][3];
    }
    if (!by_edges)
        box_from_bounds(rows, box);
    return true;
}

// `pattern` has a %c for the axis.
static Vector find_vector(const Frames *frames, const char *pattern) {
    Vector vector;
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        char name[ATOM_NAME_BYTES];
        text_format(name, sizeof name, pattern, "xyz"[axis]);
        size_t field = frames_find_field(frames, name);
        vector.along[axis] = field != NONE && !frames->fields[field].is_text ? field : NONE;
    }
    return vector;
}

static size_t add_number_field(Frames *frames, const char *name, Error *error) {
    return frames_add_field(frames, (Bytes){name, strlen(name)}, false, error);
}

static void add_derived_fields(Dump *dump, Error *error) {
    Frames *frames = dump->frames;
    dump->scaled = find_vector(frames, "%cs");
    dump->scaled_unwrapped = find_vector(frames, "%csu");
    dump->images = find_vector(frames, "i%c");
    dump->wrapped = find_vector(frames, "%c");
    Vector unwrapped = find_vector(frames, "%cu");
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        bool make = dump->wrapped.along[axis] == NONE && dump->scaled.along[axis] != NONE;
        dump->made_wrapped.along[axis] = make ? add_number_field(frames, (char[]){"xyz"[axis], 0}, error) : NONE;
        if (make)
            dump->wrapped.along[axis] = dump->made_wrapped.along[axis];
    }
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        bool has_images = dump->wrapped.along[axis] != NONE && dump->images.along[axis] != NONE;
        bool make = unwrapped.along[axis] == NONE && (has_images || dump->scaled_unwrapped.along[axis] != NONE);
        dump->made_unwrapped.along[axis] = make ? add_number_field(frames, (char[]){"xyz"[axis], 'u', 0}, error) : NONE;
    }
}

// The first atom shows which columns hold text, such as `element`.
static bool add_fields(Dump *dump, Error *error) {
    Frames *frames = dump->frames;
    Lines *lines = dump->lines, first_atom = {.rest = lines->rest};
    lines_next_filled(&first_atom);
    Error fault = {0};
    dump->timestep_field = add_number_field(frames, "timestep", &fault);
    dump->time_field = dump->has_time ? add_number_field(frames, "time", &fault) : NONE;
    dump->first_field = frames->field_count;
    dump->field_count = lines->count - 2;
    for (size_t i = 0; i < dump->field_count && !fault.code; i++) {
        double number;
        frames_add_field(frames, lines->words[MIN(i + 2, MAX_ATOM_COLUMNS - 1)],
                         i < first_atom.count && !word_number(first_atom.words[i], &number), &fault);
    }
    add_derived_fields(dump, &fault);
    dump->run_field = add_number_field(frames, "run", &fault);
    if (fault.code)
        *error = fault;
    return !fault.code;
}

static bool check_header(Dump *dump, Error *error) {
    const Lines *lines = dump->lines;
    if (lines->count == 2 || !dump->has_timestep || !dump->has_atoms || !dump->box_line)
        return FAIL(error, ERROR_INVALID,
                    "line %zu: a frame needs its TIMESTEP, NUMBER OF ATOMS and BOX BOUNDS, and then names after ATOMS",
                    lines->number);
    Bytes names = {lines->words[2].data, (size_t)(lines->text.data + lines->text.size - lines->words[2].data)};
    if (dump->atoms == 0)
        return true;
    if (!dump->header.data) {
        buffer_append(&dump->header, names.data, names.size);
        return dump->header.failed ? FAIL_NO_MEMORY(error) : add_fields(dump, error);
    }
    if (word_is(names, dump->header.data) && dump->has_time == (dump->time_field != NONE))
        return true;
    return FAIL(error, ERROR_INVALID,
                "the columns change between frames: line %zu has \"%.*s\"%s where the first frame has \"%.60s\"%s. "
                "Write each dump command to a file of its own",
                lines->number, QUOTED(names), dump->has_time ? " and a time" : "", dump->header.data,
                dump->time_field != NONE ? " and a time" : "");
}

// Component `axis` of the sum of the box's edges, each times its number in `shares`.
static double along_edges(const Dump *dump, const Vector *shares, size_t axis) {
    double sum = 0;
    for (size_t edge = 0; edge < BOX_AXES; edge++)
        if (shares->along[edge] != NONE && dump->box.edges[edge][axis] != 0)
            sum += frames_get(dump->frames, shares->along[edge]) * dump->box.edges[edge][axis];
    return sum;
}

static void complete_row(Dump *dump) {
    Frames *frames = dump->frames;
    frames_set(frames, dump->timestep_field, dump->timestep);
    frames_set(frames, dump->run_field, dump->run);
    if (dump->has_time)
        frames_set(frames, dump->time_field, dump->time);
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        double corner = dump->box.corner[axis];
        if (dump->made_wrapped.along[axis] != NONE)
            frames_set(frames, dump->made_wrapped.along[axis], corner + along_edges(dump, &dump->scaled, axis));
        if (dump->made_unwrapped.along[axis] != NONE)
            frames_set(frames, dump->made_unwrapped.along[axis],
                       dump->scaled_unwrapped.along[axis] != NONE
                           ? corner + along_edges(dump, &dump->scaled_unwrapped, axis)
                           : frames_get(frames, dump->wrapped.along[axis]) + along_edges(dump, &dump->images, axis));
    }
}

// A run that follows another writes their common timestep again. A timestep that goes back begins a new recording.
static bool read_atoms(Dump *dump, Error *error) {
    if (!check_header(dump, error))
        return false;
    Particles *particles = dump->frames->particles;
    size_t records_before = particles->records.size, lines_before = particles->lines.size;
    bool is_repeat = dump->timestep == dump->last_timestep;
    dump->run += dump->timestep < dump->last_timestep;
    dump->last_timestep = dump->timestep;
    if (!is_repeat && dump->atoms > 0)
        frames_begin(dump->frames, &dump->box, dump->box_line);
    for (size_t atom = 0; atom < dump->atoms; atom++) {
        if (!frames_read_row(dump->frames, dump->lines, dump->first_field, dump->field_count, dump->line, error))
            return false;
        complete_row(dump);
    }
    if (is_repeat) {
        buffer_truncate(&particles->records, records_before);
        buffer_truncate(&particles->lines, lines_before);
    }
    dump->has_time = dump->has_atoms = dump->has_timestep = false;
    dump->line = 0;
    return true;
}

static bool read_item(Dump *dump, Error *error) {
    Lines *lines = dump->lines;
    double number;
    dump->line = dump->line ? dump->line : lines->number;
    if (is_item(lines, "TIMESTEP", NULL))
        return dump->has_timestep = read_numbers(lines, 1, &dump->timestep, error);
    if (is_item(lines, "TIME", NULL))
        return dump->has_time = read_numbers(lines, 1, &dump->time, error);
    if (is_item(lines, "NUMBER", "ATOMS"))
        return dump->has_atoms =
                   read_numbers(lines, 1, &number, error) &&
                   (word_count(lines->words[0], &dump->atoms) ||
                    FAIL(error, ERROR_INVALID, "line %zu: %g is no number of atoms", lines->number, number));
    if (is_item(lines, "BOX", NULL))
        return read_box(dump, error);
    if (is_item(lines, "ATOMS", NULL))
        return read_atoms(dump, error);
    if (is_item(lines, "UNITS", NULL) && lines_next_filled(lines))
        return true;
    return FAIL(error, ERROR_INVALID,
                "line %zu reads \"%.*s\" where the next ITEM of a LAMMPS dump belongs. Only dumps of atoms are read "
                "(dump atom or custom), and each frame needs as many as it states",
                lines->number, QUOTED(lines->text));
}

bool lammps_read(Lines *lines, Frames *frames, Error *error) {
    Dump dump = {.lines = lines, .frames = frames, .run = 1, .last_timestep = NAN};
    bool read = true;
    while (read && lines_next_filled(lines))
        read = read_item(&dump, error);
    if (read && dump.line)
        read = FAIL(error, ERROR_INVALID,
                    "the file is cut short: the frame that begins on line %zu has no atoms; delete it", dump.line);
    if (read && dump.header.data)
        frames->fields[dump.run_field].is_dropped = dump.run == 1;
    buffer_free(&dump.header);
    return read;
}
