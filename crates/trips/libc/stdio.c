/* Streams. The buffer holds either input from `next` to `filled`, or `pending` bytes of output. */
struct __file {
    int number, buffering;
    bool at_end, failed, is_static;
    size_t next, filled, pending;
    FILE *following;
    /* Input starts after the first byte, which leaves room for `ungetc`. */
    unsigned char buffer[BUFSIZ];
};

static FILE standard_streams[3];
FILE *stdin = &standard_streams[0], *stdout = &standard_streams[1], *stderr = &standard_streams[2];
static FILE *opened_streams;

/* The standard streams start as zeros, to keep their buffers out of the executable. */
static FILE *ready(FILE *file) {
    uintptr_t index = ((uintptr_t)file - (uintptr_t)standard_streams) / sizeof(FILE);
    if (index < 3 && !file->is_static) {
        file->is_static = true;
        file->number = index;
        file->buffering = index == 2 ? _IONBF : _IOLBF;
    }
    return file;
}

int fileno(FILE *file) { return ready(file)->number; }
int feof(FILE *file) { return file->at_end; }
int ferror(FILE *file) { return file->failed; }
void clearerr(FILE *file) { file->at_end = file->failed = false; }

static bool write_all(FILE *file, const unsigned char *from, size_t size) {
    for (ssize_t written; size; from += written, size -= written)
        if ((written = write(file->number, from, size)) <= 0) return file->failed = true, false;
    return true;
}

int fflush(FILE *file) {
    if (!file) {
        int status = fflush(stdout) | fflush(stderr);
        for (file = opened_streams; file; file = file->following) status |= fflush(file);
        return status;
    }
    size_t pending = file->pending;
    file->pending = 0;
    return write_all(file, file->buffer, pending) ? 0 : EOF;
}

static void flush_all(void) { fflush(NULL); }

static int open_in_mode(const char *path, const char *mode) {
    int flags = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;
    if (!flags && *mode != 'r') return errno = EINVAL, -1;
    return open(path, flags | (strchr(mode, '+') ? O_RDWR : flags ? O_WRONLY : O_RDONLY) | (strchr(mode, 'x') ? O_EXCL : 0), 0666);
}

FILE *fdopen(int number, const char *mode) {
    FILE *file = number < 0 ? NULL : calloc(1, sizeof(FILE));
    if (!file) return NULL;
    file->number = number;
    file->following = opened_streams;
    return opened_streams = file;
}

FILE *fopen(const char *path, const char *mode) { return fdopen(open_in_mode(path, mode), mode); }

FILE *freopen(const char *path, const char *mode, FILE *file) {
    if (!path) return file;
    fflush(ready(file));
    close(file->number);
    clearerr(file);
    file->next = file->filled = 0;
    return (file->number = open_in_mode(path, mode)) < 0 ? NULL : file;
}

int fclose(FILE *file) {
    int status = fflush(ready(file));
    status |= close(file->number);
    if (file->is_static) return status;
    FILE **link = &opened_streams;
    while (*link != file) link = &(*link)->following;
    *link = file->following;
    free(file);
    return status;
}

char *tmpnam(char *name) {
    static char own[L_tmpnam];
    static unsigned count;
    name = name ? name : own;
    for (int taken = 0; taken >= 0; close(taken)) {
        snprintf(name, L_tmpnam, "/tmp/trips-%lx-%x", __host_time(), count++);
        taken = open(name, O_RDONLY);
    }
    return name;
}

FILE *tmpfile(void) {
    char name[L_tmpnam];
    FILE *file;
    while (!(file = fopen(tmpnam(name), "w+x")) && errno == EEXIST) {}
    if (file) remove(name);
    return file;
}

int setvbuf(FILE *file, char *buffer, int mode, size_t size) { return ready(file)->buffering = mode, 0; }
void setbuf(FILE *file, char *buffer) { setvbuf(file, buffer, buffer ? _IOFBF : _IONBF, BUFSIZ); }

int fseek(FILE *file, long offset, int whence) {
    if (fflush(ready(file)) || lseek(file->number, offset - (whence == SEEK_CUR ? file->filled - file->next : 0), whence) < 0) return -1;
    file->next = file->filled = 0;
    file->at_end = false;
    return 0;
}

