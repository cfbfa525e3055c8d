#include "tools/cli/self_test.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/library.h"
#include "tools/trace/inputs.h"

enum {
    // A first context can take many seconds on a large machine with no persistence daemon.
    LIMIT_SECONDS = 120,
    COPY_BYTES = 4096,
    NOT_PRELOADED = 3,
    CUDA_FAILED = 4,
};

// Through the library's dlsym, as the CUDA runtime would.
#define CALL(driver, name, types, ...)                                                             \
    (dlsym(driver, name) && (__extension__(int(*) types) dlsym(driver, name))(__VA_ARGS__) == 0)

__attribute__((no_sanitize("undefined"))) int gpui_self_test_job(const char *request) {
    alarm(LIMIT_SECONDS);
    if (!dlopen(GPUI_LIBRARY_NAME, RTLD_LAZY | RTLD_NOLOAD)) {
        return NOT_PRELOADED;
    }
    if (strcmp(request, "gpu") != 0) {
        return 0;
    }
    static char bytes[COPY_BYTES];
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    void *context = NULL;
    uint64_t memory = 0;
    bool done =
        driver && CALL(driver, "cuInit", (unsigned), 0) &&
        CALL(driver, "cuDevicePrimaryCtxRetain", (void **, int), &context, 0) &&
        CALL(driver, "cuCtxSetCurrent", (void *), context) &&
        CALL(driver, "cuMemAlloc_v2", (uint64_t *, size_t), &memory, sizeof bytes) &&
        CALL(driver, "cuMemcpyDtoH_v2", (void *, uint64_t, size_t), bytes, memory, sizeof bytes) &&
        CALL(driver, "cuMemFree_v2", (uint64_t), memory);
    return done ? 0 : CUDA_FAILED;
}

// Returns the status from waitpid, or -1.
static int run_job(const char *folder, bool has_driver) {
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL); // if it is ignored, there is no status to wait for
    pid_t child = fork();
    if (child == 0) {
        setenv("GPUI_DIR", folder, 1);
        setenv("GPUI_LEVEL", "full", 1);
        setenv(GPUI_SELF_TEST_REQUEST, has_driver ? "gpu" : "load", 1);
        char self[PATH_MAX] = "";
        if (gpui_preload_library() && readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
            execl(self, self, "doctor", (char *)NULL);
        }
        _exit(NOT_PRELOADED);
    }
    int status = -1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

static void remove_folder(const char *folder) {
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        unlinkat(dirfd(entries), entry->d_name, 0);
    }
    if (entries) {
        closedir(entries);
    }
    rmdir(folder);
}

static void judge(struct gpui_self_test *self_test, int status, char *folder, bool has_driver) {
    if (status == -1 || !WIFEXITED(status)) {
        self_test->problem = status == -1
                                 ? gpui_format("The trial run could not be started.")
                                 : gpui_format("The trial run ended with the signal \"%s\".",
                                               strsignal(WTERMSIG(status)));
        self_test->remedy =
            "If other CUDA programs work here, this is a fault in gpuinterpose: report it.";
    } else if (WEXITSTATUS(status) == CUDA_FAILED) {
        self_test->problem = gpui_format("The trial run could not use the first GPU.");
        self_test->remedy =
            "It may be full, or in exclusive use; choose another with CUDA_VISIBLE_DEVICES.";
    } else if (WEXITSTATUS(status)) {
        self_test->problem = gpui_format(GPUI_LIBRARY_NAME " could not be preloaded.");
        self_test->remedy = "Build it with `make`, and keep it beside the tool, or in ../lib.";
    } else if (has_driver && gpui_open_inputs(&folder, 1, &self_test->processes) &&
               gpui_process_count(self_test->processes.items[0], 1 << GPUI_CALL_COPY)) {
        self_test->trace = self_test->processes.items[0];
    } else if (has_driver) {
        self_test->problem = gpui_format("The trial run's calls were not recorded.");
        self_test->remedy = "Take other libraries out of LD_PRELOAD, and see that TMPDIR has room.";
    }
}

struct gpui_self_test gpui_run_self_test(bool has_driver) {
    struct gpui_self_test self_test = {0};
    const char *parent = getenv("TMPDIR");
    char *folder = gpui_format("%s/gpuinterpose-XXXXXX", parent && parent[0] ? parent : "/tmp");
    if (mkdtemp(folder)) {
        judge(&self_test, run_job(folder, has_driver), folder, has_driver);
        remove_folder(folder);
    } else {
        self_test.problem =
            gpui_format("No folder for a trial run could be made: %s.", strerror(errno));
        self_test.remedy = "Set TMPDIR to a folder that can be written.";
    }
    free(folder);
    return self_test;
}

void gpui_self_test_free(struct gpui_self_test *self_test) {
    free(self_test->problem);
    gpui_close_inputs(&self_test->processes);
}
