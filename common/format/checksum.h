// The checksums of a trace: CRC-32 as in zlib and gzip. The recorder may link nothing but libc.
#ifndef GPUI_FORMAT_CHECKSUM_H
#define GPUI_FORMAT_CHECKSUM_H

#include <stddef.h>

#include "common/format/trace.h"

// Continues `crc`, which is 0 at first.
uint32_t gpui_crc32(uint32_t crc, const void *data, size_t size);

// What the field `checksum` should hold.
uint32_t gpui_header_checksum(const union gpui_header_page *page);
uint32_t gpui_chunk_header_checksum(const struct gpui_chunk_header *header);

#endif
