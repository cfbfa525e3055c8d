// A process's command line, fit to be stored: only what is known to be harmless is kept.
#ifndef GPUI_SYSTEM_COMMAND_H
#define GPUI_SYSTEM_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/format/trace.h"

enum gpui_command_owner {
    GPUI_OF_NEIGHBOUR,  // the program, and its script or module
    GPUI_OF_THIS_JOB,   // also option names, numbers, common words and files that exist
    GPUI_OF_STORED_JOB, // the same, but files are known by their extension
};

// Whether GPUI_COMMANDS was "full" at the first call.
bool gpui_keeps_whole_commands(void);

// `arguments` are separated by NULs, have one after `length`, and are overwritten. A single one is
// split at its blanks, being a process title or a stored command.
void gpui_filter_command(char *arguments, size_t length, enum gpui_command_owner owner,
                         char *command, size_t size);

// A neighbour's. `process_folder` is as "/proc/12". Empty on failure.
void gpui_read_command(const char *process_folder, char *command, size_t size);

// Fills in `command` and `command_digest`.
void gpui_read_own_command(struct gpui_header *header);

// Never 0. The upper half names a key that stays on this host; the lower half is a keyed hash.
uint32_t gpui_command_digest(const char *arguments, size_t length);

// Hidden arguments count too, if both digests were made on one host.
bool gpui_same_command(const struct gpui_header *a, const struct gpui_header *b);

#endif
