#include "api/formats/particles/frames.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/spec/digits.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { LABEL_BYTES = 24, LARGEST_COUNT = 1000000000 };

// Edges that differ by less than this share of the box are the same, printed with few digits.
static const double BOX_TOLERANCE = 1e-6;

bool lines_next(Lines *lines) {
    if (lines->rest.size == 0)
        return false;
    const char *at = lines->rest.data, *end = at + lines->rest.size;
    lines->text = (Bytes){at, 0};
    for (lines->count = 0; at < end && *at != '\n' && *at != '\r';) {
        const char *start = at;
        while (at < end && (unsigned char)*at > ' ')
            at++;
        if (at == start) {
            at++;
            continue;
        }
        if (lines->count < MAX_ATOM_COLUMNS)
            lines->words[lines->count] = (Bytes){start, (size_t)(at - start)};
        lines->count++;
        lines->text = (Bytes){lines->words[0].data, (size_t)(at - lines->words[0].data)};
    }
    at += end - at >= 2 && at[0] == '\r' && at[1] == '\n' ? 2 : at < end;
    lines->rest = (Bytes){at, (size_t)(end - at)};
    lines->number++;
    return true;
}

bool lines_next_filled(Lines *lines) {
    while (lines_next(lines))
        if (lines->count > 0)
            return true;
    return false;
}

bool word_is(Bytes word, const char *text) {
    return word.size == strlen(text) && strncasecmp(word.data, text, word.size) == 0;
}

bool word_number(Bytes word, double *number) {
    if (digits_parse(word.data, word.size, number))
        return true;
    Cell cell = cell_parse(word, (CellStyle){0}); // a plus sign, or Fortran's exponent
    *number = cell.number;
    return form_is_number(cell.form) && !memchr(word.data, ',', word.size);
}

bool word_count(Bytes word, size_t *count) {
    double number;
    bool is_count = word_number(word, &number) && number >= 0 && number <= LARGEST_COUNT && number == floor(number);
    *count = is_count ? (size_t)number : 0;
    return is_count;
}

size_t frames_add_field(Frames *frames, Bytes name, bool is_text, Error *error) {
    if (frames->field_count == MAX_ATOM_COLUMNS) {
        error_set(error, ERROR_INVALID, "the file has more than %d columns for each atom; write fewer",
                  MAX_ATOM_COLUMNS);
        return SIZE_MAX;
    }
    Field *field = &frames->fields[frames->field_count];
    *field = (Field){.is_text = is_text, .offset = frames->record_size};
    text_format(field->name, sizeof field->name, "%.*s", (int)MIN(name.size, sizeof field->name), name.data);
    frames->record_size += is_text ? LABEL_BYTES : sizeof(double);
    return frames->field_count++;
}

size_t frames_find_field(const Frames *frames, const char *name) {
    for (size_t i = 0; i < frames->field_count; i++)
        if (strcmp(frames->fields[i].name, name) == 0)
            return i;
    return SIZE_MAX;
}

static const char *box_fault(const Box *box, const Box *first) {
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        double tolerance = BOX_TOLERANCE * fabs(first->edges[axis][axis]);
        if (box->periodic[axis] != first->periodic[axis] ||
            (box->periodic[axis] && fabs(box->edges[axis][axis] - first->edges[axis][axis]) > tolerance))
            return "changes between frames, as at constant pressure; write a run at constant volume";
        for (size_t other = 0; box->periodic[axis] && other < BOX_AXES; other++)
            if (other != axis && fabs(box->edges[axis][other]) > tolerance)
                return "is tilted (triclinic), and only a box with right angles can be periodic here; write a run in "
                       "an orthogonal box";
    }
    return NULL;
}

void frames_begin(Frames *frames, const Box *box, size_t line) {
    if (frames->frames++ == 0)
        frames->box = *box;
    const char *fault = box_fault(box, &frames->box);
    if (fault && !*frames->box_problem)
        text_format(frames->box_problem, sizeof frames->box_problem, "line %zu: the periodic box %s", line, fault);
}

