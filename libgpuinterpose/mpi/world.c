#include "libgpuinterpose/mpi/world.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "common/system/dynamic.h"
#include "common/system/intern.h"

enum {
    CACHE_ENTRIES = 256,
    REMEMBERED_FREES = 64,
    MPICH_WORLD = 0x44000000,
    MPICH_NO_RANK = -1,
    OPEN_MPI_NO_RANK = -2,
    WHOLE_GROUP = -100, // in place of a rank, in the cache
};

// A handle is a pointer in Open MPI, and an int in MPICH. Either fits a word that started as zero.
static struct mpi {
    int (*is_started)(int *answer);
    int (*size)(uint64_t communicator, int *size);
    int (*is_between_groups)(uint64_t communicator, int *answer);
    int (*group)(uint64_t communicator, uint64_t *group);
    int (*translate)(uint64_t from, int count, const int *ranks, uint64_t to, int *translated);
    int (*free_group)(uint64_t *group);
    int (*type_size)(uint64_t type, int *bytes);
    uint64_t world;
    uint64_t handle_mask;
    int no_rank;
} mpi;

static struct {
    pthread_mutex_t lock;
    struct gpui_intern collectives; // by group: how many there have been
    uint64_t frees;
    uint64_t freed[REMEMBERED_FREES];
    struct answer {
        uint64_t communicator;
        int rank;
        int size;
        uint64_t value; // a peer, or a group
    } answers[CACHE_ENTRIES];
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The program may hold the one true copy of a library's variable.
static void *open_mpi_world(void *library) {
    void *own = gpui_find_symbol(library, "ompi_mpi_comm_world");
    void *global = own ? gpui_real_dlsym()(RTLD_DEFAULT, "ompi_mpi_comm_world") : NULL;
    if (own && !global) {
        dlerror();
    }
    return global ? global : own;
}

bool gpui_mpi_bind(void *library) {
    struct mpi found;
    uint64_t world = (uintptr_t)open_mpi_world(library);
    if ((!world && !gpui_find_symbol(library, "MPIR_Dup_fn")) ||
        !GPUI_BIND(found.is_started, library, "PMPI_Initialized") ||
        !GPUI_BIND(found.size, library, "PMPI_Comm_size") ||
        !GPUI_BIND(found.is_between_groups, library, "PMPI_Comm_test_inter") ||
        !GPUI_BIND(found.group, library, "PMPI_Comm_group") ||
        !GPUI_BIND(found.translate, library, "PMPI_Group_translate_ranks") ||
        !GPUI_BIND(found.free_group, library, "PMPI_Group_free") ||
        !GPUI_BIND(found.type_size, library, "PMPI_Type_size")) {
        return false;
    }
    found.handle_mask = world ? UINT64_MAX : UINT32_MAX;
    found.no_rank = world ? OPEN_MPI_NO_RANK : MPICH_NO_RANK;
    found.world = world ? world : MPICH_WORLD;
    pthread_mutex_lock(&known.lock);
    if (!mpi.world) {
        mpi = found;
    }
    bool is_the_one = mpi.size == found.size;
    pthread_mutex_unlock(&known.lock);
    return is_the_one;
}

// False where there is no world, as under MPI's sessions, or the ranks lie outside it.
static bool translate(uint64_t communicator, int count, const int *ranks, int *in_world) {
    int started = 0;
    int between_groups = 1;
    uint64_t own = 0;
    uint64_t world = 0;
    if (mpi.is_started(&started) != 0 || !started ||
        mpi.is_between_groups(communicator, &between_groups) != 0 || between_groups ||
        mpi.group(communicator, &own) != 0) {
        return false;
    }
    bool done = mpi.group(mpi.world, &world) == 0;
    if (done) {
        done = mpi.translate(own, count, ranks, world, in_world) == 0;
        mpi.free_group(&world);
    }
    mpi.free_group(&own);
    for (int i = 0; done && i < count; i++) {
        done = in_world[i] >= 0;
    }
    return done;
}

// Translating every member takes quadratic time, so a group is known by its size and a few of them.
static void ask_group(struct answer *answer) {
    if (mpi.size(answer->communicator, &answer->size) != 0 || answer->size < 1) {
        return;
    }
    int size = answer->size;
    int ranks[] = {0, size > 1, size / 2, size - 1};
    int identity[] = {0, 0, 0, 0, size};
    if (translate(answer->communicator, 4, ranks, identity)) {
        answer->value = gpui_hash(identity, sizeof identity) >> 32 | 1;
    }
}

static const struct answer *ask(uint64_t communicator, int rank) {
    uint64_t key[] = {communicator & mpi.handle_mask, (uint64_t)rank};
    struct answer *answer = &known.answers[gpui_hash(key, sizeof key) % CACHE_ENTRIES];
    if (answer->communicator == key[0] && answer->rank == rank) {
        return answer;
    }
    *answer = (struct answer){.communicator = key[0], .rank = rank};
    int peer = 0;
    if (rank == WHOLE_GROUP) {
        ask_group(answer);
    } else {
        answer->value = translate(key[0], 1, &rank, &peer) ? (uint64_t)peer + 1 : GPUI_ANY_RANK;
    }
    return answer;
}

// Communicators with the same members share a count: their collectives must come in the same order
// on every rank, or the program would deadlock.
void gpui_mpi_place(uint64_t communicator, bool collective, struct gpui_exchange *exchange) {
    const struct answer *answer = ask(communicator, WHOLE_GROUP);
    exchange->group = answer->value;
    exchange->group_size = (uint64_t)answer->size;
    if (collective && exchange->group) {
        uint32_t id = gpui_intern_add(&known.collectives, &answer->value, sizeof answer->value);
        exchange->number = id ? ++known.collectives.entries[id - 1].value : 0;
    }
}

uint64_t gpui_mpi_peer(uint64_t communicator, int rank) {
    if (rank < 0) {
        return rank == mpi.no_rank ? 0 : GPUI_ANY_RANK;
    }
    return ask(communicator, rank)->value;
}

uint64_t gpui_mpi_bytes(int count, uint64_t type) {
    int bytes = 0;
    bool known_size = count > 0 && mpi.type_size(type, &bytes) == 0 && bytes > 0;
    return known_size ? (uint64_t)count * (uint64_t)bytes : 0;
}

void gpui_mpi_note_free(const void *handle) {
    uint64_t value = 0;
    memcpy(&value, handle, mpi.handle_mask == UINT32_MAX ? sizeof(uint32_t) : sizeof value);
    pthread_mutex_lock(&known.lock);
    known.freed[known.frees % REMEMBERED_FREES] = value;
    __atomic_store_n(&known.frees, known.frees + 1, __ATOMIC_RELAXED);
    for (size_t i = 0; i < CACHE_ENTRIES; i++) {
        known.answers[i].communicator =
            known.answers[i].communicator == value ? 0 : known.answers[i].communicator;
    }
    pthread_mutex_unlock(&known.lock);
}

uint64_t gpui_mpi_count_frees(void) {
    return __atomic_load_n(&known.frees, __ATOMIC_RELAXED);
}

void gpui_mpi_lock(void) {
    pthread_mutex_lock(&known.lock);
}

void gpui_mpi_unlock(void) {
    pthread_mutex_unlock(&known.lock);
}

// The world cannot be freed, however much else was meanwhile.
bool gpui_mpi_is_valid(uint64_t handle, uint64_t frees_before) {
    bool valid = known.frees - frees_before <= REMEMBERED_FREES;
    for (uint64_t i = frees_before; valid && i < known.frees; i++) {
        valid = known.freed[i % REMEMBERED_FREES] != (handle & mpi.handle_mask);
    }
    return valid || (handle & mpi.handle_mask) == mpi.world;
}
