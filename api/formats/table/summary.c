// What a survey adds to the summary.
#include <math.h>

#include "api/formats/table/survey.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { PREVIEW_ROWS = 10, PREVIEW_CELL_BYTES = 80 };

static json_t *preview_cell(Survey *survey, size_t column) {
    Cell cell = survey_cell(survey, column);
    Bytes text = survey_cell_text(survey, column);
    const ColumnProfile *profile = &survey->columns[column];
    bool among_text = profile_type(profile) == HOLDS_TEXT;
    if (cell.form == FORM_EMPTY || (cell.form == FORM_NO_VALUE && !among_text))
        return json_null();
    if (form_is_number(cell.form) && isfinite(cell.number) && !among_text && cell.form != profile->unsettled)
        return json_real(cell.number);
    char shown[PREVIEW_CELL_BYTES];
    text_format(shown, sizeof shown, "%.*s", (int)MIN(text.size, sizeof shown), text.data);
    return json_string(shown);
}

static bool add_preview(Survey *survey, json_t *preview) {
    survey_rewind(survey);
    for (size_t i = 0; i < MIN(survey->row_count, PREVIEW_ROWS); i++) {
        json_t *cells = json_array();
        if (json_array_append_new(preview, cells) != 0 || !survey_next_row(survey))
            return false;
        for (size_t column = 0; column < survey->layout.width; column++)
            if (json_array_append_new(cells, preview_cell(survey, column)) != 0)
                return false;
    }
    return true;
}

static bool add_column(Survey *survey, size_t column) {
    json_t *names = json_array_get(survey->layout.names, column), *name = json_incref(json_array_get(names, 0));
    json_array_remove(names, 0);
    name = name ? name : json_sprintf("column %zu", column + 1);
    if (json_array_append_new(json_object_get(survey->summary, "columns"), name) != 0)
        return false;
    json_t *details = profile_details(&survey->columns[column], json_string_value(name), survey->row_count);
    return json_array_append_new(json_object_get(survey->summary, "column_details"), details) == 0 &&
           (json_array_size(names) == 0 || json_object_set(details, "other_names", names) == 0);
}

bool survey_summarize(Survey *survey, Error *error) {
    json_t *members = json_pack("{s:I,s:I,s:[],s:[],s:[]}", "rows", (json_int_t)survey->row_count, "first_line",
                                (json_int_t)survey->layout.first_line, "columns", "column_details", "preview");
    bool built = json_object_update_new(survey->summary, members) == 0;
    for (size_t column = 0; built && column < survey->layout.width; column++)
        built = add_column(survey, column);
    return (built && add_preview(survey, json_object_get(survey->summary, "preview"))) || FAIL_NO_MEMORY(error);
}
