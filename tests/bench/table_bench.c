// Reading text tables, at two sizes and in the forms that cost most.
#include <stdio.h>

#include "api/formats/table.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/random.h"
#include "tests/support/report.h"

enum { SMALL_BYTES = 4000000, REPEATS = 3, PICKED_COLUMNS = 3, MUST_MB_PER_SECOND = 50, AIM_MB_PER_SECOND = 200 };

typedef struct {
    const char *name, *row_format; // of three whole numbers and two measurements
} Form;

static const Form FORMS[] = {{"6 decimals", "%d.%02d%03d,%.6f,%.6f\n"},
                             {"17 digits", "%d.%02d%03d %.16e %.16e\n"},
                             {"short tracks", "%d\t%d\t%d\t%.2f\t%.2f\r\n"},
                             {"dates", "2024-03-01 %02d:30:%02d.%03d,%.6f,%.6f\n"},
                             {"all quoted", "\"%d.%02d%03d\",\"%.6f\",\"%.6f\"\n"}};

static void time_reading(const Form *form, Bytes file, const ColumnRequest *requests) {
    double upload = INFINITY, job = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        Error error = {0};
        Table table;
        double started = clock_seconds();
        json_t *summary = dataset_summarize(file, (UploadOptions){.max_bytes = SIZE_MAX}, &error);
        double summarized = clock_seconds();
        bool read = summary && table_read(&(JobDataset){.summary = summary, .file = file}, requests, PICKED_COLUMNS,
                                          &table, &error);
        json_decref(summary);
        if (!read) {
            report_at_least(error.message, 0, "MB/s", MUST_MB_PER_SECOND, AIM_MB_PER_SECOND);
            return;
        }
        job = fmin(job, clock_seconds() - summarized);
        upload = fmin(upload, summarized - started);
        table_free(&table);
    }
    char name[100];
    double megabytes = (double)file.size / 1e6;
    snprintf(name, sizeof name, "table upload, %s, %.0f MB", form->name, megabytes);
    report_at_least(name, megabytes / upload, "MB/s", MUST_MB_PER_SECOND, AIM_MB_PER_SECOND);
    snprintf(name, sizeof name, "three columns for a job, %s, %.0f MB", form->name, megabytes);
    report_figure(name, megabytes / job, "MB/s");
}

int main(void) {
    ColumnRequest requests[PICKED_COLUMNS];
    json_t *positions = json_pack("[i,i,i]", 1, 2, 3);
    for (size_t i = 0; i < PICKED_COLUMNS; i++)
        requests[i] = (ColumnRequest){json_array_get(positions, i), COLUMN_TIMES};
    for (const Form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++) {
        Random random = random_seeded(1, 0);
        Buffer small = {0}, large = {0};
        for (int row = 0; small.size < SMALL_BYTES; row++)
            buffer_printf(&small, form->row_format, row / 60000, row / 1000 % 60, row % 1000, random_normal(&random),
                          random_uniform(&random, -100, 100));
        for (int copy = 0; copy < 10; copy++)
            buffer_append(&large, small.data, small.size);
        time_reading(form, buffer_bytes(&small), requests);
        time_reading(form, buffer_bytes(&large), requests);
        buffer_free(&small);
        buffer_free(&large);
    }
    json_decref(positions);
    return report_status();
}
