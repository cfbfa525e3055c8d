// Says who and where this process is, as the header of its trace.
#ifndef GPUI_LIFETIME_IDENTITY_H
#define GPUI_LIFETIME_IDENTITY_H

#include "libgpuinterpose/lifetime/settings.h"

void gpui_identify(const struct gpui_settings *settings, struct gpui_header *header);

#endif
