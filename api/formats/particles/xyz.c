// XYZ files: for each frame a count of atoms, a comment and a row for each atom. In extended XYZ the comment holds
// key=value pairs, of which Properties names the columns and Lattice gives the box.
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/formats/particles/frames.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

static const size_t NONE = SIZE_MAX;

// Each column that a frame's comment can give, and the keys that ASE, CP2K, i-PI and LAMMPS write for it.
enum { STAMP_TIME, STAMP_STEP, STAMP_COUNT };
static const struct {
    const char *name, *keys[3];
} STAMPS[STAMP_COUNT] = {{"time", {"time", "t"}}, {"timestep", {"timestep", "step", "i"}}};

static const char *const VECTOR_PREFIXES[][2] = {{"pos", ""},    {"positions", ""}, {"vel", "v"},
                                                 {"velo", "v"},  {"velocity", "v"}, {"velocities", "v"},
                                                 {"force", "f"}, {"forces", "f"},   {"momenta", "p"}};

typedef struct {
    Lines *lines;
    Frames *frames;
    Bytes properties; // of the first frame
    size_t atoms, first_field, field_count, frame_field, id_field, stamp_fields[STAMP_COUNT];
} Xyz;

static const char *skip_spaces(const char *at, const char *end) {
    while (at < end && (unsigned char)*at <= ' ')
        at++;
    return at;
}

// What follows `key=` or `key:` in any case, without its quotes; `data` is NULL if there is none.
static Bytes comment_value(Bytes comment, const char *key) {
    size_t length = strlen(key);
    for (const char *at = comment.data, *end = at + comment.size; (size_t)(end - at) > length; at++) {
        bool is_word = at == comment.data || !(isalnum((unsigned char)at[-1]) || at[-1] == '_' || at[-1] == ':');
        if (!is_word || (length == 1 ? *at != *key : strncasecmp(at, key, length) != 0)) // T is a temperature
            continue;
        const char *start = skip_spaces(at + length, end);
        if (start == end || (*start != '=' && *start != ':'))
            continue;
        start = skip_spaces(start + 1, end);
        bool quoted = start < end && (*start == '"' || *start == '\'');
        const char *stop = start + quoted;
        while (stop < end && (quoted ? *stop != *start : (unsigned char)*stop > ' ' && *stop != ','))
            stop++;
        return (Bytes){start + quoted, (size_t)(stop - start - quoted)};
    }
    return (Bytes){0};
}

static double stamp_of(Bytes comment, size_t stamp) {
    for (size_t i = 0; i < COUNT_OF(STAMPS[stamp].keys) && STAMPS[stamp].keys[i]; i++) {
        double number;
        if (word_number(comment_value(comment, STAMPS[stamp].keys[i]), &number))
            return number;
    }
    return NAN;
}

static bool is_count_line(const Lines *lines, size_t *atoms) {
    return lines->count == 1 && word_count(lines->words[0], atoms) && *atoms > 0;
}

// A table may also open with its count of rows and a header, so a plain file must show a second frame.
bool is_xyz(Lines *lines) {
    size_t atoms;
    if (!lines_next_filled(lines) || !is_count_line(lines, &atoms) || !lines_next(lines))
        return false;
    if (comment_value(lines->text, "Properties").data || comment_value(lines->text, "Lattice").data)
        return true;
    for (size_t atom = 0; atom < atoms; atom++)
        if (!lines_next(lines) || lines->count < BOX_AXES)
            return atom > 0 && is_count_line(lines, &atoms);
    return lines_next_filled(lines) && is_count_line(lines, &atoms);
}

static size_t add_field(Frames *frames, const char *name, bool is_text, Error *error) {
    return frames_add_field(frames, (Bytes){name, strlen(name)}, is_text, error);
}

static Bytes take_until_colon(Bytes *text) {
    const char *colon = memchr(text->data, ':', text->size);
    Bytes part = {text->data, colon ? (size_t)(colon - text->data) : text->size};
    size_t taken = MIN(part.size + 1, text->size);
    *text = (Bytes){text->data + taken, text->size - taken};
    return part;
}

static void add_property(Frames *frames, Bytes name, bool is_text, size_t count, Error *error) {
    const char *prefix = NULL;
    for (size_t i = 0; i < COUNT_OF(VECTOR_PREFIXES); i++)
        if (count <= BOX_AXES && word_is(name, VECTOR_PREFIXES[i][0]))
            prefix = VECTOR_PREFIXES[i][1];
    for (size_t i = 0; i < count && !error->code; i++) {
        char title[ATOM_NAME_BYTES];
        if (prefix)
            text_format(title, sizeof title, "%s%c", prefix, "xyz"[i]);
        else if (count == 1 && name.size == 1 && *name.data == 'Z') // the atomic number, and no coordinate
            text_format(title, sizeof title, "element");
        else if (count == 1)
            text_format(title, sizeof title, "%.*s", QUOTED(name));
        else
            text_format(title, sizeof title, "%.*s[%zu]", QUOTED(name), i + 1);
        add_field(frames, title, is_text, error);
    }
}

// Triples such as "species:S:1:pos:R:3".
static void add_properties(Xyz *xyz, Error *error) {
    for (Bytes rest = xyz->properties; rest.size > 0 && !error->code;) {
        Bytes name = take_until_colon(&rest), type = take_until_colon(&rest);
        size_t count;
        if (name.size == 0 || !word_count(take_until_colon(&rest), &count))
            error_set(error, ERROR_INVALID, "line %zu: Properties should read like species:S:1:pos:R:3, not \"%.*s\"",
                      xyz->lines->number, QUOTED(xyz->properties));
        else
            add_property(xyz->frames, name, word_is(type, "S") || word_is(type, "L"), count, error);
    }
}

