#include "api/aether/labels.h"

#include <math.h>
#include <stdlib.h>

#include "api/aether/spec.h"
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

json_t *labels_of_classes(const json_t *labels, const Scales *scales, const Model *model) {
    const json_t *names = json_object_get(labels, "classes");
    json_t *classes = json_array();
    int count = scales->class_count > 0 || scales->classes_hidden ? model_class_count(model) : 0;
    for (int index = 0; classes && index < count; index++) {
        double value = scales->class_count > 0 ? scales->class_values[index] : index;
        json_t *label = names ? json_incref(json_array_get(names, (size_t)value)) : label_number(value);
        if (json_array_append_new(classes, label) != 0) {
            json_decref(classes);
            return NULL;
        }
    }
    return classes;
}

// NaN for text that is no number.
static double as_number(const json_t *label) {
    const char *text = json_string_value(label);
    char *end = NULL;
    double number = text ? strtod(text, &end) : json_number_value(label);
    return json_is_number(label) || (text && end != text && !*end) ? number : NAN;
}

bool labels_find_class(const json_t *classes, const json_t *wanted, int *index, Error *error) {
    for (*index = 0; (size_t)*index < json_array_size(classes); ++*index) {
        const json_t *known = json_array_get(classes, (size_t)*index);
        if (json_equal(known, wanted) || as_number(known) == as_number(wanted))
            return true;
    }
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
