// The version of the tool and the library. The packages and the man page take it from here.
#ifndef GPUI_VERSION_H
#define GPUI_VERSION_H

#define GPUI_VERSION "0.1.0"

#endif
