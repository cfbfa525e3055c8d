// The formats in which a run is handed to other tools (docs/export.md).
#ifndef GPUI_EXPORT_EXPORT_H
#define GPUI_EXPORT_EXPORT_H

#include "tools/trace/output_file.h"
#include "tools/trace/process.h"

struct gpui_export {
    const gpui_processes *processes; // in order of their start
    struct gpui_output output;
};

// A format has either of the two functions.
struct gpui_export_format {
    const char *name;
    gpui_producer *stream;                           // its content is the gpui_export
    bool (*write)(const struct gpui_export *export); // false, with a message, if it fails
};

bool gpui_stream_perfetto(FILE *out, const void *export);
bool gpui_stream_csv(FILE *out, const void *export);
bool gpui_stream_folded(FILE *out, const void *export);
bool gpui_write_hta(const struct gpui_export *export);
bool gpui_write_sqlite(const struct gpui_export *export);

// Compresses what `stream` gives. False, with a message, if it fails.
bool gpui_write_gzipped(const struct gpui_export *export, gpui_producer *stream);

#endif
