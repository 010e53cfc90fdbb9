// Tracks from the dense arrays of an .npz.
#include <math.h>

#include "api/aether/source.h"
#include "api/formats/npz.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

#define REFUSE(error, ...) FAIL_FIELD(error, "/data/dataset", __VA_ARGS__)

enum { SCENES, FRAMES, OBJECTS, DIMS, POSITIONS_RANK };

static size_t size_along(const json_t *shape, size_t axis) {
    return (size_t)json_integer_value(json_array_get(shape, axis));
}

static size_t element_count(const json_t *shape) {
    size_t count = 1;
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        count *= size_along(shape, axis);
    return count;
}

static bool check_shapes(const json_t *arrays, Error *error) {
    const json_t *shape = json_at(arrays, "positions.shape"), *velocities = json_at(arrays, "velocities.shape");
    const json_t *classes = json_at(arrays, "classes.shape"), *dt = json_at(arrays, "dt.shape");
    if (!shape)
        return REFUSE(error, "the .npz has no array \"positions\", of shape [scenes, frames, objects, dims]");
    size_t dims = size_along(shape, DIMS);
    if (json_array_size(shape) != POSITIONS_RANK || dims < 2 || dims > TRACKS_MAX_DIMS || element_count(shape) == 0)
        return REFUSE(error, "\"positions\" must have the shape [scenes, frames, objects, dims], with 2 or 3 dims and "
                             "no size of 0; for one scene, save positions[None]");
    if (velocities && !json_equal(velocities, shape))
        return REFUSE(error, "\"velocities\" must have the same shape as \"positions\"");
    if (classes && (json_array_size(classes) != 2 || size_along(classes, 0) != size_along(shape, SCENES) ||
                    size_along(classes, 1) != size_along(shape, OBJECTS)))
        return REFUSE(error, "\"classes\" must have the shape [scenes, objects], here [%zu, %zu]",
                      size_along(shape, SCENES), size_along(shape, OBJECTS));
    if (!dt || element_count(dt) != 1)
        return REFUSE(error, "the .npz needs \"dt\", one number: the seconds between frames");
    return true;
}

bool npz_tracks_outline(const json_t *summary, const Thinning *thinning, SourceOutline *outline, Error *error) {
    const json_t *arrays = json_object_get(summary, "arrays"), *shape = json_at(arrays, "positions.shape");
    if (!check_shapes(arrays, error))
        return false;
    *outline = dense_outline(size_along(shape, SCENES), size_along(shape, FRAMES), size_along(shape, OBJECTS),
                             (int)size_along(shape, DIMS), thinning);
    outline->largest_frame = MIN(outline->largest_frame, MAX_FRAME_OBJECTS);
    size_t copies = json_object_get(arrays, "velocities") ? 4 : 2; // each array as uploaded, and as doubles
    outline->loading_bytes = copies * element_count(shape) * sizeof(double);
    return true;
}

bool all_finite(const double *values, size_t first, size_t count) {
    for (size_t i = first; values && i < first + count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

bool check_track_arrays(const TrackArrays *arrays, Error *error) {
    size_t dims = (size_t)arrays->dims, per_scene = arrays->frames * arrays->objects;
    const TrackVectors *vectors = &arrays->vectors;
    for (size_t index = 0; index < arrays->scenes * per_scene; index++) {
        if (!track_arrays_present(arrays, index))
            continue;
        size_t scene = index / per_scene, object = index % arrays->objects;
        const char *faulty = !all_finite(vectors->positions, index * dims, dims)                 ? "positions"
                             : !all_finite(vectors->velocities, index * dims, dims)              ? "velocities"
                             : !all_finite(vectors->headings, index * dims, dims)                ? "headings"
                             : !all_finite(arrays->classes, scene * arrays->objects + object, 1) ? "classes"
                                                                                                 : NULL;
        if (faulty)
            return FAIL(error, ERROR_INVALID,
                        "\"%s\" has no finite value for object %zu in frame %zu of scene %zu, "
                        "where it is present",
                        faulty, object, index % per_scene / arrays->objects, scene);
    }
    return true;
}

static bool load_arrays(Source *source, const JobInput *input, const Thinning *thinning, Arena *arena, Error *error) {
    NpzArray positions, velocities, dt, classes = {0};
    if (!npz_read(input->datasets.items->file, "positions", arena, &positions, error) ||
        !npz_read(input->datasets.items->file, "velocities", arena, &velocities, error) ||
        !npz_read(input->datasets.items->file, "dt", arena, &dt, error) ||
        (!spec_hides_classes(input->spec) && !npz_read(input->datasets.items->file, "classes", arena, &classes, error)))
        return false;
    if (!isfinite(dt.values[0]) || dt.values[0] <= 0)
        return FAIL(error, ERROR_INVALID, "\"dt\" must be the seconds between frames, above 0, not %g", dt.values[0]);
    const size_t *shape = positions.shape;
    TrackArrays arrays = {shape[SCENES],    shape[FRAMES], shape[OBJECTS],
                          (int)shape[DIMS], dt.values[0],  {positions.values, velocities.values},
                          classes.values};
    for (size_t index = 0; index < positions.count / shape[DIMS]; index++)
        source->rows_read += track_arrays_present(&arrays, index);
    return check_track_arrays(&arrays, error) && tracks_from_arrays(&source->tracks, &arrays, thinning, error);
}

bool npz_tracks_load(Source *source, const JobInput *input, const Thinning *thinning, Error *error) {
    Arena arena = {0};
    bool ok = load_arrays(source, input, thinning, &arena, error);
    arena_free(&arena);
    return ok || FAIL_AT(error, "/data/dataset");
}
