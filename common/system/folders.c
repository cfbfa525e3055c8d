#include "common/system/folders.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool gpui_make_folder(const char *path, char *absolute) {
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof partial) {
        errno = ENAMETOOLONG;
        return false;
    }
    struct stat status;
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0') {
            continue;
        }
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (stat(partial, &status) != 0 && mkdir(partial, 0777) != 0 && errno != EEXIST) {
            return false;
        }
    }
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)) {
        errno = ENOTDIR;
        return false;
    }
    return realpath(path, absolute) != NULL;
}
