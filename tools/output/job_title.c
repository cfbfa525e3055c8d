#include "tools/output/job_title.h"

#include <string.h>

#include "tools/trace/support.h"

#define HEX "0123456789abcdef"

enum {
    CONTAINER_ID_DIGITS = 64,
    SHORT_ID_DIGITS = 12, // as `docker ps` prints it
    POD_UID_CHARACTERS = 36,
};

static char *pod_title(const char *path) {
    for (const char *at = strstr(path, "pod"); at; at = strstr(at + 1, "pod")) {
        const char *uid = at + strlen("pod");
        if (strspn(uid, HEX "-_") == POD_UID_CHARACTERS) {
            char *title = gpui_format("pod %.*s", POD_UID_CHARACTERS, uid);
            for (char *dash = strchr(title, '_'); dash; dash = strchr(dash, '_')) {
                *dash = '-'; // systemd has its own use for dashes
            }
            return title;
        }
    }
    return NULL;
}

char *gpui_job_title(const char *recorded) {
    const char *slurm = strstr(recorded, "slurm") ? strstr(recorded, "/job_") : NULL;
    if (slurm) {
        slurm += strlen("/job_");
        return gpui_format("slurm job %.*s", (int)strcspn(slurm, "/"), slurm);
    }
    char *pod = pod_title(recorded);
    if (pod) {
        return pod;
    }
    for (const char *at = recorded; *at; at++) {
        if ((*at == '/' || *at == '-') && strspn(at + 1, HEX) == CONTAINER_ID_DIGITS) {
            return gpui_format("container %.*s", SHORT_ID_DIGITS, at + 1);
        }
    }
    return gpui_format("%s", recorded);
}
