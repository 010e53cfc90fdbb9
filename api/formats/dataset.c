#include "api/formats/dataset.h"

#include <string.h>

#include "api/formats/npz.h"
#include "api/formats/table/survey.h"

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
        {"problem", OPTION_STRING, "The first line that stops a job from using it as numbers or times, and why."},
        {"label_problem", OPTION_STRING, "The same, for using it as objects, classes or scenes."},
        {"other_names", OPTION_LIST, "What other header rows call it. These pick it too.", .item = &NAME},
        {0}}};

static const Option PREVIEW_ROW = {NULL, OPTION_LIST, .item = &(const Option){NULL, OPTION_ANY, .nullable = true}};

static const Option ARRAY_DETAILS = {
    NULL, OPTION_OBJECT,
    .members = (const Option[]){{"dtype", OPTION_STRING, "NumPy's name for the type.", .required = true},
                                {"shape", OPTION_LIST, "The size of each axis.", .required = true, .item = &SIZE},
                                {0}}};

const Option DATASET_SUMMARY_MEMBERS[] = {
    {"format", OPTION_STRING, "A text table, or a NumPy archive.", .required = true,
     .choices = (const char *const[]){"table", "npz", NULL}},
    {"rows", OPTION_INTEGER, "A table's data rows."},
    {"first_line", OPTION_INTEGER, "The line where they begin."},
    {"columns", OPTION_LIST, "A table's column names; \"column 3\" where the file gives none.", .item = &NAME},
    {"column_details", OPTION_LIST, "What each of those columns holds.", .item = &COLUMN_DETAILS},
    {"preview", OPTION_LIST, "The first rows as read: numbers, text, and null where missing.", .item = &PREVIEW_ROW},
    {"arrays", OPTION_OBJECT, "An archive's arrays, by name.", .item = &ARRAY_DETAILS},
    {0}};

const Option DATASET_SUMMARY = {NULL, OPTION_OBJECT, "What an uploaded file holds.",
                                .members = DATASET_SUMMARY_MEMBERS};

bool dataset_is_archive(Bytes file) {
    // A zip file opens with its first entry or, when it has none, with the end of its directory.
    return file.size >= 4 && (memcmp(file.data, "PK\3\4", 4) == 0 || memcmp(file.data, "PK\5\6", 4) == 0);
}

json_t *dataset_summarize(Bytes file, const char *encoding, size_t max_bytes, Error *error) {
    if (dataset_is_archive(file)) {
        json_t *arrays = npz_summarize(file, max_bytes, error);
        json_t *summary = arrays ? json_pack("{s:s,s:o}", "format", "npz", "arrays", arrays) : NULL;
        if (arrays && !summary)
            error_set(error, ERROR_NO_MEMORY, "out of memory");
        return summary;
    }
    Survey survey;
    json_t *summary = survey_table(&survey, file, encoding, max_bytes, error) ? json_incref(survey.summary) : NULL;
    survey_free(&survey);
    return summary;
}
