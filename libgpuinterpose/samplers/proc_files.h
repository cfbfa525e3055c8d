// Reads the same small files of /proc again and again. Opening one costs several times as much as
// reading it, so they are kept open.
#ifndef GPUI_SAMPLERS_PROC_FILES_H
#define GPUI_SAMPLERS_PROC_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All zeros is closed.
struct gpui_proc_file {
    int descriptor_plus_one;
};

// As gpui_read_small_file, on FOLDER/NAME.
size_t gpui_reread(struct gpui_proc_file *file, const char *folder, const char *name, char *buffer,
                   size_t size);

// For a table, which the kernel gives a page at a time.
size_t gpui_reread_whole(struct gpui_proc_file *file, const char *folder, const char *name,
                         char *buffer, size_t size);

void gpui_proc_file_close(struct gpui_proc_file *file);

struct gpui_load {
    uint64_t runnable_threads;
    uint64_t last_pid; // while it stays the same, no process or thread has been made; 0: unknown
};

struct gpui_load gpui_read_load(struct gpui_proc_file *file);

#endif
