// Any upload: its seeds are text tables, dumps, XYZ files and compressed files.
#include "tests/fuzz/dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_dataset((Bytes){(const char *)data, size}, size % 4 == 0 ? "latin1" : NULL);
    return 0;
}
