// Turns a merged file back into traces, PREFIX-N.gpui, to seed the fuzzer of traces.
#include "tests/fuzz/parts.h"

static struct parts parts;
static uint8_t bytes[MAX_PARTS * GPUI_CHUNK_BYTES];

static bool write_trace(const char *prefix, size_t first) {
    size_t size = parts_write_trace(&parts.items[first], parts.count - first, bytes, sizeof bytes);
    char *path = gpui_format("%s-%zu" GPUI_TRACE_SUFFIX, prefix, first);
    FILE *out = fopen(path, "wb");
    free(path);
    bool written = out && fwrite(bytes, size, 1, out) == 1;
    return out && fclose(out) == 0 && written;
}

int main(int argc, char **argv) {
    FILE *in = argc == 3 ? fopen(argv[1], "rb") : NULL;
    if (!in) {
        fputs("usage: unpack MERGED PREFIX\n", stderr);
        return 2;
    }
    parts_read(&parts, (struct gpui_bytes){bytes, fread(bytes, 1, sizeof bytes, in)});
    fclose(in);
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.items[i].section.kind == GPUI_SECTION_PROCESS && !write_trace(argv[2], i)) {
            perror(argv[2]);
            return 1;
        }
    }
    return 0;
}
