#include "api/formats/guess/paths.h"

#include <math.h>

#include "api/formats/guess/order.h"
#include "core/base/numbers.h"

enum { MEASURED_LINKS = 2000 }; // medians need no more

static const double EVEN_WITHIN = 0.05;
static const double VELOCITY_WITHIN = 0.3, VELOCITY_AGREEMENT = 0.7; // this near to the median ratio, in this share

static double value_at(const Sample *sample, size_t column, size_t row, double otherwise) {
    return column == NO_COLUMN ? otherwise : sample->columns[column].values[row];
}

static double change_in(const Sample *sample, size_t column, Link link) {
    return value_at(sample, column, link.to, link.to) - value_at(sample, column, link.from, link.from);
}

// The rows that have all their keys, by scene, then object, then time. Returns how many.
static size_t sort_rows(const Sample *sample, Keys keys, uint32_t *rows) {
    const bool has_time = keys.time != NO_COLUMN;
    size_t count = 0;
    for (uint32_t i = 0; i < (has_time ? sample->columns[keys.time].present : sample->rows); i++) {
        const uint32_t row = rows[count] = has_time ? sample->columns[keys.time].order[i] : i;
        count += !isnan(value_at(sample, keys.scene, row, 0)) && !isnan(value_at(sample, keys.object, row, 0));
    }
    if (keys.object != NO_COLUMN)
        order_by(sample->columns[keys.object].values, rows, sample->scratch_rows[1], count);
    if (keys.scene != NO_COLUMN)
        order_by(sample->columns[keys.scene].values, rows, sample->scratch_rows[1], count);
    return count;
}

static bool differs_in(const Sample *sample, size_t column, Link link) {
    return column != NO_COLUMN && change_in(sample, column, link) != 0;
}

void paths_link(const Sample *sample, Keys keys, Paths *paths) {
    uint32_t *rows = sample->scratch_rows[0];
    const size_t count = sort_rows(sample, keys, rows);
    *paths = (Paths){.keys = keys, .links = paths->links, .path_count = count > 0};
    for (size_t i = 1; i < count; i++) {
        const Link link = {.from = rows[i - 1], .to = rows[i]};
        if (differs_in(sample, keys.scene, link) || differs_in(sample, keys.object, link))
            paths->path_count++;
        else if (change_in(sample, keys.time, link) == 0)
            paths->repeats++;
        else
            paths->links[paths->link_count++] = link;
    }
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
