// How much of a disk, or of a quota on it, a trace may take.
#ifndef GPUI_RECORDER_FREE_SPACE_H
#define GPUI_RECORDER_FREE_SPACE_H

#include <stdint.h>

#define GPUI_DISK_RESERVE_TEXT "a tenth of the disk or quota, or 2 GB, is left free"

// What may be written to this file before it is time to ask again.
uint64_t gpui_spare_bytes(int descriptor);

#endif
