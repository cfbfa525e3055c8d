#include "tools/analysis/host/pid_target.h"

#include <string.h>

#include "tools/analysis/host/live_process.h"

// A trace does not tell NVML's graphics clients from the others, and NVML knows only its own GPUs.
// These are mapped once a process draws or serves a display. libGL and libX11 prove nothing:
// OpenCV brings them into headless jobs.
static const char *const graphics_files[] = {
    "/libGLX_",      "/libEGL_",           "/libnvidia-glcore", "/libnvidia-eglcore",
    "/libvulkan_",   "/libgallium",        "_dri.so",           "/dev/dri/",
    "/xorg/modules", "/libwayland-server", "/libXfont",         "/libvte",
};

// Where it cannot be inspected, as when it runs as root or with capabilities.
static const char *const display_programs[] = {
    "X", "Xorg", "Xwayland", "gnome-shell", "kwin_x11", "kwin_wayland", "plasmashell",
};

static bool is_display_program(const char *command) {
    char *program = gpui_format("%.*s", (int)strcspn(command, " "), command);
    bool found = false;
    for (size_t i = 0; i < GPUI_COUNT_OF(display_programs); i++) {
        found |= strcmp(gpui_base_name(program), display_programs[i]) == 0;
    }
    free(program);
    return found;
}

static enum gpui_target_state state_by_mappings(uint32_t pid) {
    char *maps = gpui_live_file(pid, "maps");
    enum gpui_target_state state = maps ? GPUI_TARGET_ALLOWED : GPUI_TARGET_ABSENT;
    for (size_t i = 0; maps && i < GPUI_COUNT_OF(graphics_files); i++) {
        state = strstr(maps, graphics_files[i]) ? GPUI_TARGET_GRAPHICS : state;
    }
    free(maps);
    return state;
}

// A unit of systemd's, such as dbus or dockerd. One that the user works in, as a notebook server's
// or a CI runner's, holds ordinary jobs.
static bool is_service(uint32_t pid) {
    char *groups = gpui_live_file(pid, "cgroup");
    char *own = gpui_live_file(gpui_live_own_pid(), "cgroup");
    bool service = groups && (strstr(groups, ".service\n") || strstr(groups, "/init.scope\n")) &&
                   !(own && strcmp(groups, own) == 0);
    free(groups);
    free(own);
    return service;
}

static bool is_needed(uint32_t pid, const char *command) {
    return pid == 1 || strstr(command, "nvidia-cuda-mps") || is_service(pid) ||
           gpui_live_descends_from(gpui_live_own_pid(), pid);
}

// Root could signal anyone, but is here on behalf of the job's user.
static bool is_users_own(const struct gpui_cast *cast, uint32_t pid) {
    uint32_t reader = gpui_live_uid(gpui_live_own_pid());
    uint32_t owner = gpui_live_uid(pid);
    return owner != UINT32_MAX &&
           (owner == reader || (reader == 0 && owner == cast->job->traced->header.uid));
}

static enum gpui_target_state state_of(const struct gpui_cast *cast, uint32_t pid,
                                       const char *command, bool in_job) {
    if (is_display_program(command)) {
        return GPUI_TARGET_GRAPHICS;
    }
    if (!pid) {
        return GPUI_TARGET_ABSENT;
    }
    if (!is_users_own(cast, pid)) {
        return GPUI_TARGET_OTHER_USER;
    }
    enum gpui_target_state state = state_by_mappings(pid);
    return state == GPUI_TARGET_ALLOWED && !in_job && is_needed(pid, command) ? GPUI_TARGET_NEEDED
                                                                              : state;
}

struct gpui_target gpui_target_of(const struct gpui_cast *cast, const struct gpui_actor *actor) {
    const struct gpui_process *recorder = actor->traced ? actor->traced : cast->job->traced;
    uint32_t pid = gpui_live_pid(actor, recorder->header.boot_id);
    return (struct gpui_target){state_of(cast, pid, actor->command, actor->owner == cast->job),
                                pid};
}

struct gpui_target gpui_target_in_job(const struct gpui_cast *cast, uint32_t pid) {
    for (size_t i = 0; i < cast->actors.count; i++) {
        const struct gpui_actor *actor = cast->actors.items[i];
        if (actor->owner == cast->job && actor->own_pid == pid &&
            actor->pid_namespace == cast->job->pid_namespace) {
            return gpui_target_of(cast, actor);
        }
    }
    return (struct gpui_target){GPUI_TARGET_ABSENT, 0};
}
