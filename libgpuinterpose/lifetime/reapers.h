// Knows whether an orphan of this process would go to a process of the job: one that has this
// library, and is pid 1 or a subreaper. Linux does not tell that of another process, so such a
// process marks itself with a named mapping.
#ifndef GPUI_LIFETIME_REAPERS_H
#define GPUI_LIFETIME_REAPERS_H

#include <stdbool.h>

void gpui_mark_if_reaper(void);

bool gpui_job_adopts_orphans(void);

#endif
