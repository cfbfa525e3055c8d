// The lock's place in _rtld_global differs between builds of glibc. It is known by what it does: it
// is the recursive mutex that this thread holds once more inside dl_iterate_phdr.
#include "libgpuinterpose/stacks/loader_lock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/support/elf_objects.h"

struct search {
    char *start;
    const char *end;
};

struct candidate {
    pthread_mutex_t *mutex;
    unsigned depth;
};

static pthread_mutex_t *lock;

GPUI_UNSANITIZED static int note_if_deeper(struct dl_phdr_info *info, size_t size, void *context) {
    (void)info, (void)size;
    const struct candidate *candidate = context;
    if (candidate->mutex->__data.__count == candidate->depth + 1) {
        __atomic_store_n(&lock, candidate->mutex, __ATOMIC_RELAXED);
    }
    return 1;
}

GPUI_UNSANITIZED static int try_held_mutexes(struct dl_phdr_info *info, size_t size,
                                             void *context) {
    (void)info, (void)size;
    const struct search *search = context;
    long tid = syscall(SYS_gettid);
    for (char *at = search->start; !lock && at + sizeof(pthread_mutex_t) <= search->end;
         at += _Alignof(pthread_mutex_t)) {
        pthread_mutex_t *mutex = (void *)at;
        if (mutex->__data.__owner == tid && mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE) {
            dl_iterate_phdr(note_if_deeper, &(struct candidate){mutex, mutex->__data.__count});
        }
    }
    return 1;
}

bool gpui_loader_lock_find(void) {
    char *state = gpui_find_symbol(RTLD_NEXT, "_rtld_global");
    struct gpui_elf_object loader;
    if (state && gpui_elf_find_at(state, &loader)) {
        const Elf64_Phdr *data = gpui_elf_segment_at(&loader, PT_LOAD, state);
        struct search search = {state, (char *)(loader.bias + data->p_vaddr + data->p_memsz)};
        dl_iterate_phdr(try_held_mutexes, &search);
    }
    return lock != NULL;
}

GPUI_UNSANITIZED void gpui_loader_lock_renew(void) {
    if (lock) {
        lock->__data = (struct __pthread_mutex_s){.__kind = PTHREAD_MUTEX_RECURSIVE};
    }
}
