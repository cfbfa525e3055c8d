#include "libgpuinterpose/lifetime/identity.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/proc.h"

// The innermost launcher first: torchrun and mpirun both run under Slurm.
static const char *const rank_variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                             "SLURM_PROCID"};

static int32_t read_rank(void) {
    for (size_t i = 0; i < sizeof rank_variables / sizeof *rank_variables; i++) {
        const char *value = getenv(rank_variables[i]);
        char *end = NULL;
        long rank = value && value[0] ? strtol(value, &end, 10) : -1;
        if (rank >= 0 && rank <= INT32_MAX && !*end) {
            return (int32_t)rank;
        }
    }
    return -1;
}

static void read_command(char *command, size_t size) {
    size_t length = gpui_read_small_file("/proc/thread-self/cmdline", command, size);
    while (length && !command[length - 1]) {
        length--;
    }
    for (size_t i = 0; i < length; i++) {
        if (!command[i]) {
            command[i] = ' ';
        }
    }
}

// Only the local file: getpwuid may load modules and open connections in the program's name.
static void read_user(char *user, size_t size) {
    snprintf(user, size, "%u", getuid());
    FILE *accounts = fopen("/etc/passwd", "rce");
    if (!accounts) {
        return;
    }
    char buffer[1024];
    struct passwd account;
    struct passwd *found = NULL;
    while (fgetpwent_r(accounts, &account, buffer, sizeof buffer, &found) == 0) {
        if (account.pw_uid == getuid()) {
            snprintf(user, size, "%s", account.pw_name);
            break;
        }
    }
    fclose(accounts);
}

static void read_job(char *job, size_t size) {
    const char *slurm_job = getenv("SLURM_JOB_ID");
    if (slurm_job) {
        snprintf(job, size, "slurm job %s", slurm_job);
        return;
    }
    char groups[2048] = "\n";
    gpui_read_small_file("/proc/thread-self/cgroup", groups + 1, sizeof groups - 1);
    const char *unified = strstr(groups, "\n0::");
    if (unified) {
        unified += strlen("\n0::");
        int length = (int)strcspn(unified, "\n");
        snprintf(job, size, "%.*s", length > 1 ? length : 0, unified); // the root names no job
    }
}

void gpui_identify(const struct gpui_settings *settings, struct gpui_header *header) {
    memset(header, 0, sizeof *header);
    memcpy(header->magic, GPUI_TRACE_MAGIC, GPUI_MAGIC_BYTES);
    header->version = GPUI_TRACE_VERSION;
    header->level = settings->level;
    header->pid = (uint32_t)getpid();
    header->parent_pid = (uint32_t)getppid();
    header->uid = getuid();
    header->rank = read_rank();
    header->pid_namespace = gpui_own_pid_namespace();
    struct gpui_proc_stat stat;
    header->start_ticks = gpui_read_stat("/proc/self/stat", &stat) ? stat.start_ticks : 0;
    header->anchor_wall_ns = gpui_clock_ns(CLOCK_REALTIME);
    header->anchor_ns = gpui_now_ns();
    header->alive_ns = header->anchor_ns;
    gpui_read_boot_id(header->boot_id, sizeof header->boot_id);
    gethostname(header->host, sizeof header->host - 1);
    read_user(header->user, sizeof header->user);
    snprintf(header->label, sizeof header->label, "%s", settings->label ? settings->label : "");
    read_job(header->job, sizeof header->job);
    if (readlink("/proc/thread-self/exe", header->executable, sizeof header->executable - 1) < 0) {
        header->executable[0] = '\0';
    }
    read_command(header->command, sizeof header->command);
}
