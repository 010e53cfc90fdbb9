// What the user calls objects, scenes, classes and axes: the names in Source.labels, or else numbers.
#pragma once

#include "api/formats/csv.h"
#include "api/spec/option.h"
#include "core/aether/model/model.h"

// A number or a string.
extern const Option LABEL, LABEL_FORMS[];

// A new value: an integer where the number is whole.
json_t *label_number(double number);

// Writes the label at index `value` of one of Source.labels; without a list, the value itself.
void label_write_json(Buffer *out, const json_t *list, double value);
void label_write_csv(CsvWriter *csv, const json_t *list, double value);

// As it is, without quotes.
void label_write_text(Buffer *out, const json_t *label);

// A new list of the labels of the classes with these values. NULL without memory.
json_t *labels_of_values(const json_t *labels, const double *values, int count);

// A new list of the classes that the model tells apart; empty when all objects are alike. NULL without memory.
json_t *labels_of_classes(const json_t *labels, const Scales *scales, const Model *model);

// Whether `wanted` names the label at this index of a list or, without one, the index. Text that spells a number
// matches that number.
bool label_is(const json_t *list, size_t index, const json_t *wanted);

// A new value: the label at this index of one of Source.labels or, without a list, the index.
json_t *label_at(const json_t *list, size_t index);

// The index of the class that `wanted` names. The error has no pointer.
bool labels_find_class(const json_t *classes, const json_t *wanted, int *index, Error *error);

const char *labels_axis(const json_t *labels, int axis);

// These append members to an open JSON object: "axis_names", and the units that are known.
void labels_write_axes(Buffer *out, const json_t *labels, int dims);
void labels_write_units(Buffer *out, const json_t *labels);
