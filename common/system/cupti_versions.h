// What each version of CUPTI can be used for.
#ifndef GPUI_SYSTEM_CUPTI_VERSIONS_H
#define GPUI_SYSTEM_CUPTI_VERSIONS_H

#include <stdbool.h>
#include <stdint.h>

// Whether the records of this CUPTI have the layout in cupti_abi.h.
bool gpui_cupti_version_known(uint32_t version);
bool gpui_cupti_can_time_whole_graphs(uint32_t version);
bool gpui_cupti_can_finalise(uint32_t version);
bool gpui_cupti_disables_at_once(uint32_t version);

#endif
