// The checksum is zlib's, at every length and alignment, whole or in two parts.
#include <zlib.h>

#include "common/format/checksum.h"
#include "tests/unit/support/unit.h"

TEST(the_checksum_is_the_usual_crc32) {
    uint8_t bytes[512];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (uint8_t)unit_random(256);
    }
    for (size_t size = 0; size <= sizeof bytes; size++) {
        const uint8_t *data = bytes + sizeof bytes - size;
        uLong expected = crc32(0, data, (uInt)size);
        size_t first = size / 3;
        assert_int_equal(gpui_crc32(0, data, size), expected);
        assert_int_equal(gpui_crc32(gpui_crc32(0, data, first), data + first, size - first),
                         expected);
    }
}
