// Reading a file as an upload and then a job would.
#pragma once

#include "api/formats/table.h"

// A new summary that fits its declaration, or NULL with the error. Without `max_bytes` there is no limit.
json_t *summarize_upload(Bytes file, UploadOptions options, Error *error);

bool read_upload(Bytes file, UploadOptions options, const ColumnRequest *requests, size_t count, Table *table,
                 Error *error);

// `picks` is a JSON list of selectors, and `uses` has a letter for each: n, t or l, in capitals if required.
bool read_picks(const JobDataset *dataset, const char *picks, const char *uses, Table *table, Error *error);

// `expected` is the rows as read, parted by "|", or part of an error after a "!". Without a summary, the dataset is
// uploaded first.
void assert_dataset_reads(JobDataset dataset, UploadOptions options, const char *picks, const char *uses,
                          const char *expected);

// `expected` is the JSON of the summary's member at a dotted path, with ' for ", or "null" if there is none.
void assert_summary_has(Bytes file, UploadOptions options, const char *path, const char *expected);
