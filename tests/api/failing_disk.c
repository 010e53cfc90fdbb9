#include "tests/api/failing_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static FailingDisk *disk;

__attribute__((constructor)) static void map_disk(void) {
    const char *path = getenv(FAILING_DISK_VARIABLE);
    int fd = path ? open(path, O_RDWR) : -1;
    disk = mmap(NULL, sizeof *disk, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (disk == MAP_FAILED)
        abort();
    close(fd);
}

static bool fails(int fd) {
    struct stat file;
    if (!disk || fd == STDERR_FILENO || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    long number = ++disk->count;
    if (number < disk->first || number > disk->last)
        return false;
    errno = disk->cause;
    return true;
}

ssize_t write(int fd, const void *bytes, size_t size) {
    return fails(fd) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    return fails(fd) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int ftruncate64(int fd, off64_t size) {
    return fails(fd) ? -1 : (int)syscall(SYS_ftruncate, fd, size);
}

// No test cuts the power, so a sync that succeeds need not wait for the disk.
int fsync(int fd) {
    return fails(fd) ? -1 : 0;
}

int fdatasync(int fd) {
    return fsync(fd);
}
