// Says who and where this process is, as the header of its trace.
#ifndef GPUI_SUPPORT_IDENTITY_H
#define GPUI_SUPPORT_IDENTITY_H

#include "libgpuinterpose/support/settings.h"

void gpui_identify(const struct gpui_settings *settings, struct gpui_header *header);

#endif
