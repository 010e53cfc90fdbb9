#include "api/formats/open.h"

#include <string.h>

#include "api/formats/choice.h"
#include "api/formats/npy.h"
#include "api/formats/particles.h"
#include "api/formats/refusal.h"
#include "api/formats/table/decode.h"
#include "api/formats/workbook.h"

// As for a workbook in a zip file that was then compressed.
enum { MAX_WRAPPERS = 3 };

// Each step adds what it learns to the summary.
typedef struct {
    const Opening *opening;
    json_t *summary;
    size_t wrappers;
} Opener;

static bool open_file(Opener *opener, Bytes file, Error *error);

static bool set_fact(Opener *opener, const char *key, json_t *value, Error *error) {
    return json_object_set_new(opener->summary, key, value) == 0 || FAIL_NO_MEMORY(error);
}

static bool open_grid(Opener *opener, const Grid *grid, Error *error) {
    Survey survey = {.summary = opener->summary};
    bool opened = survey_grid(&survey, grid, error) && opener->opening->use(&survey, opener->opening->context, error);
    survey_free(&survey);
    return opened;
}

// A workbook's text is between tabs. Any other has its delimiter found at upload, and noted for its jobs.
static bool open_table(Opener *opener, Bytes text, bool of_workbook, Error *error) {
    const Opening *opening = opener->opening;
    const char *delimiter = of_workbook ? "\t" : json_string_value(json_object_get(opening->stored, "delimiter"));
    Survey survey = {.summary = opener->summary};
    if (delimiter)
        survey.layout.delimiter = *delimiter;
    survey.layout.as_in_0_1_0 = opening->stored && !json_object_get(opening->stored, "guess");
    survey.layout.first_line = (size_t)json_integer_value(json_object_get(opening->stored, "first_line"));
    bool opened = survey_text(&survey, text, error) &&
                  (of_workbook || set_fact(opener, "delimiter", json_stringn(&survey.layout.delimiter, 1), error)) &&
                  opening->use(&survey, opening->context, error);
    survey_free(&survey);
    return opened;
}

static bool open_particles(Opener *opener, Bytes text, Error *error) {
    Particles particles;
    bool opened = particles_read(text, &particles, opener->summary, error) && open_grid(opener, &particles.grid, error);
    particles_free(&particles);
    return opened;
}

static bool open_text(Opener *opener, Bytes file, Error *error) {
    const Opening *opening = opener->opening;
    Decoded decoded;
    bool opened = opening->iconv_encoding
                      ? decode_with_iconv(file, opening->iconv_encoding, &decoded, error)
                      : decode_text(file, opening->options.encoding, opening->options.max_bytes, &decoded, error);
    opened = opened && set_fact(opener, "encoding", json_string(decoded.encoding), error);
    bool of_particles =
        opening->stored ? json_object_get(opening->stored, "frames") != NULL : opened && is_particle_file(decoded.text);
    if (of_particles)
        opened = opened && open_particles(opener, decoded.text, error);
    else
        opened = opened && (opening->stored || check_text_format(decoded.text, error)) &&
                 open_table(opener, decoded.text, false, error);
    buffer_free(&decoded.storage);
    return opened;
}

static bool open_npy(Opener *opener, Bytes file, Error *error) {
    Npy npy;
    if (!npy_parse(file, "", &npy, error))
        return false;
    if (npy_width(&npy) == 0)
        return FAIL(error, ERROR_INVALID,
                    "the array, of type %s with %zu axes and %zu items, is no table. Save a table as a 2-D array of "
                    "numbers, and tracks with numpy.savez(path, positions=…, dt=…)",
                    npy.dtype, npy.array.rank, npy.array.count);
    Grid grid = {0};
    bool opened = npy_add_columns(&npy, "", &grid, error) && open_grid(opener, &grid, error);
    grid_free(&grid);
    return opened;
}

static bool open_npz(Opener *opener, const Members *members, Error *error) {
    Grid grid = {0};
    json_t *arrays = npz_describe(members, &grid, error);
    bool opened = arrays && set_fact(opener, "format", json_string("npz"), error);
    opened = opened && set_fact(opener, "arrays", json_incref(arrays), error);
    if (grid.width > 0)
        opened = opened && open_grid(opener, &grid, error);
    else if (opened && opener->wrappers > 1)
        opened = FAIL(error, ERROR_INVALID, "upload the .npz by itself; numpy.savez_compressed makes a small one");
    json_decref(arrays);
    grid_free(&grid);
    return opened;
}

