// The names of NVTX's ranges and domains. They are kept with no lock and in a fixed space, from
// before there is a trace, and never move. NULL is no name.
#ifndef GPUI_NVTX_RANGE_NAMES_H
#define GPUI_NVTX_RANGE_NAMES_H

#include <stddef.h>
#include <stdint.h>

struct gpui_range_name;

// As the space fills, new names have their numbers blanked, and at last all are "(other)".
const struct gpui_range_name *gpui_range_name(const char *text);
const struct gpui_range_name *gpui_range_name_wide(const wchar_t *text);

// The name that the program was given as this handle; NULL if it had it from elsewhere.
const struct gpui_range_name *gpui_range_name_at(const void *handle);

// Its number among the trace's texts, where it is written the first time.
uint32_t gpui_range_name_id(const struct gpui_range_name *name);

// In a forked child: the names stay, and are written again to its own trace.
void gpui_range_names_forget_ids(void);

#endif
