#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "server/store/db.h"

// VACUUM INTO reads one snapshot, where a stepped backup would start over at every write.
static bool copy(const char *source, const char *destination, Error *error) {
    Db db = {0};
    db_open(&db, source, SQLITE_OPEN_READONLY);
    db_run(&db, "VACUUM INTO ?", DB_VALUES(DB_TEXT(destination)));
    bool copied = db_settle(&db, error);
    db_close(&db);
    return copied;
}

bool store_backup(const char *folder, const char *destination, Error *error) {
    char source[PATH_MAX], partial[PATH_MAX];
    snprintf(source, sizeof source, "%s/" STORE_FILE, folder);
    snprintf(partial, sizeof partial, "%s.partial-%d", destination, (int)getpid());
    if (access(destination, F_OK) == 0)
        return FAIL(error, ERROR_CONFLICT, "%s exists already; name a new file", destination);
    int fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL(error, ERROR_INTERNAL, "cannot create %s: %s", destination, strerror(errno));
    bool saved = copy(source, partial, error) &&
                 ((fsync(fd) == 0 && rename(partial, destination) == 0) ||
                  FAIL(error, ERROR_DISK_FULL, "cannot write %s: %s", destination, strerror(errno)));
    close(fd);
    if (!saved)
        unlink(partial);
    return saved;
}