static bool open_workbook(Opener *opener, const Members *parts, Error *error) {
    const UploadOptions *options = &opener->opening->options;
    Buffer text = {0};
    bool has_text = workbook_read(parts, options->sheet, options->max_bytes, &text, opener->summary, error);
    bool opened = has_text && open_table(opener, buffer_bytes(&text), true, error);
    buffer_free(&text);
    const json_t *sheets = json_object_get(opener->summary, "sheets");
    if (opened || !has_text || opener->opening->stored || json_array_size(sheets) == 1)
        return opened;
    Error cause = *error;
    error_set(error, cause.code, "in sheet \"%.60s\", %s", json_string_value(json_object_get(opener->summary, "sheet")),
              cause.message);
    return choice_offer(sheets, "sheet", error);
}

// What a Mac or an editor leaves beside the files.
static bool is_hidden(const char *path) {
    return *path == '.' || strstr(path, "/.") || strstr(path, "__MACOSX/") || strstr(path, "~$");
}

static bool open_member(Opener *opener, const Members *members, Error *error) {
    if (members->count == 1 && !*members->items->name)
        return open_file(opener, buffer_bytes(&members->items->contents), error);
    if (json_object_get(opener->summary, "member"))
        return FAIL(error, ERROR_INVALID, "the archive holds another archive; upload the inner one");
    json_t *names = json_array();
    bool listed = set_fact(opener, "members", names, error);
    for (size_t i = 0; listed && i < members->count; i++)
        listed = is_hidden(members->items[i].name) ||
                 json_array_append_new(names, json_string(members->items[i].name)) == 0 || FAIL_NO_MEMORY(error);
    const char *wanted = opener->opening->options.member;
    size_t index = 0;
    if (!listed ||
        !(wanted ? choice_find(names, "member", wanted, &index, error) : choice_of_member(names, &index, error)))
        return false;
    const Member *member = member_named(members, json_string_value(json_array_get(names, index)));
    return set_fact(opener, "member", json_string(member->name), error) &&
           open_file(opener, buffer_bytes(&member->contents), error);
}

static bool open_packed(Opener *opener, Bytes file, Error *error) {
    if (++opener->wrappers > MAX_WRAPPERS)
        return FAIL(error, ERROR_INVALID, "the file is packed more than %d times over; upload the table itself",
                    MAX_WRAPPERS);
    Members members;
    bool opened = unpack(file, NULL, opener->opening->options.max_bytes, &members, error) &&
                  check_archive_format(&members, error) &&
                  (is_workbook(&members)              ? open_workbook(opener, &members, error)
                   : is_zip(file) && is_npz(&members) ? open_npz(opener, &members, error)
                                                      : open_member(opener, &members, error));
    members_free(&members);
    return opened;
}

static bool open_file(Opener *opener, Bytes file, Error *error) {
    if (is_packed(file))
        return open_packed(opener, file, error);
    if (is_npy(file))
        return open_npy(opener, file, error);
    return (opener->opening->stored || check_binary_format(file, error)) && open_text(opener, file, error);
}

// A choice that was not used would let a user believe that other data were read.
static bool check_used(const json_t *summary, const char *parameter, const char *given, const char *owner,
                       Error *error) {
    if (!given || json_object_get(summary, parameter))
        return true;
    error_set(error, ERROR_INVALID, "the file is not %s, so it has no %s to pick", owner, parameter);
    return FAIL_AT(error, "/%s", parameter);
}

json_t *dataset_open(Bytes file, const Opening *opening, Error *error) {
    Opener opener = {.opening = opening, .summary = json_pack("{ss}", "format", "table")};
    if ((opener.summary || FAIL_NO_MEMORY(error)) && open_file(&opener, file, error) &&
        check_used(opener.summary, "sheet", opening->options.sheet, "an .xlsx workbook", error) &&
        check_used(opener.summary, "member", opening->options.member, "a zip or tar archive of tables", error))
        return opener.summary;
    json_decref(opener.summary);
    return NULL;
}
