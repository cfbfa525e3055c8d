// Marks what every launch runs. The driver pushes it out of the caches between two launches, so it
// is laid out together, to come back from few pages.
#ifndef GPUI_SYSTEM_HOT_H
#define GPUI_SYSTEM_HOT_H

#define GPUI_HOT __attribute__((hot))
#define GPUI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GPUI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
