#include "server/data_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "server/base/log.h"

static bool is_empty(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    int entries = 0;
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries <= 2;
}

static bool make_folder(const char *path, Error *error) {
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return FAIL(error, ERROR_INTERNAL, "cannot make the data folder %s: %s", path, strerror(errno));
    // A folder with other things in it keeps its mode. Our own files are private either way.
    if (is_empty(path))
        chmod(path, 0700);
    struct statfs disk;
    if (statfs(path, &disk) == 0 && disk.f_type == NFS_SUPER_MAGIC)
        log_line("warning: %s is on NFS, where SQLite can lose data; put --data on a local disk", path);
    return true;
}

// A separate file, since closing any descriptor of the database would drop SQLite's own locks.
static bool lock(DataFolder *folder, const char *path, Error *error) {
    char lock_path[PATH_MAX];
    snprintf(lock_path, sizeof lock_path, "%s/lock", path);
    folder->lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (folder->lock_fd < 0)
        return FAIL(error, ERROR_INTERNAL, "cannot write in the data folder %s: %s", path, strerror(errno));
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(folder->lock_fd, F_SETLK, &whole) == 0)
        return true;
    fcntl(folder->lock_fd, F_GETLK, &whole);
    return FAIL(error, ERROR_CONFLICT,
                "the data folder %s is in use: another fieldworkd (process %d) is already running and has locked it; "
                "stop that one, or choose another --data",
                path, (int)whole.l_pid);
}

bool data_folder_open(DataFolder *folder, const Config *config, Error *error) {
    *folder = (DataFolder){.lock_fd = -1};
    if (make_folder(config->data, error) && lock(folder, config->data, error))
        folder->store = store_open(config->data, config->default_quotas, error);
    return folder->store;
}

void data_folder_close(DataFolder *folder) {
    store_close(folder->store);
    if (folder->lock_fd >= 0)
        close(folder->lock_fd);
}

bool data_folder_issue_token(Db *db, const Config *config, const User *user, char token[TOKEN_SIZE], Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.token", config->data, user->name);
    if (!tokens_add(db, user->id, strrchr(path, '/') + 1, token))
        return false;
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool saved = (fd >= 0 && dprintf(fd, "%s\n", token) > 0 && fsync(fd) == 0) ||
                 FAIL(error, ERROR_INTERNAL, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    if (saved)
        log_line("a token for %s is in %s", user->name, path);
    return saved;
}
