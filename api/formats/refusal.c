#include "api/formats/refusal.h"

#include <string.h>

#include "core/base/numbers.h"

static bool refuse(const char *advice, Error *error) {
    return FAIL(error, ERROR_INVALID, "this file is %s", advice);
}

bool check_binary_format(Bytes file, Error *error) {
    static const char MATLAB[] = "a MATLAB file; export the data as CSV, with writematrix or writetable";
    static const struct {
        const char *magic, *advice;
    } KNOWN[] = {
        {"\xD0\xCF\x11\xE0", "an Excel workbook in the old format (.xls), or with a password; save it as .xlsx or CSV"},
        {"MATLAB 5.0", MATLAB},
        {"MATLAB 7.3", MATLAB},
        {"\x89HDF", "an HDF5 file; read its arrays with h5py and save them with numpy.savez, or as CSV"},
        {"CDF\1", "a NetCDF file; save its variables with numpy.savez, or as CSV"},
        {"CDF\2", "a NetCDF file; save its variables with numpy.savez, or as CSV"},
        {"PAR1\x15", "a Parquet file; save it as CSV, as with pandas.read_parquet(path).to_csv(…, index=False)"},
        {"ARROW1", "a Feather file; save it as CSV, as with pandas.read_feather(path).to_csv(…, index=False)"},
        {"TDSm", "a LabVIEW TDMS file; export the channels as CSV"},
        {"\x80\4\x95", "a Python pickle, which is never loaded; save the data with numpy.savez, or as CSV"},
        {"\x80\5\x95", "a Python pickle, which is never loaded; save the data with numpy.savez, or as CSV"},
        {"7z\xBC\xAF", "a 7-Zip archive; upload the table itself, or in a .zip"},
        {"Rar!\x1A", "a RAR archive; upload the table itself, or in a .zip"},
        {"\x89PNG", "a picture; upload the data as CSV"},
        {"\xFF\xD8\xFF", "a picture; upload the data as CSV"},
        {"%PDF-", "a PDF document; upload the data as CSV"}};
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        if (file.size >= strlen(KNOWN[i].magic) && memcmp(file.data, KNOWN[i].magic, strlen(KNOWN[i].magic)) == 0)
            return refuse(KNOWN[i].advice, error);
    return true;
}

bool check_archive_format(const Members *members, Error *error) {
    static const struct {
        const char *member, *advice;
    } KNOWN[] = {{"content.xml", "an OpenDocument file (.ods); save the sheet as .xlsx or CSV"},
                 {"xl/workbook.bin", "a binary Excel workbook (.xlsb); save it as .xlsx or CSV"},
                 {"Index/Document.iwa", "a Numbers document; export it as .xlsx or CSV"},
                 {"word/document.xml", "a Word document; upload the data as CSV"}};
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        if (member_named(members, KNOWN[i].member))
            return refuse(KNOWN[i].advice, error);
    return true;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end && (unsigned char)*at <= ' ')
        at++;
    return at;
}

// It must end as JSON too: an instrument may write "[Header]" or a line of JSON settings above a plain table.
static bool is_json(const char *start, const char *end) {
    const char *second = skip_blanks(start + 1, end);
    return second < end && (end[-1] == '}' || end[-1] == ']') && *second &&
           (*start == '{' ? *second == '"' : *start == '[' && strchr("[{\"-0123456789", *second));
}

bool check_text_format(Bytes text, Error *error) {
    const char *end = text.data + text.size, *start = skip_blanks(text.data, end);
    while (end > start && (unsigned char)end[-1] <= ' ')
        end--;
    if (start < end && is_json(start, end))
        return refuse("JSON; save the table as CSV, as with pandas.read_json(path).to_csv(…, index=False), or put "
                      "a few measurements in the job's own data",
                      error);
    if (start < end && *start == '<' && end[-1] == '>' && memmem(start, (size_t)(end - start), "</", 2))
        return refuse("XML or a web page; export the table as CSV", error);
    return true;
}
