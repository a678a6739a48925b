/* What the C library has of POSIX. It prints the same with glibc. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define SHOW(value) printf("%s: %ld\n", #value, (long)(value))

static void files(void) {
    struct stat facts;
    char text[4096] = "";
    SHOW(mkdir("folder", 0700));
    int file = open("folder/file", O_RDWR | O_CREAT, 0600);
    SHOW(pwrite(file, "abcdef", 6, 2));
    SHOW(ftruncate(file, 7));
    SHOW(pread(file, text, 10, 4));
    SHOW(lseek(file, 0, SEEK_CUR));
    SHOW(fstat(file, &facts) || !S_ISREG(facts.st_mode) || facts.st_size != 7 || (facts.st_mode & 0777) != 0600);
    SHOW(fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = 1, .l_len = 2}));
    char *copy = mmap(NULL, 7, PROT_READ, MAP_PRIVATE, file, 0);
    printf("%s %s\n", text, copy + 2);
    SHOW(rmdir("folder") && errno == ENOTEMPTY);
    SHOW(close(file) || remove("folder/file") || remove("folder"));
    SHOW(access("folder", F_OK) && errno == ENOENT);
    SHOW(getcwd(text, sizeof text) && *text == '/' && !getcwd(text, 1));
}

static void memory(void) {
    for (int round = 0; round < 3; round++) {
        char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        SHOW(pages[5000]++ + (long)pages % 4096);
        SHOW(munmap(pages, 4096) + pages[5000] + munmap(pages + 4096, 2 * 4096));
    }
    SHOW(malloc_usable_size(memalign(256, 100)) >= 100);
}

static void clocks(void) {
    struct timeval before, after;
    struct rusage usage;
    gettimeofday(&before, NULL);
    usleep(2000);
    gettimeofday(&after, NULL);
    timersub(&after, &before, &after);
    SHOW(after.tv_sec || after.tv_usec >= 2000);
    SHOW(getrusage(RUSAGE_SELF, &usage) || !usage.ru_maxrss);
}

static int calls;
static void count(void) { calls++; }
static void *nothing(void *argument) { return argument; }

static void threads(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    pthread_once(&once, count);
    pthread_once(&once, count);
    SHOW(calls);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_trylock(&mutex) == EBUSY);
#ifdef __trips__
    if (pthread_create(&thread, NULL, nothing, NULL) != EAGAIN || fork() != -1) abort();
#endif
}

static void wide_integers(void) {
    volatile __int128 a = 0x123456789abcdef, b = -77;
    for (int round = 0; round < 40; round++, a = (unsigned __int128)a * -0x3779b97f4a7c15 + 1, b = b * 7) {
        __int128 results[] = {a / b, a % b, (unsigned __int128)a / -b, (double)(a / 2), (float)b};
        for (int at = 0; at < 5; at++) printf("%lx:%lx ", (long)(results[at] >> 64), (long)results[at]);
        printf("%a\n", (double)(unsigned __int128)a);
    }
}

int main(void) {
    files();
    memory();
    clocks();
    threads();
    wide_integers();
    char *words[] = {"p", "-ab", "one", "-btwo", "-x", "--", "-a"};
    for (int letter; (letter = getopt(7, words, ":ab:")) != -1;) printf("%c %s\n", letter, letter == 'b' ? optarg : "");
    SHOW(optind);
    srand48(5);
    SHOW(lrand48());
}
