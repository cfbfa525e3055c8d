// Stands in for sqlite.c where sqlite3.h is missing.
#include "tools/output/export/export.h"

bool gpui_write_sqlite(const struct gpui_export *export) {
    gpui_message("cannot write %s: this build has no SQLite. Use --format csv, or install "
                 "libsqlite3-dev (sqlite-devel) and run make again",
                 export->path);
    return false;
}