// The species, if there is one, and then coordinates. Three more numbers may be velocities, forces or anything else.
static void add_plain_fields(Xyz *xyz, Error *error) {
    Lines first_atom = {.rest = xyz->lines->rest};
    lines_next_filled(&first_atom);
    double number;
    bool has_species = first_atom.count > BOX_AXES || !word_number(first_atom.words[0], &number);
    for (size_t i = 0; i < first_atom.count && !error->code; i++) {
        size_t axis = i - has_species;
        const char *name = has_species && i == 0 ? "species"
                           : axis < BOX_AXES     ? (const char *[]){"x", "y", "z"}[axis]
                                                 : "";
        add_field(xyz->frames, name, (has_species && i == 0) || !word_number(first_atom.words[i], &number), error);
    }
}

static bool add_fields(Xyz *xyz, Error *error) {
    Frames *frames = xyz->frames;
    Bytes comment = xyz->lines->text;
    Error fault = {0};
    xyz->frame_field = add_field(frames, "frame", false, &fault);
    for (size_t stamp = 0; stamp < STAMP_COUNT; stamp++)
        xyz->stamp_fields[stamp] =
            isnan(stamp_of(comment, stamp)) ? NONE : add_field(frames, STAMPS[stamp].name, false, &fault);
    xyz->first_field = frames->field_count;
    xyz->properties = comment_value(comment, "Properties");
    if (xyz->properties.size > 0)
        add_properties(xyz, &fault);
    else
        add_plain_fields(xyz, &fault);
    xyz->field_count = frames->field_count - xyz->first_field;
    xyz->id_field = frames_find_field(frames, "id") == NONE ? add_field(frames, "id", false, &fault) : NONE;
    if (fault.code)
        *error = fault;
    return !fault.code;
}

// A lattice is periodic along each edge unless `pbc` says otherwise.
static bool read_box(const Lines *lines, Box *box, Error *error) {
    *box = (Box){0};
    Lines lattice = {.rest = comment_value(lines->text, "Lattice")},
          flags = {.rest = comment_value(lines->text, "pbc")};
    if (!lines_next(&lattice))
        return true;
    bool read = lattice.count == (size_t)BOX_AXES * BOX_AXES;
    for (size_t i = 0; read && i < lattice.count; i++)
        read = word_number(lattice.words[i], &box->edges[i / BOX_AXES][i % BOX_AXES]);
    lines_next(&flags);
    for (size_t axis = 0; axis < BOX_AXES; axis++)
        box->periodic[axis] = flags.count == 0 || !strchr("Ff0", *flags.words[MIN(axis, flags.count - 1)].data);
    return read || FAIL(error, ERROR_INVALID, "line %zu: Lattice needs nine numbers, not \"%.*s\"", lines->number,
                        QUOTED(lattice.text));
}

static bool check_like_first(const Xyz *xyz, size_t atoms, size_t line, Error *error) {
    Bytes properties = comment_value(xyz->lines->text, "Properties"), first = xyz->properties;
    if (properties.size > 0 && (properties.size != first.size || memcmp(properties.data, first.data, first.size) != 0))
        return FAIL(error, ERROR_INVALID,
                    "the columns change between frames: line %zu has the Properties \"%.*s\", unlike the first frame",
                    xyz->lines->number, QUOTED(properties));
    return atoms == xyz->atoms || xyz->id_field == NONE ||
           FAIL(error, ERROR_INVALID,
                "the frame on line %zu has %zu atoms and the first has %zu, so their order cannot show which is which. "
                "Write extended XYZ with an id column",
                line, atoms, xyz->atoms);
}

static bool read_frame(Xyz *xyz, Error *error) {
    Lines *lines = xyz->lines;
    Frames *frames = xyz->frames;
    size_t atoms, line = lines->number;
    if (!is_count_line(lines, &atoms))
        return FAIL(error, ERROR_INVALID, "line %zu reads \"%.*s\" where the next frame's number of atoms belongs",
                    line, QUOTED(lines->text));
    if (!lines_next(lines) || lines->rest.size == 0)
        return FAIL(error, ERROR_INVALID, "the file is cut short: the frame on line %zu has no atoms; delete it", line);
    xyz->atoms = frames->frames == 0 ? atoms : xyz->atoms;
    Box box;
    if (!(frames->frames == 0 ? add_fields(xyz, error) : check_like_first(xyz, atoms, line, error)) ||
        !read_box(lines, &box, error))
        return false;
    double stamps[STAMP_COUNT] = {stamp_of(lines->text, STAMP_TIME), stamp_of(lines->text, STAMP_STEP)};
    frames_begin(frames, &box, lines->number);
    for (size_t atom = 0; atom < atoms; atom++) {
        if (!frames_read_row(frames, lines, xyz->first_field, xyz->field_count, line, error))
            return false;
        frames_set(frames, xyz->frame_field, (double)frames->frames - 1);
        for (size_t stamp = 0; stamp < STAMP_COUNT; stamp++)
            if (xyz->stamp_fields[stamp] != NONE)
                frames_set(frames, xyz->stamp_fields[stamp], stamps[stamp]);
        if (xyz->id_field != NONE)
            frames_set(frames, xyz->id_field, (double)atom + 1);
    }
    return true;
}

bool xyz_read(Lines *lines, Frames *frames, Error *error) {
    Xyz xyz = {.lines = lines, .frames = frames};
    while (lines_next_filled(lines))
        if (!read_frame(&xyz, error))
            return false;
    return true;
}
