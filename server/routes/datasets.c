#include "server/store/datasets.h"

#include <inttypes.h>
#include <unistd.h>

#include "api/formats/unpack.h"
#include "core/base/numbers.h"
#include "server/routes/body.h"
#include "server/routes/objects.h"

enum {
    UPLOAD_PATIENCE = 10, // times that for a query
    OPENING_BYTES = 512,
    MOST_PACKING = 1100, // deflate's limit, which other methods pass only on a table of nothing but repeats
};

typedef struct {
    Request *request;
    Import import;
    Error import_error;
} Upload;

static bool send_upload(void *context, Process *process, Error *error) {
    (void)error;
    const Request *request = ((Upload *)context)->request;
    return process_send_file(process, BLOB_DATASET, request->spool_fd, request->spooled_bytes) &&
           process_send(process, FRAME_SUMMARIZE,
                        json_pack("{ss* ss* ss* sI}", "encoding", text_parameter(request, "encoding"), "sheet",
                                  text_parameter(request, "sheet"), "member", text_parameter(request, "member"),
                                  "max_bytes", (json_int_t)request->service->config->max_upload_bytes));
}

// False once all is stored, or that has failed.
static bool import_more(void *context) {
    Upload *upload = context;
    return !upload->import_error.code && upload->import.position < upload->import.blob.size &&
           blobs_import_more(store_of(upload->request), &upload->import, &upload->import_error);
}

// What its worker may hold. The size of an archive's contents is not known until they are unpacked.
static int64_t memory_for(const Request *request) {
    char opening[OPENING_BYTES];
    ssize_t count = pread(request->spool_fd, opening, sizeof opening, 0);
    const Config *config = request->service->config;
    int64_t size = request->spooled_bytes;
    if (count <= 0 || !is_packed((Bytes){opening, (size_t)count}))
        return size;
    int64_t unpacked = size > config->max_upload_bytes / MOST_PACKING ? config->max_upload_bytes : MOST_PACKING * size;
    return MAX(size, MIN(size + unpacked, config->query_memory_bytes));
}

// A large file is stored while a worker reads it, since each takes about as long.
static bool summarize_and_import(Upload *upload, Buffer *summary) {
    Request *request = upload->request;
    Errand errand = {
        .user = request->user.id,
        .seconds = UPLOAD_PATIENCE * request->service->config->query_seconds,
        .send = send_upload,
        .context = upload,
        .reply = summary,
        .meanwhile = request->spooled_bytes > BLOB_PART_BYTES ? import_more : NULL,
        .input_bytes = memory_for(request),
    };
    if (!pool_run_errand(request->service->pool, &errand, &request->error))
        return false;
    while (import_more(upload))
        ;
    request->error = upload->import_error;
    return !request->error.code;
}

static bool add_dataset(Request *request, const char *summary, Blob file) {
    NewDataset dataset = {
        .owner = request->user.id, .name = text_parameter(request, "name"), .summary = summary, .file = file};
    Db *db = store_write(store_of(request));
    note_created(request, datasets_add(db, &dataset));
    return store_end(db, users_check_storage(db, dataset.owner, 0, &request->error), &request->error);
}

static bool create_dataset(Request *request) {
    if (request->spooled_bytes == 0)
        return FAIL(&request->error, ERROR_INVALID, "the file is empty, or none was sent");
    Upload upload = {request, {request->spool_fd, {.size = request->spooled_bytes}}};
    Buffer summary = {0};
    bool created = summarize_and_import(&upload, &summary) && add_dataset(request, summary.data, upload.import.blob);
    buffer_free(&summary);
    if (!created && upload.import.blob.id) {
        body_free(request); // the disk may be full
        blobs_discard(store_of(request), upload.import.blob.id);
    }
    return created && handle_show(request);
}

static bool delete_dataset(Request *request) {
    Db *db = store_write(store_of(request));
    int64_t needing = datasets_count_needing(db, request->id);
    Blob file = datasets_file(db, request->id, NULL);
    objects_remove(db, object_of(request));
    bool free_to_go = needing == 0 || FAIL(&request->error, ERROR_CONFLICT,
                                           "%" PRId64 " unfinished job(s) need this dataset; let them end, or cancel "
                                           "them (an admin can, if they are another user's)",
                                           needing);
    if (!store_end(db, free_to_go, &request->error))
        return false;
    blobs_discard(store_of(request), file.id);
    return true;
}

static bool get_file(Request *request) {
    const char *name;
    Db *db = store_read(store_of(request));
    request->reply.blob = datasets_file(db, request->id, &name);
    reply_as_file(&request->reply, request->route->operation.media_type, name && *name ? name : "dataset");
    return store_end(db, request->reply.blob.id || object_missing(object_of(request), &request->error),
                     &request->error);
}

static const Option UPLOAD_PARAMETERS[] = {
    {"name", OPTION_STRING, "A label for people, such as the file's name.", .max = 200},
    {"encoding", OPTION_STRING, "A text file's encoding, such as windows-1250; by default it is detected.", .min = 1,
     .max = 40},
    {"sheet", OPTION_STRING, "A workbook's sheet, by name or from 1; by default the first with a table.", .min = 1,
     .max = 250},
    {"member", OPTION_STRING, "The file to read in a zip or tar archive that holds several.", .min = 1, .max = 250},
    {0},
};

// clang-format off
const Route DATASET_ROUTES[] = {
    {{"POST", "/datasets", "create_dataset", "Stores a file, sent as the body or in a form, and says what it holds.",
      .parameters = UPLOAD_PARAMETERS, .takes_file = true, .status = 201, .reply = &DATASET_SHAPE},
     ACCESS_USER, OBJECT_DATASET, create_dataset},
    {{"GET", "/datasets", "list_datasets", "Lists datasets, newest first.", .parameters = OPTIONS(LIST_PARAMETERS),
      .reply = &DATASET_SHAPE, .is_list = true},
     ACCESS_USER, OBJECT_DATASET, handle_list},
    {{"GET", "/datasets/{id}", "get_dataset", "Shows a dataset.", .reply = &DATASET_SHAPE},
     ACCESS_READER, OBJECT_DATASET, handle_show},
    {{"PATCH", "/datasets/{id}", "edit_dataset", "Renames, tags or shares a dataset.", .body = &EDIT_BODY,
      .reply = &DATASET_SHAPE},
     ACCESS_OWNER, OBJECT_DATASET, handle_edit},
    {{"DELETE", "/datasets/{id}", "delete_dataset", "Deletes a dataset that no unfinished job needs.", .status = 204},
     ACCESS_OWNER, OBJECT_DATASET, delete_dataset},
    {{"GET", "/datasets/{id}/file", "get_dataset_file", "Gives the bytes as they were uploaded.",
      .media_type = "application/octet-stream"},
     ACCESS_READER, OBJECT_DATASET, get_file},
    END_OF_ROUTES,
};
// clang-format on
