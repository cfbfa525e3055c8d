// Stands in for gzip_zlib.c where zlib.h is missing.
#include "tools/output/export/export.h"

bool gpui_write_gzipped(const struct gpui_export *export, gpui_producer *stream) {
    (void)stream;
    gpui_message("cannot write %s: this build has no zlib. Leave out the .gz, or install "
                 "zlib1g-dev (zlib-devel) and run make again",
                 export->path);
    return false;
}
