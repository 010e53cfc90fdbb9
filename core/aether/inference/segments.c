#include "core/aether/inference/segments.h"

#include "core/base/numbers.h"

// A segment has about this many rows, and frames enough that little is lost by starting its filters afresh.
enum { SEGMENT_ROWS = 1000, LEAST_FRAMES = 24, MOST_FRAMES = 500, MOST_ROWS = 20000, LEAST_CROWDED_FRAMES = 4 };
enum { OVERLAP = 2, LEAD_IN = 12 }; // frames that warm the filters up, within a part and into the test part

size_t segment_rows(const Tracks *tracks, const Segment *segment) {
    const TrackFrame *last = &tracks->frames[segment->end - 1];
    return (size_t)(last->first_row + last->row_count - tracks->frames[segment->counted].first_row);
}

// Cuts frames `first` up to `end` into equal pieces, and returns how many. `out` may be NULL.
static size_t cut_run(const Tracks *tracks, size_t earliest, size_t first, size_t end, Segment *out) {
    const size_t frames = end - first, crowd = divide_up(segment_rows(tracks, &(Segment){first, first, end}), frames);
    const size_t least = CLAMP(MOST_ROWS / crowd, LEAST_CROWDED_FRAMES, LEAST_FRAMES);
    const size_t fewest = frames * crowd > MOST_ROWS / 2 && frames >= 4 * LEAST_CROWDED_FRAMES ? 2 : 1; // for two cores
    const size_t pieces = MAX(frames / CLAMP(SEGMENT_ROWS / crowd, least, MOST_FRAMES), fewest);
    for (size_t i = 0; out && i < pieces; i++) {
        const size_t counted = first + frames * i / pieces;
        out[i] = (Segment){.first = i == 0 ? earliest : counted - OVERLAP,
                           .counted = counted,
                           .end = first + frames * (i + 1) / pieces};
    }
    return pieces;
}

static size_t cut_all(const Tracks *tracks, unsigned parts, Segment *out) {
    size_t count = 0;
    for (const TrackScene *scene = tracks->scenes; scene < tracks->scenes + tracks->scene_count; scene++) {
        const size_t start = (size_t)scene->first_frame, end = start + (size_t)scene->frame_count;
        for (size_t first = start, next; first < end; first = next + 1) {
            for (next = first; next < end && parts & 1U << tracks->frames[next].part;)
                next++;
            const size_t earliest = parts == TEST_PART ? first - MIN(first - start, LEAD_IN) : first;
            if (next > first && next > earliest + 1)
                count += cut_run(tracks, earliest, first, next, out ? out + count : NULL);
        }
    }
    return count;
}

static size_t common_divisor(size_t a, size_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

bool segments_plan(Segments *segments, const Tracks *tracks, unsigned parts, Arena *arena) {
    const size_t count = cut_all(tracks, parts, NULL);
    Segment *in_order = ARENA_NEW(arena, Segment, 2 * count + 1);
    if (!in_order)
        return false;
    cut_all(tracks, parts, in_order);
    *segments = (Segments){.items = in_order + count, .count = count};
    // Strides of the golden ratio leave no large gap at any point.
    size_t stride = (size_t)(0.618 * (double)count) + 1;
    while (count > 0 && common_divisor(count, stride) != 1)
        stride++;
    for (size_t i = 0; i < count; i++) {
        segments->items[i] = in_order[i * stride % count];
        segments->rows += segment_rows(tracks, &segments->items[i]);
    }
    return true;
}

Segments segments_sample(const Segments *all, const Tracks *tracks, size_t rows) {
    Segments sample = {.items = all->items};
    // An even number shares out better.
    while (sample.count < all->count && (sample.rows < rows || sample.count % 2 == 1))
        sample.rows += segment_rows(tracks, &all->items[sample.count++]);
    return sample;
}
