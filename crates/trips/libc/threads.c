/* <pthread.h>, for one thread. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) { return EAGAIN; }
pthread_t pthread_self(void) { return 1; }
int pthread_equal(pthread_t a, pthread_t b) { return a == b; }
int pthread_join(pthread_t thread, void **result) { return thread == pthread_self() ? EDEADLK : ESRCH; }
int pthread_detach(pthread_t thread) { return thread == pthread_self() ? 0 : ESRCH; }
void pthread_exit(void *result) { exit(0); }

int pthread_once(pthread_once_t *is_done, void (*action)(void)) {
    if (*is_done) return 0;
    *is_done = true;
    action();
    return 0;
}

int pthread_attr_init(pthread_attr_t *attributes) { return *attributes = (pthread_attr_t){0}, 0; }
int pthread_attr_destroy(pthread_attr_t *attributes) { return 0; }
int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size) { return attributes->__stack_size = size, 0; }
int pthread_attr_setdetachstate(pthread_attr_t *attributes, int state) { return attributes->__detach_state = state, 0; }

int pthread_mutexattr_init(pthread_mutexattr_t *attributes) { return attributes->__kind = PTHREAD_MUTEX_DEFAULT, 0; }
int pthread_mutexattr_destroy(pthread_mutexattr_t *attributes) { return 0; }
int pthread_mutexattr_settype(pthread_mutexattr_t *attributes, int kind) { return attributes->__kind = kind, 0; }
int pthread_mutex_destroy(pthread_mutex_t *mutex) { return mutex->__depth ? EBUSY : 0; }
int pthread_mutex_lock(pthread_mutex_t *mutex) { return pthread_mutex_trylock(mutex) ? EDEADLK : 0; }
int pthread_mutex_unlock(pthread_mutex_t *mutex) { return mutex->__depth ? (mutex->__depth--, 0) : EPERM; }

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes) {
    *mutex = (pthread_mutex_t){attributes ? attributes->__kind : PTHREAD_MUTEX_DEFAULT, 0};
    return 0;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    if (mutex->__depth && mutex->__kind != PTHREAD_MUTEX_RECURSIVE) return EBUSY;
    mutex->__depth++;
    return 0;
}

int pthread_condattr_init(pthread_condattr_t *attributes) { return attributes->__clock = CLOCK_REALTIME, 0; }
int pthread_condattr_destroy(pthread_condattr_t *attributes) { return 0; }
int pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock) { return attributes->__clock = clock, 0; }
int pthread_cond_destroy(pthread_cond_t *condition) { return 0; }
int pthread_cond_signal(pthread_cond_t *condition) { return 0; }
int pthread_cond_broadcast(pthread_cond_t *condition) { return 0; }
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) { return EDEADLK; }

int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    condition->__clock = attributes ? attributes->__clock : CLOCK_REALTIME;
    return 0;
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
    struct timespec now;
    if (clock_gettime(condition->__clock, &now)) return EINVAL;
    long wait = (deadline->tv_sec - now.tv_sec) * BILLION + deadline->tv_nsec - now.tv_nsec;
    if (wait > 0) nanoseconds_slept += wait;
    return ETIMEDOUT;
}

enum { MOST_KEYS = 128 };

static struct { bool is_taken; const void *value; } keys[MOST_KEYS];

int pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    for (*key = 0; *key < MOST_KEYS; ++*key) {
        if (keys[*key].is_taken) continue;
        keys[*key].is_taken = true;
        keys[*key].value = NULL;
        return 0;
    }
    return EAGAIN;
}

int pthread_key_delete(pthread_key_t key) { return key < MOST_KEYS ? (keys[key].is_taken = false, 0) : EINVAL; }
int pthread_setspecific(pthread_key_t key, const void *value) { return key < MOST_KEYS ? (keys[key].value = value, 0) : EINVAL; }
void *pthread_getspecific(pthread_key_t key) { return key < MOST_KEYS ? (void *)keys[key].value : NULL; }
