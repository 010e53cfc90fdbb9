#include "api/formats/table/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/unicode.h"
#include "api/spec/json.h"

typedef struct {
    const char *text;
    double number; // NaN for text
    size_t seen_as;
} Label;

double labels_number(json_t *seen, Bytes text) {
    text.size = strnlen(text.data, text.size);
    json_t *number = json_object_getn(seen, text.data, text.size);
    if (!number) {
        number = json_real((double)json_object_size(seen));
        if (json_object_setn_new_nocheck(seen, text.data, text.size, number) != 0)
            return NAN;
    }
    return json_real_value(number);
}

static int compare_labels(const void *first, const void *second) {
    const Label *a = first, *b = second;
    if (isnan(a->number) || isnan(b->number))
        return !isnan(a->number) ? -1 : !isnan(b->number) ? 1 : strcmp(a->text, b->text);
    return (a->number > b->number) - (a->number < b->number);
}

// Ids too long for a double stay text, since rounding could merge them.
static double number_of(const char *text, CellStyle style) {
    Cell cell = cell_parse((Bytes){text, strlen(text)}, style);
    return form_is_number(cell.form) && fabs(cell.number) < 0x1p53 ? cell.number + 0.0 : NAN; // -0 + 0 is 0
}

// Packs the texts end to end, since a table can have millions.
static bool store_labels(const Label *distinct, TableColumn *column, Arena *arena) {
    Buffer texts = {0};
    for (size_t i = 0; i < column->label_count; i++) {
        if (isnan(distinct[i].number))
            buffer_puts(&texts, distinct[i].text);
        else
            json_write_number(&texts, distinct[i].number);
        buffer_append(&texts, "", 1);
    }
    const char *text = arena_copy(arena, texts.data, texts.size, 1);
    column->labels = ARENA_NEW(arena, const char *, column->label_count);
    column->label_numbers = ARENA_NEW(arena, double, column->label_count);
    bool stored = !texts.failed && !arena->failed;
    for (size_t i = 0; stored && i < column->label_count; i++, text += strlen(text) + 1) {
        column->labels[i] = text;
        column->label_numbers[i] = distinct[i].number;
    }
    buffer_free(&texts);
    return stored;
}

// So that "é" is one label, whether it was typed as one character or as two.
static const char *composed(const char *text, Arena *arena) {
    const char *at = text;
    while (*at && (unsigned char)*at < 0x80)
        at++;
    if (!*at)
        return text;
    Buffer normal = {0};
    unicode_normalize(&normal, (Bytes){text, strlen(text)});
    const char *kept = normal.failed ? NULL : arena_string(arena, normal.data, normal.size);
    arena->failed |= !kept;
    buffer_free(&normal);
    return kept ? kept : text;
}

static void sort_and_merge(Label *labels, size_t count, size_t *final_numbers, TableColumn *column) {
    qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        Label label = labels[i];
        if (i == 0 || compare_labels(&label, &labels[column->label_count - 1]) != 0)
            labels[column->label_count++] = label;
        final_numbers[label.seen_as] = column->label_count - 1;
    }
}

bool labels_finish(json_t *seen, CellStyle style, size_t rows, TableColumn *column, Arena *arena) {
    Arena scratch = {0};
    Label *labels = ARENA_NEW(&scratch, Label, json_object_size(seen));
    size_t *final_numbers = ARENA_NEW(&scratch, size_t, json_object_size(seen)), count = 0;
    bool finished = !scratch.failed;
    if (finished) {
        const char *text;
        json_t *number;
        json_object_foreach(seen, text, number) {
            labels[count++] =
                (Label){composed(text, &scratch), number_of(text, style), (size_t)json_real_value(number)};
        }
        sort_and_merge(labels, count, final_numbers, column);
        for (size_t row = 0; row < rows; row++)
            if (!isnan(column->values[row]))
                column->values[row] = (double)final_numbers[(size_t)column->values[row]];
        finished = !scratch.failed && store_labels(labels, column, arena);
    }
    arena_free(&scratch);
    return finished;
}
