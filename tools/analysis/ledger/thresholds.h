// The thresholds that mean the same in several measurements and causes.
#ifndef GPUI_ANALYSIS_LEDGER_THRESHOLDS_H
#define GPUI_ANALYSIS_LEDGER_THRESHOLDS_H

#include "common/system/clock.h"

// What takes less of the time than this is worth no note, and is no ground for a suspicion.
#define GPUI_NOTABLE_SHARE 0.1

// A core is idle, or full, if it is so for this much of the time: daemons wake now and then.
#define GPUI_NEARLY_ALWAYS 0.85

// Less of a core than this is a daemon's, or that of a process that rests.
#define GPUI_MIN_LOAD 0.25

// The same work's time varies this much by itself, with clocks and cache layout.
#define GPUI_WORK_VARIATION 1.15

// Amounts that are only sampled or estimated are alike in two runs within this factor.
#define GPUI_ALIKE_RATIO 1.25

// A thread that is woken, or has lost its core, gets one in about this long.
#define GPUI_SCHEDULER_TURN_NS (3.0 * GPUI_MS)

#endif
