#include "api/aether/labels.h"

#include <math.h>
#include <stdlib.h>

#include "api/aether/shapes.h"
#include "api/aether/spec.h"
#include "api/formats/unicode.h"
#include "api/spec/build.h"
#include "api/spec/json.h"

const Option LABEL_FORMS[] = {{.type = OPTION_NUMBER}, {.type = OPTION_STRING}, {0}};
const Option LABEL = {.type = OPTION_EITHER, .members = LABEL_FORMS};

json_t *label_number(double number) {
    return number == floor(number) && fabs(number) <= 0x1p53 ? json_integer((json_int_t)number) : json_real(number);
}

void label_write_json(Buffer *out, const json_t *list, double value) {
    if (list)
        json_write(out, json_array_get(list, (size_t)value));
    else
        json_write_number(out, value);
}

void label_write_csv(CsvWriter *csv, const json_t *list, double value) {
    const json_t *label = list ? json_array_get(list, (size_t)value) : NULL;
    if (json_is_string(label))
        csv_text(csv, json_string_value(label));
    else
        csv_number(csv, label ? json_number_value(label) : value);
}

void label_write_text(Buffer *out, const json_t *label) {
    if (json_is_string(label))
        buffer_puts(out, json_string_value(label));
    else
        json_write(out, label);
}

json_t *labels_of_values(const json_t *labels, const double *values, int count) {
    const json_t *names = json_object_get(labels, "classes");
    json_t *classes = json_array();
    for (int index = 0; index < count; index++)
        classes = json_appended(classes, names ? label_at(names, (size_t)values[index]) : label_number(values[index]));
    return classes;
}

json_t *labels_of_classes(const json_t *labels, const Scales *scales, const Model *model) {
    if (scales->class_count == 0 && model_class_count(model) > 1)
        return json_pack("[ii]", 0, 1);
    return labels_of_values(labels, scales->class_values, (int)scales->class_count);
}

// NaN for text that is no number.
static double as_number(const json_t *label) {
    const char *text = json_string_value(label);
    char *end = NULL;
    double number = text ? strtod(text, &end) : json_number_value(label);
    return json_is_number(label) || (text && end != text && !*end) ? number : NAN;
}

// A table's labels are in Unicode's composed form, which a request's need not be.
bool label_is(const json_t *list, size_t index, const json_t *wanted) {
    const json_t *label = json_array_get(list, index);
    return (list ? as_number(label) : (double)index) == as_number(wanted) ||
           (json_is_string(label) && json_is_string(wanted) &&
            unicode_same(json_string_value(label), json_string_value(wanted), unicode_normalize));
}

json_t *label_at(const json_t *list, size_t index) {
    return list ? json_incref(json_array_get(list, index)) : json_integer((json_int_t)index);
}

bool labels_find_class(const json_t *classes, const json_t *wanted, int *index, Error *error) {
    for (*index = 0; (size_t)*index < json_array_size(classes); ++*index)
        if (label_is(classes, (size_t)*index, wanted))
            return true;
    Buffer asked = {0}, known = {0};
    json_write(&asked, wanted);
    json_write(&known, classes);
    if (asked.failed || known.failed)
        error_set(error, ERROR_NO_MEMORY, "out of memory");
    else if (json_array_size(classes) == 0)
        error_set(error, ERROR_INVALID, "there is no class %.60s: this job's objects have none, so leave it out",
                  asked.data);
    else
        error_set(error, ERROR_INVALID, "there is no class %.60s; this job's are %.500s", asked.data, known.data);
    buffer_free(&asked);
    buffer_free(&known);
    return false;
}

const char *labels_axis(const json_t *labels, int axis) {
    const char *name = json_string_value(json_array_get(json_object_get(labels, "axes"), (size_t)axis));
    return name ? name : AXIS_NAMES[axis];
}

void labels_write_axes(Buffer *out, const json_t *labels, int dims) {
    write_key(out, "axis_names");
    for (int axis = 0; axis < dims; axis++) {
        buffer_puts(out, axis ? "," : "[");
        json_write_string(out, labels_axis(labels, axis));
    }
    buffer_puts(out, "]");
}

void labels_write_units(Buffer *out, const json_t *labels) {
    write_member(out, labels, "length_unit");
    write_member(out, labels, "time_unit");
}
