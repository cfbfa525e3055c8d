// Tries each part of recording on this machine, for `doctor`.
#ifndef GPUI_CLI_CHECKS_H
#define GPUI_CLI_CHECKS_H

#include "common/format/machine.h"
#include "tools/trace/support.h"

struct gpui_check {
    const char *name;
    char *detail;
    const char *remedy; // NULL: it works
};

typedef GPUI_ARRAY(struct gpui_check) gpui_checks;

// Also surveys the machine, which starts as zeros.
gpui_checks gpui_check_up(struct gpui_machine *machine);
void gpui_checks_free(gpui_checks *checks);

#endif
