/* Files, through the services of the host. */
long __host_read(int, void *, size_t), __host_write(int, const void *, size_t), __host_seek(int, long, int);
long __host_create(const char *, int, mode_t), __host_close(int), __host_truncate(int, long), __host_sync(int);
long __host_remove(const char *), __host_rename(const char *, const char *), __host_access(const char *, int);
long __host_path_facts(const char *, struct stat *, int follows_links), __host_file_facts(int, struct stat *);
long __host_lock(int, int, struct flock *), __host_set_mode(int, mode_t);
long __host_make_folder(const char *, mode_t), __host_remove_folder(const char *);
long __host_working_folder(char *, size_t), __host_read_link(const char *, char *, size_t);

static long checked(long result) { return result < 0 ? fail(-result) : result; }

ssize_t read(int file, void *to, size_t size) { return checked(__host_read(file, to, size)); }
ssize_t write(int file, const void *from, size_t size) { return checked(__host_write(file, from, size)); }
off_t lseek(int file, off_t offset, int whence) { return checked(__host_seek(file, offset, whence)); }
int close(int file) { return checked(__host_close(file)); }
int ftruncate(int file, off_t size) { return checked(__host_truncate(file, size)); }
int fsync(int file) { return checked(__host_sync(file)); }
int fdatasync(int file) { return fsync(file); }
int fstat(int file, struct stat *facts) { return checked(__host_file_facts(file, facts)); }
int fchmod(int file, mode_t mode) { return checked(__host_set_mode(file, mode)); }

int stat(const char *path, struct stat *facts) { return checked(__host_path_facts(path, facts, true)); }
int lstat(const char *path, struct stat *facts) { return checked(__host_path_facts(path, facts, false)); }
int access(const char *path, int rights) { return checked(__host_access(path, rights)); }
int unlink(const char *path) { return checked(__host_remove(path)); }
int rename(const char *from, const char *to) { return checked(__host_rename(from, to)); }
int mkdir(const char *path, mode_t mode) { return checked(__host_make_folder(path, mode)); }
int rmdir(const char *path) { return checked(__host_remove_folder(path)); }
int remove(const char *path) { return unlink(path) && (errno != EISDIR || rmdir(path)) ? -1 : 0; }
int creat(const char *path, mode_t mode) { return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return checked(__host_create(path, flags, mode));
}

int chmod(const char *path, mode_t mode) {
    int file = open(path, O_RDONLY);
    if (file < 0) return -1;
    int status = fchmod(file, mode);
    close(file);
    return status;
}

/* Gives the place that the file had, or -1. */
static off_t move_to(int file, off_t place) {
    off_t old = lseek(file, 0, SEEK_CUR);
    return old < 0 || lseek(file, place, SEEK_SET) < 0 ? -1 : old;
}

ssize_t pread(int file, void *to, size_t size, off_t place) {
    off_t old = move_to(file, place);
    if (old < 0) return -1;
    ssize_t count = read(file, to, size);
    lseek(file, old, SEEK_SET);
    return count;
}

ssize_t pwrite(int file, const void *from, size_t size, off_t place) {
    off_t old = move_to(file, place);
    if (old < 0) return -1;
    ssize_t count = write(file, from, size);
    lseek(file, old, SEEK_SET);
    return count;
}

int fcntl(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    struct flock *lock = command >= F_GETLK && command <= F_SETLKW ? va_arg(rest, struct flock *) : NULL;
    va_end(rest);
    if (lock) return checked(__host_lock(file, command, lock));
    /* No file outlives the program, since it cannot start another. */
    if (command == F_GETFD) return FD_CLOEXEC;
    return command == F_SETFD ? 0 : fail(EINVAL);
}

ssize_t readlink(const char *path, char *to, size_t room) {
    long length = checked(__host_read_link(path, to, room));
    return length > (long)room ? (long)room : length;
}

char *getcwd(char *to, size_t room) {
    long length = checked(__host_working_folder(NULL, 0));
    if (length < 0) return NULL;
    if (!to && !room) room = length + 1;
    if ((size_t)length >= room) return errno = ERANGE, NULL;
    if (!to && !(to = malloc(room))) return NULL;
    __host_working_folder(to, length);
    to[length] = 0;
    return to;
}

int isatty(int file) { return errno = ENOTTY, 0; }
int ioctl(int file, unsigned long request, ...) { return fail(ENOTTY); }
int fchown(int file, uid_t user, gid_t group) { return fail(ENOSYS); }
int utimes(const char *path, const struct timeval *times) { return fail(ENOSYS); }
