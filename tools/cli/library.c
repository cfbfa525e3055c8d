#include "tools/cli/library.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace/support.h"

static void add_to_list(const char *variable, const char *item) {
    const char *before = getenv(variable);
    char *list = before && before[0] ? gpui_format("%s:%s", before, item) : gpui_format("%s", item);
    setenv(variable, list, 1);
    free(list);
}

char *gpui_find_library(void) {
    char folder[PATH_MAX] = "";
    char *slash =
        readlink("/proc/self/exe", folder, sizeof folder - 1) > 0 ? strrchr(folder, '/') : NULL;
    if (!slash) {
        gpui_message("cannot find " GPUI_LIBRARY_NAME ", since /proc/self/exe cannot be read");
        return NULL;
    }
    *slash = '\0';
    char *beside = gpui_format("%s/" GPUI_LIBRARY_NAME, folder);
    if (access(beside, R_OK) == 0) {
        return beside;
    }
    int error = errno;
    slash = strrchr(folder, '/');
    char *installed =
        gpui_format("%.*s/lib/" GPUI_LIBRARY_NAME, slash ? (int)(slash - folder) : 0, folder);
    if (access(installed, R_OK) != 0) {
        gpui_message("%s: %s; it belongs beside the tool, or at %s",
                     errno == ENOENT ? beside : installed,
                     strerror(errno == ENOENT ? error : errno), installed);
        free(installed);
        installed = NULL;
    }
    free(beside);
    return installed;
}

bool gpui_preload_library(void) {
    char *path = gpui_find_library();
    bool usable = path && !strchr(path, ':');
    if (path && !usable) {
        gpui_message("%s: the loader cannot preload a path with a colon in it", path);
    } else if (usable &&
               strchr(path, ' ')) { // LD_PRELOAD is split at spaces; the search path is not
        *strrchr(path, '/') = '\0';
        add_to_list("LD_LIBRARY_PATH", path);
        add_to_list("LD_PRELOAD", GPUI_LIBRARY_NAME);
    } else if (usable) {
        add_to_list("LD_PRELOAD", path);
    }
    free(path);
    return usable;
}
