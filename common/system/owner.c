#include "common/system/owner.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/cgroup.h"
#include "common/system/proc.h"

// Only the local file: getpwuid may load modules and open connections in the program's name.
void gpui_read_user(unsigned uid, char *user, size_t size) {
    snprintf(user, size, "%u", uid);
    FILE *accounts = fopen("/etc/passwd", "rce");
    if (!accounts) {
        return;
    }
    char buffer[1024];
    struct passwd account;
    struct passwd *found = NULL;
    while (fgetpwent_r(accounts, &account, buffer, sizeof buffer, &found) == 0) {
        if (account.pw_uid == uid) {
            snprintf(user, size, "%s", account.pw_name);
            break;
        }
    }
    fclose(accounts);
}

void gpui_read_job(const char *process_folder, const char *slurm_job, char *job, size_t size) {
    if (slurm_job && slurm_job[0]) {
        snprintf(job, size, "slurm job %s", slurm_job);
        return;
    }
    char path[64];
    char groups[2048];
    snprintf(path, sizeof path, "%s/cgroup", process_folder);
    gpui_read_small_file(path, groups, sizeof groups);
    // The root names no job, and a host with both versions may use only the first.
    if (!gpui_cgroup_of(groups, "", job, size) || strcmp(job, "/") == 0) {
        bool named = gpui_cgroup_of(groups, "memory", job, size) && strcmp(job, "/") != 0;
        job[named ? strlen(job) : 0] = '\0';
    }
}

void gpui_read_slurm_job(const char *process_folder, char *id, size_t size) {
    static const char key[] = "SLURM_JOB_ID=";
    char path[64];
    snprintf(path, sizeof path, "%s/environ", process_folder);
    id[0] = '\0';
    FILE *variables = fopen(path, "rce");
    if (!variables) {
        return;
    }
    char *variable = NULL;
    size_t capacity = 0;
    while (!id[0] && getdelim(&variable, &capacity, '\0', variables) > 0) {
        if (strncmp(variable, key, strlen(key)) == 0) {
            snprintf(id, size, "%s", variable + strlen(key));
        }
    }
    free(variable);
    fclose(variables);
}