void frames_set(Frames *frames, size_t field, double number) {
    memcpy(frames->record + frames->fields[field].offset, &number, sizeof number);
}

double frames_get(const Frames *frames, size_t field) {
    double number;
    memcpy(&number, frames->record + frames->fields[field].offset, sizeof number);
    return number;
}

static bool set_word(Frames *frames, size_t index, Bytes word, size_t line, Error *error) {
    const Field *field = &frames->fields[index];
    double number;
    if (field->is_text && word.size <= LABEL_BYTES)
        memcpy(frames->record + field->offset, word.data, word.size);
    else if (field->is_text)
        return FAIL(error, ERROR_INVALID, "line %zu: the label \"%.*s\" is longer than %d bytes", line, QUOTED(word),
                    LABEL_BYTES);
    else if (word_number(word, &number))
        frames_set(frames, index, number);
    else
        return FAIL(error, ERROR_INVALID, "line %zu: \"%.*s\" in column \"%s\" is not a number", line, QUOTED(word),
                    field->name);
    return true;
}

bool frames_read_row(Frames *frames, Lines *lines, size_t first, size_t count, size_t frame_line, Error *error) {
    if (!lines_next_filled(lines) || (lines->count < count && lines->rest.size == 0))
        return FAIL(error, ERROR_INVALID,
                    "the file is cut short: it ends inside the frame that begins on line %zu. Wait for the run to end, "
                    "or delete that frame",
                    frame_line);
    if (lines->count != count)
        return FAIL(error, ERROR_INVALID,
                    "line %zu has %zu values where an atom has %zu: \"%.*s\". Every frame needs the same columns, and "
                    "as many atoms as it states",
                    lines->number, lines->count, count, QUOTED(lines->text));
    Particles *particles = frames->particles;
    frames->record = buffer_extend(&particles->records, frames->record_size);
    buffer_append(&particles->lines, &(uint32_t){(uint32_t)lines->number}, sizeof(uint32_t));
    if (!frames->record || particles->lines.failed)
        return FAIL_NO_MEMORY(error);
    memset(frames->record, 0, frames->record_size);
    for (size_t i = 0; i < count; i++)
        if (!set_word(frames, first + i, lines->words[i], lines->number, error))
            return false;
    return true;
}

static bool describe_box(const Frames *frames, json_t *facts) {
    if (*frames->box_problem)
        return json_object_set_new(facts, "box_problem", json_string(frames->box_problem)) == 0;
    json_t *periods = json_array();
    bool described = true, is_periodic = false;
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        double period = frames->box.periodic[axis] ? fabs(frames->box.edges[axis][axis]) : 0;
        bool has_period = isfinite(period) && period > 0;
        described &= json_array_append_new(periods, has_period ? json_real(period) : json_null()) == 0;
        is_periodic |= has_period;
    }
    described = described && (!is_periodic || json_object_set(facts, "box", periods) == 0);
    json_decref(periods);
    return described;
}

bool frames_finish(Frames *frames, json_t *facts, Error *error) {
    Particles *particles = frames->particles;
    size_t rows = particles->lines.size / sizeof(uint32_t);
    if (rows == 0)
        return FAIL(error, ERROR_INVALID, "the file has no atoms in any frame");
    particles->grid.lines = (const uint32_t *)particles->lines.data;
    for (const Field *field = frames->fields; field < frames->fields + frames->field_count; field++) {
        GridColumn column = {
            .items = particles->records.data + field->offset,
            .stride = frames->record_size,
            .length = rows,
            .type = {.kind = field->is_text ? 'S' : 'f', .size = field->is_text ? LABEL_BYTES : sizeof(double)}};
        if (!field->is_dropped && !grid_add_column(&particles->grid, field->name, column, error))
            return false;
    }
    return (json_object_set_new(facts, "frames", json_integer((json_int_t)frames->frames)) == 0 &&
            describe_box(frames, facts)) ||
           FAIL_NO_MEMORY(error);
}
