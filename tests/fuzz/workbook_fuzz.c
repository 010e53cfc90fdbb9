// An input is the XML of the styles, the shared strings and a sheet, on a line each. They are zipped here.
#include <string.h>

#include "tests/fuzz/dataset.h"
#include "tests/support/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *input = strndup((const char *)data, size), *sheet = input;
    const char *styles = strsep(&sheet, "\n"), *strings = strsep(&sheet, "\n");
    if (sheet) {
        Buffer file = make_workbook(styles, strings, &(ArchiveEntry){"Sheet", {sheet, strlen(sheet)}}, 1);
        check_dataset(buffer_bytes(&file), NULL);
        buffer_free(&file);
    }
    free(input);
    return 0;
}
