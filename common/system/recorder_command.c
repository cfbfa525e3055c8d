#include "common/system/recorder_command.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char *const own_variables[] = {
    "GPUI_LEVEL=off", // the hooks are in the recorder too
    "HWLOC_PLUGINS_PATH=",
    NULL,
};

// These bring other code into a process, or name another recorder's job.
static const char *const unwanted_prefixes[] = {"LD_", "CUDA_INJECTION", "GPUI_RECORDER_"};

bool gpui_find_mapped_file(uintptr_t address, char path[PATH_MAX]) {
    static const char replaced[] = " (deleted)"; // as by an upgrade, so the path has a new file
    FILE *maps = fopen("/proc/thread-self/maps", "rce");
    if (!maps) {
        return false;
    }
    char *line = NULL;
    size_t capacity = 0;
    const char *file = NULL;
    while (!file && getline(&line, &capacity, maps) > 0) {
        char *rest = NULL;
        bool holds = strtoull(line, &rest, 16) <= address && address < strtoull(rest + 1, NULL, 16);
        file = holds ? strchr(line, '/') : NULL;
    }
    if (file) {
        size_t length = strcspn(file, "\n");
        size_t mark = strlen(replaced);
        length -= length > mark && memcmp(file + length - mark, replaced, mark) == 0 ? mark : 0;
        snprintf(path, PATH_MAX, "%.*s", (int)length, file);
    }
    bool found = file != NULL;
    free(line);
    fclose(maps);
    errno = ENOENT;
    return found;
}

static bool is_inherited(const char *variable) {
    bool inherited = true;
    for (size_t i = 0; i < sizeof unwanted_prefixes / sizeof *unwanted_prefixes; i++) {
        inherited &= strncmp(variable, unwanted_prefixes[i], strlen(unwanted_prefixes[i])) != 0;
    }
    for (const char *const *own = own_variables; *own; own++) {
        inherited &= strncmp(variable, *own, strcspn(*own, "=") + 1) != 0;
    }
    return inherited;
}

static size_t count_of(const char *const *list) {
    size_t count = 0;
    while (list && list[count]) {
        count++;
    }
    return count;
}

static const char **make_environment(const char *const *variables) {
    const char *const *inherited = (const char *const *)environ;
    size_t inherited_count = count_of(inherited);
    size_t room = inherited_count + count_of(own_variables) + count_of(variables) + 1;
    const char **environment = (const char **)calloc(room, sizeof *environment);
    if (!environment) {
        return NULL;
    }
    const char **end = environment;
    for (size_t i = 0; i < inherited_count && inherited[i]; i++) {
        if (is_inherited(inherited[i])) {
            *end++ = inherited[i];
        }
    }
    for (const char *const *own = own_variables; *own; own++) {
        *end++ = *own;
    }
    while (*variables) {
        *end++ = *variables++;
    }
    return environment;
}

// Each with a colon after it. The recorder leaves the working folder before it loads NVML.
static void write_absolute_folders(FILE *text, const char *list) {
    char *working = getcwd(NULL, 0);
    while (list && *list) {
        int length = (int)strcspn(list, ":;");
        bool is_relative = working && !strchr("/$", *list);
        fprintf(text, "%s%s%.*s:", is_relative ? working : "", is_relative ? "/" : "", length,
                list);
        list += length + (list[length] != '\0');
    }
    free(working);
}

// The program may have found its libc by a path of its own, and no other fits its loader.
static char *make_search_path(char scratch[PATH_MAX]) {
    if (!gpui_find_mapped_file((uintptr_t)gnu_get_libc_version(), scratch)) {
        return NULL;
    }
    *strrchr(scratch, '/') = '\0';
    char *path = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&path, &size);
    if (!text) {
        return NULL;
    }
    write_absolute_folders(text, getenv("LD_LIBRARY_PATH"));
    fputs(scratch, text);
    return fclose(text) == 0 ? path : NULL;
}

bool gpui_make_recorder_command(struct gpui_recorder_command *command, const char *name,
                                const char *library, const char *const *variables) {
    const char *arguments[] = {name, "--library-path", make_search_path(command->loader), library,
                               NULL};
    memcpy((void *)command->arguments, (const void *)arguments, sizeof arguments);
    command->environment = arguments[2] ? make_environment(variables) : NULL;
    uintptr_t loader = getauxval(AT_BASE); // 0: the loader itself was run as the program
    strcpy(command->loader, "/proc/self/exe");
    return command->environment && (!loader || gpui_find_mapped_file(loader, command->loader));
}