long ftell(FILE *file) {
    long offset = fflush(ready(file)) ? -1 : lseek(file->number, 0, SEEK_CUR);
    return offset < 0 ? -1 : offset - (long)(file->filled - file->next);
}

void rewind(FILE *file) { fseek(file, 0, SEEK_SET), clearerr(file); }
int fgetpos(FILE *file, fpos_t *place) { return (*place = ftell(file)) < 0 ? -1 : 0; }
int fsetpos(FILE *file, const fpos_t *place) { return fseek(file, *place, SEEK_SET); }

static bool refill(FILE *file) {
    fflush(ready(file) == stdin ? stdout : file);
    ssize_t count = read(file->number, file->buffer + 1, BUFSIZ - 1);
    if (count <= 0) return *(count ? &file->failed : &file->at_end) = true, false;
    file->next = 1;
    file->filled = 1 + count;
    return true;
}

int fgetc(FILE *file) { return file->next < file->filled || refill(file) ? file->buffer[file->next++] : EOF; }
int getc(FILE *file) { return fgetc(file); }
int getchar(void) { return fgetc(stdin); }

int ungetc(int byte, FILE *file) {
    if (byte == EOF || file->pending || (!file->next && file->filled)) return EOF;
    if (!file->next) file->next = file->filled = 1;
    file->at_end = false;
    return file->buffer[--file->next] = byte;
}

size_t fread(void *to, size_t size, size_t count, FILE *file) {
    size_t wanted = size * count, done = 0;
    while (done < wanted && (file->next < file->filled || refill(file))) {
        size_t part = file->filled - file->next < wanted - done ? file->filled - file->next : wanted - done;
        memcpy((char *)to + done, file->buffer + file->next, part);
        file->next += part;
        done += part;
    }
    return size ? done / size : 0;
}

char *fgets(char *line, int size, FILE *file) {
    int length = 0, byte = 0;
    while (length < size - 1 && byte != '\n' && (byte = fgetc(file)) != EOF) line[length++] = byte;
    if (size < 1 || (byte == EOF && !length)) return NULL;
    line[length] = 0;
    return line;
}

ssize_t getdelim(char **line, size_t *room, int last, FILE *file) {
    size_t length = 0;
    for (int byte = EOF; byte != (unsigned char)last && (byte = fgetc(file)) != EOF; (*line)[length] = 0) {
        if (!*line || length + 2 > *room) {
            char *larger = realloc(*line, 2 * length + 64);
            if (!larger) return -1;
            *line = larger, *room = 2 * length + 64;
        }
        (*line)[length++] = byte;
    }
    return length ? (ssize_t)length : -1;
}

ssize_t getline(char **line, size_t *room, FILE *file) { return getdelim(line, room, '\n', file); }

size_t fwrite(const void *from, size_t size, size_t count, FILE *file) {
    size_t bytes = size * count;
    flush_streams = flush_all;
    if (ready(file)->filled) fseek(file, 0, SEEK_CUR);
    if (!bytes || (file->pending + bytes > BUFSIZ && fflush(file))) return 0;
    if (bytes > BUFSIZ) return write_all(file, from, bytes) ? count : 0;
    memcpy(file->buffer + file->pending, from, bytes);
    file->pending += bytes;
    bool is_due = file->buffering == _IONBF || (file->buffering == _IOLBF && memchr(from, '\n', bytes));
    return is_due && fflush(file) ? 0 : count;
}

int fputc(int byte, FILE *file) { return fwrite(&(unsigned char){byte}, 1, 1, file) ? (unsigned char)byte : EOF; }
int putc(int byte, FILE *file) { return fputc(byte, file); }
int putchar(int byte) { return fputc(byte, stdout); }
int fputs(const char *text, FILE *file) { return !*text || fwrite(text, strlen(text), 1, file) ? 0 : EOF; }
int puts(const char *text) { return fputs(text, stdout) ? EOF : putchar('\n'); }

void perror(const char *prefix) {
    bool has_prefix = prefix && *prefix;
    fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "", strerror(errno));
}

