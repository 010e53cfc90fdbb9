// From an upload, through whatever wraps it, to the survey of its table.
#pragma once

#include "api/formats/dataset.h"
#include "api/formats/table/survey.h"

typedef struct {
    UploadOptions options;
    const json_t *stored;       // the summary made at upload, whose choices are followed; NULL at upload
    const char *iconv_encoding; // of a dataset stored by 0.1.0
    bool (*use)(Survey *survey, void *context, Error *error); // called once, while the table can be read
    void *context;
} Opening;

// A new summary. `use` is not called for an .npz that has no columns.
json_t *dataset_open(Bytes file, const Opening *opening, Error *error);
