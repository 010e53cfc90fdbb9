#include "api/formats/dataset.h"

#include "api/formats/guess.h"
#include "api/formats/open.h"

static const Option NAME = {NULL, OPTION_STRING};
static const Option SIZE = {NULL, OPTION_INTEGER};

static const Option COLUMN_DETAILS = {
    NULL, OPTION_OBJECT,
    .members = (const Option[]){
        {"type", OPTION_STRING, "What most of its cells hold.", .required = true,
         .choices = (const char *const[]){"number", "time", "text", "empty", NULL}},
        {"missing", OPTION_INTEGER, "Rows without a value.", .required = true},
        {"min", OPTION_NUMBER, "The smallest number; 0 for dates and times."},
        {"max", OPTION_NUMBER, "The largest number; for dates and times, the seconds from first to last."},
        {"origin", OPTION_STRING,
         "For dates: the earliest, which those seconds count from. Without a zone, as written."},
        {"problem", OPTION_STRING, "The first line that stops a job from using it as numbers or times, and why."},
        {"label_problem", OPTION_STRING, "The same, for using it as objects, classes or scenes."},
        {"unit", OPTION_STRING, "As its title or a row of units gives it; \"s\" for dates and times."},
        {"other_names", OPTION_LIST, "What other header rows call it. These pick it too.", .item = &NAME},
        {0}}};

static const Option PREVIEW_ROW = {NULL, OPTION_LIST, .item = &(const Option){NULL, OPTION_ANY, .nullable = true}};

static const Option ARRAY_DETAILS = {
    NULL, OPTION_OBJECT,
    .members = (const Option[]){{"dtype", OPTION_STRING, "NumPy's name for the type.", .required = true},
                                {"shape", OPTION_LIST, "The size of each axis.", .required = true, .item = &SIZE},
                                {0}}};

static const Option COORDINATES = {
    NULL, OPTION_EITHER,
    .members = (const Option[]){
        {NULL, OPTION_STRING}, {NULL, OPTION_INTEGER}, {NULL, OPTION_LIST, .item = &COLUMN_SELECTOR}, {0}}};

static const Option GUESSED_COLUMNS[] = {
    {"time", OPTION_EITHER, "The time or frame number.", .members = COLUMN_SELECTOR_FORMS},
    {"object", OPTION_EITHER, "The id of the object or track.", .members = COLUMN_SELECTOR_FORMS},
    {"scene", OPTION_EITHER, "The recording, trial or run.", .members = COLUMN_SELECTOR_FORMS},
    {"class", OPTION_EITHER, "The kind of object.", .members = COLUMN_SELECTOR_FORMS},
    {"position", OPTION_LIST, "The coordinates, or a list of them for each object.", .item = &COORDINATES},
    {"velocity", OPTION_LIST, "Velocities that agree with the positions at `time_scale`.", .item = &COLUMN_SELECTOR},
    {"series", OPTION_LIST, "What an equation could be fitted to, the likeliest first.", .item = &COLUMN_SELECTOR},
    {0}};

static const Option GUESS[] = {
    {"kind", OPTION_STRING, "The kind of job.", .required = true,
     .choices = (const char *const[]){"pinn", "aether", NULL}},
    {"columns", OPTION_OBJECT, "The column for each role that has one.", .required = true, .members = GUESSED_COLUMNS},
    {"unsure", OPTION_LIST, "What to ask the user: roles, \"kind\" and \"time_scale\".", .required = true,
     .item = &NAME},
    {"time_scale", OPTION_NUMBER, "The velocities' unit of time, per unit of the time column, unless that is 1."},
    {0}};

const Option DATASET_SUMMARY_MEMBERS[] = {
    {"format", OPTION_STRING, "A NumPy archive, or a table in any other form.", .required = true,
     .choices = (const char *const[]){"table", "npz", NULL}},
    {"rows", OPTION_INTEGER, "A table's data rows."},
    {"first_line", OPTION_INTEGER, "The line where they begin."},
    {"columns", OPTION_LIST, "A table's column names; \"column 3\" where the file gives none.", .item = &NAME},
    {"column_details", OPTION_LIST, "What each of those columns holds.", .item = &COLUMN_DETAILS},
    {"preview", OPTION_LIST, "The first rows as read: numbers, text, and null where missing.", .item = &PREVIEW_ROW},
    {"arrays", OPTION_OBJECT, "An archive's arrays, by name.", .item = &ARRAY_DETAILS},
    {"encoding", OPTION_STRING, "That of a text file, as found or as named at upload.", .nullable = true},
    {"delimiter", OPTION_STRING, "What parts the cells of a text table; a space stands for any run of blanks."},
    {"sheet", OPTION_STRING, "The workbook's sheet that was read."},
    {"sheets", OPTION_LIST, "All of its sheets.", .item = &NAME},
    {"member", OPTION_STRING, "The file in a zip or tar archive that was read."},
    {"members", OPTION_LIST, "All of its files.", .item = &NAME},
    {"frames", OPTION_INTEGER, "The frames of a LAMMPS dump or an XYZ file."},
    {"box", OPTION_LIST, "Its periods along x, y and z; null for an axis that has none.",
     .item = &(const Option){NULL, OPTION_NUMBER, .nullable = true}},
    {"box_problem", OPTION_STRING, "Why a job cannot use its periodic box."},
    {"guess", OPTION_OBJECT, "The likely job and columns. Datasets stored by 0.1.0 have none.", .members = GUESS},
    {0}};

const Option DATASET_SUMMARY = {NULL, OPTION_OBJECT, "What an uploaded file holds.",
                                .members = DATASET_SUMMARY_MEMBERS};

static bool add_guess(Survey *survey, void *context, Error *error) {
    (void)context;
    return guess_roles(survey, error);
}

json_t *dataset_summarize(Bytes file, UploadOptions options, Error *error) {
    json_t *summary = dataset_open(file, &(Opening){.options = options, .use = add_guess}, error);
    if (!summary || dataset_is_table(summary))
        return summary;
    json_t *guess = json_pack("{ss s{} s[]}", "kind", "aether", "columns", "unsure"); // arrays without columns
    if (json_object_set_new(summary, "guess", guess) == 0)
        return summary;
    json_decref(summary);
    error_set(error, ERROR_NO_MEMORY, "out of memory");
    return NULL;
}
