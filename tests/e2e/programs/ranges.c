// Marks its work with NVTX's ranges, well and badly.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

#ifdef REAL_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#include "tests/sim/nvtx.h"
#endif

#define EVENT(type, member, value)                                                                 \
    &(nvtxEventAttributes_t) {                                                                     \
        .version = NVTX_VERSION, .size = sizeof(nvtxEventAttributes_t),                            \
        .messageType = NVTX_MESSAGE_TYPE_##type, .message.member = (value)                         \
    }

static void brief_range(const char *name) {
    nvtxRangePushA(name);
    nvtxRangePop();
}

static void push_numbered(const char *word, uint64_t number) {
    char name[64];
    snprintf(name, sizeof name, "%s %" PRIu64, word, number);
    nvtxRangePushA(name);
}

static void *end_elsewhere(void *id) {
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void on_new_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument));
    CHECK(pthread_join(thread, NULL));
}

static void every_form(const char *unused) {
    (void)unused;
    nvtxDomainHandle_t narrow = nvtxDomainCreateA("narrow");
    nvtxDomainHandle_t wide = nvtxDomainCreateW(L"wide");
    nvtxStringHandle_t registered = nvtxDomainRegisterStringA(narrow, "registered A");
    brief_range("over before CUDA");
    nvtxRangePushA("begun before CUDA");
    struct gpu gpu = open_gpu(0);
    nvtxRangePushW(L"push W \u00e9\u4e16\U0001f600");
    nvtxRangePushEx(EVENT(ASCII, ascii, "push Ex"));
    launch_and_wait(&gpu, 1);
    nvtxRangePop();
    nvtxRangePop();
    nvtxDomainRangePushEx(narrow, EVENT(REGISTERED, registered, registered));
    nvtxRangePop(); // of the default domain
    nvtxDomainRangePop(wide);
    launch_and_wait(&gpu, 1);
    nvtxDomainRangePop(narrow);

    nvtxRangeId_t first = nvtxRangeStartA("start A");
    nvtxRangeId_t second = nvtxRangeStartW(L"start W");
    on_new_thread(end_elsewhere, &first);
    nvtxRangeEnd(second);
    nvtxRangeEnd(nvtxRangeStartEx(EVENT(UNICODE, unicode, L"start Ex")));
    registered = nvtxDomainRegisterStringW(wide, L"registered W");
    nvtxDomainRangeEnd(wide,
                       nvtxDomainRangeStartEx(wide, EVENT(REGISTERED, registered, registered)));
}

static void *leave_open(void *name) {
    nvtxRangePushA(name);
    return NULL;
}

static void unbalanced(const char *unused) {
    (void)unused;
    open_gpu(0);
    nvtxRangePop();
    nvtxRangeEnd(0);
    nvtxRangeEnd(12345);
    nvtxRangeEnd(UINT64_MAX);
    nvtxRangeId_t id = nvtxRangeStartA("ended twice");
    nvtxRangeEnd(id);
    nvtxRangeEnd(id);
    brief_range(NULL);
    char long_name[1000] = "";
    brief_range(memset(long_name, 'x', sizeof long_name - 1));
    on_new_thread(leave_open, (char[]){"left by its thread"});
    nvtxRangeStartA("never ended");
    nvtxRangePushA("left at exit");
}

// All that it prints must be the same with and without the library.
static void own_affairs(const char *with_cuda) {
    errno = EDOM;
    FACT("pushed", -nvtxRangePushA("outer"));
    FACT("errno", errno);
    if (with_cuda[0]) {
        open_gpu(0);
    }
    errno = ERANGE;
    FACT("popped", -nvtxRangePop());
    FACT("later_errno", errno);
    char name[] = "NVTX_INJECTION64_PATH";
    FACT("in_getenv", getenv(name) != NULL);
    for (char **entry = environ; *entry; entry++) {
        REQUIRE(strncmp(*entry, name, strlen(name)) != 0);
    }
    FACT("entry_found", dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2") != NULL);
}

static void own_id(const char *unused) {
    (void)unused;
    FACT("id", nvtxRangeStartA("first"));
}

static void forking(const char *unused) {
    (void)unused;
    open_gpu(0);
    brief_range("in both");
    nvtxRangePushA("across the fork");
    pid_t child = fork();
    if (!child) {
        brief_range("before the child's CUDA");
        cuInit(0);
        brief_range("in both");
        nvtxRangePop();
        execl("/bin/true", "true", NULL);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    FACT("child", child);
    nvtxRangePop();
}

static void polling(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    launch(&gpu, 20 * MS);
    uint64_t polls = 0;
    for (bool ready = false; !ready; polls++) {
        nvtxRangePushA("poll");
        ready = cuStreamQuery(gpu.stream) == CUDA_SUCCESS;
        nvtxRangePop();
        pause_ms(1);
    }
    FACT("polls", polls);
}

static long peak_kb(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

// Each round leaves two ranges open, and has a name with a new number. Later ones have new words.
static void endless(const char *count) {
    struct gpu gpu = open_gpu(0);
    uint64_t rounds = strtoull(count, NULL, 10);
    long early_kb = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        early_kb = round == rounds / 4 ? peak_kb() : early_kb;
        nvtxRangePushA("leaked");
        nvtxRangeStartA("leaked");
        push_numbered("step", round);
        nvtxRangePop();
    }
    brief_range("evaluate");
    FACT("growth_kb", peak_kb() - early_kb);
    for (uint64_t round = 0; round < rounds / 10; round++) {
        char word[16] = "";
        for (uint64_t rest = round, at = 0; rest; rest /= 26) {
            word[at++] = (char)('a' + rest % 26);
        }
        nvtxDomainRegisterStringA(NULL, word);
    }
    brief_range("one name too many");
    nvtxRangeEnd(nvtxRangeStartA("evaluate"));
    CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, "late_kernel"));
    launch_and_wait(&gpu, 1);
}

// A step of three like passes, which its calls alone would show as three steps.
static void training(const char *kernel_ms) {
    struct gpu gpu = open_gpu(0);
    for (uint64_t step = 0; step < 30; step++) {
        push_numbered("step", step);
        for (int pass = 0; pass < 3; pass++) {
            nvtxRangePushA("forward");
            launch(&gpu, strtoull(kernel_ms, NULL, 10) * MS);
            nvtxRangePop();
            CHECK(cuStreamSynchronize(gpu.stream));
        }
        nvtxRangePop();
    }
}

static void named(const char *name) {
    struct gpu gpu = open_gpu(0);
    nvtxRangePushA(name);
    launch(&gpu, 10 * MS);
    CHECK(cuStreamSynchronize(gpu.stream));
    nvtxRangePop();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {{"every-form", every_form},
                                                {"unbalanced", unbalanced},
                                                {"own-affairs", own_affairs},
                                                {"own-id", own_id},
                                                {"forking", forking},
                                                {"polling", polling},
                                                {"endless", endless},
                                                {"training", training},
                                                {"named", named},
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
