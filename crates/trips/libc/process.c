/* What a program can ask about itself. It is one process with one thread, on one processor. */
enum { NOBODY = 65534, STACK_BYTES = 16 << 20, MEMORY_BYTES = 1 << 30 };

pid_t getpid(void) { return 1; }
uid_t getuid(void) { return NOBODY; }
uid_t geteuid(void) { return NOBODY; }
pid_t fork(void) { return fail(ENOSYS); }
int pipe(int ends[2]) { return fail(ENOSYS); }
int getpagesize(void) { return PAGE; }

long sysconf(int name) {
    switch (name) {
    case _SC_CLK_TCK: return TICKS_A_SECOND;
    case _SC_PAGESIZE: return PAGE;
    case _SC_NPROCESSORS_CONF: case _SC_NPROCESSORS_ONLN: return 1;
    default: return fail(EINVAL);
    }
}

int getrlimit(int resource, struct rlimit *limit) {
    limit->rlim_cur = limit->rlim_max = resource == RLIMIT_STACK ? STACK_BYTES : resource == RLIMIT_AS ? MEMORY_BYTES : RLIM_INFINITY;
    return 0;
}

int setrlimit(int resource, const struct rlimit *limit) { return fail(EPERM); }
int getpriority(int which, unsigned who) { return 0; }
int setpriority(int which, unsigned who, int priority) { return priority ? fail(EPERM) : 0; }

int sched_yield(void) { return 0; }
int sched_getcpu(void) { return 0; }
int sched_get_priority_min(int policy) { return 0; }
int sched_get_priority_max(int policy) { return 0; }
int sched_getscheduler(pid_t process) { return SCHED_OTHER; }
int sched_setscheduler(pid_t process, int policy, const struct sched_param *details) { return policy == SCHED_OTHER ? 0 : fail(EPERM); }
int sched_getaffinity(pid_t process, size_t size, cpu_set_t *set) { return *set = (cpu_set_t){1}, 0; }
int sched_setaffinity(pid_t process, size_t size, const cpu_set_t *set) { return CPU_ISSET(0, set) ? 0 : fail(EINVAL); }

static char *loading_error;

void *dlopen(const char *path, int flags) { return loading_error = "TRIPS has no shared libraries", NULL; }
void *dlsym(void *library, const char *name) { return dlopen(name, 0); }
int dlclose(void *library) { return dlopen(NULL, 0), -1; }

char *dlerror(void) {
    char *error = loading_error;
    loading_error = NULL;
    return error;
}

int fegetround(void) { return FE_TONEAREST; }
int fesetround(int mode) { return mode != FE_TONEAREST; }
int feclearexcept(int flags) { return flags != 0; }
int fetestexcept(int flags) { return 0; }

char *optarg;
int optind = 1, opterr = 1, optopt;

/* As in POSIX, the options end at the first word that is none. */
int getopt(int count, char *const *words, const char *letters) {
    static char *rest = "";
    if (!*rest) {
        if (optind >= count || words[optind][0] != '-' || !words[optind][1]) return -1;
        if (!strcmp(words[optind], "--")) return optind++, -1;
        rest = words[optind] + 1;
    }
    optopt = *rest++;
    const char *known = optopt == ':' ? NULL : strchr(letters, optopt);
    bool takes_value = known && known[1] == ':';
    if (!*rest || takes_value) optind++;
    if (takes_value) {
        optarg = *rest ? rest : optind < count ? words[optind++] : NULL;
        rest = "";
    }
    if (known && (!takes_value || optarg)) return optopt;
    if (*letters == ':') return known ? ':' : '?';
    if (opterr) fprintf(stderr, "%s: %s -- '%c'\n", words[0], known ? "option requires an argument" : "invalid option", optopt);
    return '?';
}
