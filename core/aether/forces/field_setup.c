// The field network's shape and starting weights. Stored models rely on the shapes and scales chosen here.
#include <math.h>

#include "core/aether/forces/field.h"
#include "core/base/numbers.h"

enum { PAPER_WIDTH = 32, PAPER_EMBEDDING = 16, PAPER_CHARGES = 3 };

#define PHYSICAL_WIDTH 32
#define WAVES 32
#define LOWEST_FREQUENCY 0.5
#define CLEAN_FREQUENCY 6.0
#define NOISY_FREQUENCY 1.5 // with few samples; it grows with the cube root of more
#define FEW_SOURCES 16
#define MANY_SOURCES 48
#define CLEAN_SOURCE_SAMPLES 2e3
#define NOISY_SOURCE_SAMPLES 1e5
#define MANY_SOURCE_SAMPLES 2e4
// The acceleration one unit of length away from a source of strength 1, as a share of the typical one.
#define SOURCE_SCALE 0.1f
#define SCENE_SOURCE_SCALE 1.0f

// The authors' models have a row for each of the charges -1, 0 and 1.
static bool classes_are_charges(const Scales *scales) {
    for (int c = 0; c < (int)scales->class_count; c++)
        if (!scales->classes_numeric || (fabs(scales->class_values[c]) != 1 && scales->class_values[c] != 0))
            return false;
    return true;
}

static void declare_embedding(Field *field, const Scales *scales, Parameters *parameters) {
    const bool charges = !field->physical && classes_are_charges(scales);
    for (int c = 0; c < field->classes; c++)
        field->embedding_row[c] = (uint8_t)(charges ? (int)scales->class_values[c] + 1 : c);
    Parameter shape = {.rows = charges ? PAPER_CHARGES : field->classes,
                       .columns = field->physical ? field->width : field->extras,
                       .bound = 1,
                       .normal = true};
    field->embedding = parameters_declare(parameters, shape, "field_net.class_embedding.weight");
}

static void declare_layers(Field *field, Parameters *parameters) {
    const int widths[] = {field->states + field->extras, field->width, field->width, field->dims};
    for (int i = 0; i < 3; i++) {
        const int flags = field->physical && i == 2 ? DENSE_ZERO : 0, in = widths[i], out = widths[i + 1];
        field->layers[i] = field->dynamic
                               ? dense_declare(parameters, in, out, flags, "field_net.wrapper.linear_%d", i + 1)
                               : dense_declare(parameters, in, out, flags, "field_net.net.%d", 2 * i);
    }
}

// Few or noisy samples would put point sources where there are none.
static int source_count(const Field *field, const Scales *scales) {
    if (scales->samples < (scales->noisy ? NOISY_SOURCE_SAMPLES : CLEAN_SOURCE_SAMPLES))
        return 0;
    return field->dynamic || scales->samples < MANY_SOURCE_SAMPLES ? FEW_SOURCES : MANY_SOURCES;
}

static void declare_physical_terms(Field *field, const Scales *scales, Parameters *parameters) {
    field->waves = dense_declare(parameters, field->dims, field->extras, 0, "field_net.waves");
    Parameter linear = {.rows = field->classes * (field->states + 1), .columns = 4};
    field->linear = parameters_declare(parameters, linear, "field_net.linear.weight");
    field->source_count = source_count(field, scales);
    field->source_scale = field->scale * (field->dynamic ? SCENE_SOURCE_SCALE : SOURCE_SCALE);
    Parameter sources = {.rows = SOURCE_STRENGTH + field->classes, .columns = field->source_count};
    if (field->source_count > 0)
        field->sources = parameters_declare(parameters, sources, "field_net.sources.weight");
}

void field_declare(Field *field, const ModelSettings *settings, const Scales *scales, const Units *units, int classes,
                   Parameters *parameters) {
    const bool physical = settings->architecture == ARCHITECTURE_PHYSICAL, dynamic = settings->field == FIELD_DYNAMIC;
    const int dims = units->dims;
    *field = (Field){.physical = physical,
                     .dynamic = dynamic,
                     .dims = dims,
                     .classes = classes,
                     .width = physical ? PHYSICAL_WIDTH : PAPER_WIDTH,
                     .states = (physical && dynamic ? 3 : 2) * dims,
                     .extras = physical ? WAVES : PAPER_EMBEDDING,
                     .scale = physical ? units->acceleration : 1};
    declare_embedding(field, scales, parameters);
    declare_layers(field, parameters);
    if (physical)
        declare_physical_terms(field, scales, parameters);
    if (dynamic)
        film_declare(&field->film, (physical ? 3 : 2) * dims, field->width, physical ? DENSE_ZERO : 0, parameters);
}

// In radians per unit of length: spread evenly in log, as finely as the data can support.
static void draw_waves(const Field *field, const Scales *scales, float *values, Random *random) {
    const double supported = NOISY_FREQUENCY * cbrt(fmax(1, scales->samples / FEW_SAMPLES));
    const double lowest = LOWEST_FREQUENCY,
                 highest = scales->noisy ? fmin(supported, CLEAN_FREQUENCY) : CLEAN_FREQUENCY;
    for (int wave = 0; wave < field->extras; wave++) {
        double direction[TRACKS_MAX_DIMS], square = 0;
        for (int d = 0; d < field->dims; d++) {
            direction[d] = random_normal(random);
            square += direction[d] * direction[d];
        }
        const double frequency = lowest * pow(highest / lowest, (double)wave / (field->extras - 1));
        for (int d = 0; d < field->dims; d++)
            values[field->waves.weight + wave * field->dims + d] = (float)(frequency * direction[d] / sqrt(square));
        values[field->waves.bias + wave] = (float)random_uniform(random, -M_PI, M_PI);
    }
}

void field_initialize(const Field *field, const Scales *scales, const float *class_numbers, Parameters *parameters,
                      Random *random) {
    if (!field->physical)
        return;
    float *values = parameters->values;
    draw_waves(field, scales, values, random);
    for (int unit = 0; unit < field->width; unit++) {
        // The field ignores velocity until the data say otherwise, so that it also holds at rest.
        for (int d = 0; d < field->dims; d++)
            values[field->layers[0].weight + unit * field->layers[0].stride + field->dims + d] = 0;
        // Half the units act on all classes alike, and half in proportion to the class.
        for (int c = 0; c < field->classes; c++)
            values[field->embedding + c * field->width + unit] = unit % 2 ? class_numbers[c] : 1;
    }
}
