// Chooses the one recorder that samples the host, for each folder, boot, PID namespace and user. A
// lock on a hidden file does it, and passes on when its holder ends in any way.
#ifndef GPUI_RECORDER_ELECTION_H
#define GPUI_RECORDER_ELECTION_H

#include <stdbool.h>

// Tries for the lock if need be; always from the same thread.
void gpui_stand_for_election(void);

// The last answer, for any thread.
bool gpui_elected(void);

void gpui_resign(void);

#endif
