/* The driver's lock, and the objects that last as long as the process. */
#include "driver.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

struct object {
    struct object *next;
    max_align_t body[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object *_Atomic objects; /* keeps them reachable, for leak checkers */

void sim_lock(void) {
    pthread_mutex_lock(&lock);
}

void sim_unlock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void hold_lock_across_fork(void) {
    pthread_atfork(sim_lock, sim_unlock, sim_unlock);
}

void *sim_new(size_t size_bytes) {
    struct object *object = calloc(1, sizeof *object + size_bytes);
    if (!object) {
        abort();
    }
    object->next = atomic_exchange(&objects, object);
    return object->body;
}

void *sim_map_shared(const char *path, size_t size_bytes) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) {
        return NULL;
    }
    void *map = MAP_FAILED;
    if (ftruncate(fd, (off_t)size_bytes) == 0) {
        map = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    }
    close(fd);
    return map == MAP_FAILED ? NULL : map;
}
