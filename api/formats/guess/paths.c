#include "api/formats/guess/paths.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"

enum { MEASURED_LINKS = 2000 }; // medians need no more

static const double EVEN_WITHIN = 0.05;
static const double VELOCITY_WITHIN = 0.3, VELOCITY_AGREEMENT = 0.7; // this near to the median ratio, in this share

typedef struct {
    double scene, object, time;
    uint32_t row;
} Key;

static int compare_keys(const void *first, const void *second) {
    const Key *a = first, *b = second;
    if (a->scene != b->scene)
        return a->scene < b->scene ? -1 : 1;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static double value_at(const Sample *sample, size_t column, size_t row, double otherwise) {
    return column == NO_COLUMN ? otherwise : sample->columns[column].values[row];
}

bool paths_link(const Sample *sample, Keys keys, Paths *paths) {
    *paths = (Paths){.keys = keys, .links = paths->links};
    Key *sorted = malloc((sample->rows + 1) * sizeof *sorted);
    if (!sorted)
        return false;
    size_t count = 0;
    for (uint32_t row = 0; row < sample->rows; row++) {
        Key key = {.scene = value_at(sample, keys.scene, row, 0),
                   .object = value_at(sample, keys.object, row, 0),
                   .time = value_at(sample, keys.time, row, row),
                   .row = row};
        sorted[count] = key;
        count += !isnan(key.scene) && !isnan(key.object) && !isnan(key.time);
    }
    qsort(sorted, count, sizeof *sorted, compare_keys);
    for (const Key *key = sorted; key < sorted + count; key++) {
        if (key == sorted || key->scene != key[-1].scene || key->object != key[-1].object)
            paths->path_count++;
        else if (key->time == key[-1].time)
            paths->repeats++;
        else
            paths->links[paths->link_count++] = (Link){.from = key[-1].row, .to = key->row};
    }
    free(sorted);
    return true;
}

static double change_in(const Sample *sample, size_t column, Link link) {
    return value_at(sample, column, link.to, link.to) - value_at(sample, column, link.from, link.from);
}

static size_t stride_of(const Paths *paths) {
    return paths->link_count / MEASURED_LINKS + 1;
}

// The sizes of a column's changes, in the scratch space.
static size_t gather_changes(const Sample *sample, const Paths *paths, size_t column) {
    size_t count = 0;
    for (size_t i = 0; i < paths->link_count; i += stride_of(paths)) {
        sample->scratch[count] = fabs(change_in(sample, column, paths->links[i]));
        count += isfinite(sample->scratch[count]) != 0;
    }
    return count;
}

static double share_near(const double *values, size_t count, double middle, double within) {
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        near += fabs(values[i] - middle) <= within * fabs(middle);
    return count > 0 ? (double)near / (double)count : 0;
}

double paths_evenness(const Sample *sample, const Paths *paths) {
    size_t count = gather_changes(sample, paths, paths->keys.time);
    return share_near(sample->scratch, count, quantile(sample->scratch, count, 0.5), EVEN_WITHIN);
}

double paths_roughness(const Sample *sample, const Paths *paths, size_t column) {
    size_t count = gather_changes(sample, paths, column);
    return quantile(sample->scratch, count, 0.5) / sample->columns[column].spread;
}

double paths_changing(const Sample *sample, const Paths *paths, size_t column) {
    size_t count = gather_changes(sample, paths, column);
    return count > 0 ? 1 - share_near(sample->scratch, count, 0, 0) : 0;
}

double paths_velocity_factor(const Sample *sample, const Paths *paths, size_t position, size_t velocity) {
    const SampleColumn *speeds = &sample->columns[velocity];
    size_t count = 0;
    for (size_t i = 0; i < paths->link_count; i += stride_of(paths)) {
        Link link = paths->links[i];
        double mean = (speeds->values[link.from] + speeds->values[link.to]) / 2;
        double ratio = change_in(sample, position, link) / (mean * change_in(sample, paths->keys.time, link));
        if (fabs(mean) > speeds->spread / 4 && isfinite(ratio)) // slow steps are mostly noise
            sample->scratch[count++] = ratio;
    }
    double factor = quantile(sample->scratch, count, 0.5);
    bool agrees = factor > 0 && share_near(sample->scratch, count, factor, VELOCITY_WITHIN) >= VELOCITY_AGREEMENT;
    return agrees ? factor : NAN;
}
