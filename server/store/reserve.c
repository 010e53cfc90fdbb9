#include "server/store/reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_FILE "reserve"

enum { RESERVE_BYTES = 4 << 20, MARGIN_BYTES = 1 << 20 };

bool reserve_open(Reserve *reserve, const char *folder) {
    reserve->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    reserve->held = faccessat(reserve->folder_fd, RESERVE_FILE, F_OK, 0) == 0;
    return reserve->folder_fd >= 0;
}

void reserve_close(Reserve *reserve) {
    if (reserve->folder_fd >= 0)
        close(reserve->folder_fd);
}

bool reserve_leaves_room(const Reserve *reserve, int64_t bytes) {
    struct statvfs disk;
    if (fstatvfs(reserve->folder_fd, &disk) != 0 || disk.f_blocks == 0)
        return true; // this file system does not say
    return (double)disk.f_bavail * (double)disk.f_frsize >= (double)bytes + MARGIN_BYTES;
}

static void take(Reserve *reserve) {
    int fd = openat(reserve->folder_fd, RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0) {
        posix_fallocate(fd, 0, RESERVE_BYTES);
        close(fd);
    }
    reserve->held = true;
}

bool reserve_tend(Reserve *reserve) {
    if (reserve->held && !reserve_leaves_room(reserve, 0)) {
        unlinkat(reserve->folder_fd, RESERVE_FILE, 0);
        reserve->held = false;
    } else if (!reserve->held && reserve_leaves_room(reserve, RESERVE_BYTES + MARGIN_BYTES)) {
        take(reserve);
    }
    return reserve->held;
}
