// Compresses an export with zlib.
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "tools/output/export/export.h"

struct packing {
    const struct gpui_export *export;
    gpui_producer *stream;
};

static ssize_t compress_block(void *file, const char *data, size_t size) {
    return (ssize_t)gzfwrite(data, 1, size, file);
}

static bool produce(FILE *out, const void *content) {
    const struct packing *packing = content;
    int descriptor = dup(fileno(out)); // zlib closes its own
    gzFile file = gzdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return false;
    }
    FILE *plain = fopencookie(file, "w", (cookie_io_functions_t){.write = compress_block});
    bool written =
        plain && packing->stream(plain, packing->export) && fflush(plain) == 0 && !ferror(plain);
    int error = errno;
    if (plain) {
        fclose(plain);
    }
    bool closed = gzclose(file) == Z_OK;
    errno = written ? errno : error;
    return written && closed;
}

bool gpui_write_gzipped(const struct gpui_export *export, gpui_producer *stream) {
    return gpui_write_output(&export->output, produce, &(struct packing){export, stream});
}
