// Records come back as they went in, and a reader survives cut input and later versions.
#include "common/format/codec.h"
#include "tests/unit/support/unit.h"

static const struct gpui_bytes no_tail = {0};

TEST(varints_round_trip_at_every_length) {
    for (unsigned bits = 1; bits <= 64; bits++) {
        uint64_t values[] = {UINT64_C(1) << (bits - 1), UINT64_MAX >> (64 - bits)};
        for (size_t i = 0; i < GPUI_COUNT_OF(values); i++) {
            uint8_t packed[GPUI_MAX_VARINT_BYTES];
            struct gpui_bytes input = {packed, gpui_varint_put(packed, values[i])};
            assert_int_equal(input.size, (bits + 6) / 7);
            uint64_t value = 0;
            assert_true(gpui_varint_take(&input, &value));
            assert_int_equal(value, values[i]);
            assert_int_equal(input.size, 0);
        }
    }
}

TEST(a_varint_that_does_not_end_is_refused) {
    const uint8_t packed[] = {0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01};
    for (size_t size = 0; size <= sizeof packed; size++) {
        struct gpui_bytes input = {packed, size};
        uint64_t value = 0;
        assert_false(gpui_varint_take(&input, &value));
        assert_int_equal(input.size, size);
    }
}

struct channel {
    struct gpui_codec writer;
    struct gpui_codec reader;
};

// Returns the packed size.
static size_t round_trip(struct channel *channel, unsigned kind, const union gpui_fields *fields,
                         size_t field_bytes) {
    uint8_t packed[GPUI_MAX_PACKED_BYTES];
    size_t size = gpui_encode(&channel->writer, kind, fields, no_tail, packed);
    assert_in_range(size, 1, sizeof packed);
    struct gpui_bytes input = {packed, size};
    struct gpui_record record = {0};
    assert_true(gpui_decode(&channel->reader, &input, &record));
    assert_int_equal(record.kind, kind);
    assert_memory_equal(&record.fields, fields, field_bytes);
    assert_int_equal(record.tail.size, 0);
    assert_int_equal(input.size, 0);
    return size;
}

TEST(interleaved_kinds_round_trip) {
    static const struct {
        enum gpui_kind kind;
        size_t bytes;
    } kinds[] = {
        {GPUI_CALL_LAUNCH, sizeof(struct gpui_call)},
        {GPUI_CALL_OTHER, sizeof(struct gpui_call)},
        {GPUI_WORK_KERNEL, sizeof(struct gpui_work)},
        {GPUI_WORK_GRAPH, sizeof(struct gpui_work)},
        {GPUI_THREAD_SAMPLE, sizeof(struct gpui_thread_sample)},
        {GPUI_NAME_SYMBOL, sizeof(struct gpui_name)},
    };
    struct channel channel = {0};
    union gpui_fields fields = {0};
    for (int i = 0; i < 5000; i++) {
        fields.words[unit_random(GPUI_MAX_FIELDS)] = unit_random(UINT32_MAX) << unit_random(40);
        size_t pick = unit_random(GPUI_COUNT_OF(kinds));
        round_trip(&channel, kinds[pick].kind, &fields, kinds[pick].bytes);
    }
}

TEST(extreme_changes_round_trip_within_the_size_bound) {
    const uint64_t values[] = {UINT64_C(1) << 63, 0, UINT64_MAX, INT64_MAX, 0, INT64_MAX, 1};
    struct channel channel = {0};
    for (size_t i = 0; i < GPUI_COUNT_OF(values); i++) {
        union gpui_fields fields;
        for (int field = 0; field < GPUI_MAX_FIELDS; field++) {
            fields.words[field] = values[i];
        }
        round_trip(&channel, GPUI_CALL_COPY, &fields, sizeof fields);
    }
}

TEST(unchanged_fields_cost_nothing) {
    struct channel channel = {0};
    union gpui_fields fields = {.call = {.span = {GPUI_SECOND, 4000}, .bytes = 1 << 30, .tid = 77}};
    round_trip(&channel, GPUI_CALL_COPY, &fields, sizeof fields);
    assert_int_equal(round_trip(&channel, GPUI_CALL_COPY, &fields, sizeof fields), 3);
}

// Traces outlive the program that wrote them, so a round trip is not enough.
TEST(the_packed_form_is_the_released_one) {
    struct gpui_codec codec = {0};
    union gpui_fields fields = {.work = {.span = {300, 0}, .correlation = UINT64_MAX}};
    const uint8_t expected[] = {5, 5, 0x05, 0xd8, 0x04, 0x01, 'x'};
    uint8_t packed[GPUI_MAX_PACKED_BYTES + 1];
    struct gpui_bytes tail = {(const uint8_t *)"x", 1};
    assert_int_equal(gpui_encode(&codec, GPUI_WORK_KERNEL, &fields, tail, packed), sizeof expected);
    assert_memory_equal(packed, expected, sizeof expected);
}

TEST(the_longest_tail_round_trips) {
    static uint8_t text[GPUI_MAX_TAIL_BYTES];
    static uint8_t packed[GPUI_MAX_PACKED_BYTES + sizeof text];
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (uint8_t)unit_random(256);
    }
    struct channel channel = {0};
    union gpui_fields fields = {.name.id = 9};
    struct gpui_bytes input = {packed, gpui_encode(&channel.writer, GPUI_NAME_TEXT, &fields,
                                                   (struct gpui_bytes){text, sizeof text}, packed)};
    struct gpui_record record = {0};
    assert_true(gpui_decode(&channel.reader, &input, &record));
    assert_int_equal(record.fields.name.id, 9);
    assert_int_equal(record.tail.size, sizeof text);
    assert_memory_equal(record.tail.data, text, sizeof text);
}

TEST(a_record_cut_anywhere_is_refused_and_left) {
    struct channel channel = {0};
    union gpui_fields fields = {.call = {.span = {GPUI_SECOND, 4000}, .tid = 77}};
    uint8_t packed[GPUI_MAX_PACKED_BYTES];
    size_t whole = gpui_encode(&channel.writer, GPUI_CALL_SYNC, &fields, no_tail, packed);
    struct gpui_record record = {0};
    for (size_t size = 0; size < whole; size++) {
        struct gpui_bytes input = {packed, size};
        assert_false(gpui_decode(&channel.reader, &input, &record));
        assert_int_equal(input.size, size);
    }
    assert_true(gpui_decode(&channel.reader, &(struct gpui_bytes){packed, whole}, &record));
    assert_memory_equal(&record.fields, &fields, sizeof fields);
}

TEST(a_record_with_fewer_fields_than_its_mask_is_refused) {
    const uint8_t packed[] = {GPUI_CALL_SYNC, 2, 0x03, 0x02, 0x02};
    struct gpui_codec codec = {0};
    struct gpui_record record;
    assert_false(gpui_decode(&codec, &(struct gpui_bytes){packed, sizeof packed}, &record));
}

TEST(unknown_kinds_are_stepped_over) {
    // clang-format off
    const uint8_t packed[] = {
        GPUI_EVENT_KINDS - 1, 3, 0x01, 0x7e, 'a',
        200,                  4, 0x03, 0x7e, 0x7e, 'b',
        GPUI_CALL_SYNC,       2, 0x01, 0x0e,
    };
    // clang-format on
    struct gpui_bytes input = {packed, sizeof packed};
    struct gpui_codec codec = {0};
    struct gpui_record record = {0};
    for (int i = 0; i < 3; i++) {
        assert_true(gpui_decode(&codec, &input, &record));
    }
    assert_int_equal(record.kind, GPUI_CALL_SYNC);
    assert_int_equal(record.fields.span.start_ns, 7);
    assert_int_equal(record.fields.span.duration_ns, 0);
}

TEST(unknown_fields_are_stepped_over) {
    uint8_t packed[32] = {GPUI_CALL_LAUNCH};
    size_t size = 2;
    size += gpui_varint_put(packed + size, 1 | UINT64_C(1) << GPUI_MAX_FIELDS | UINT64_C(1) << 63);
    for (uint8_t change = 2; change <= 6; change += 2) {
        packed[size++] = change;
    }
    packed[size++] = 't';
    packed[1] = (uint8_t)(size - 2);
    struct gpui_codec codec = {0};
    struct gpui_record record = {0};
    assert_true(gpui_decode(&codec, &(struct gpui_bytes){packed, size}, &record));
    const struct gpui_codec expected = {.previous[GPUI_CALL_LAUNCH].span.start_ns = 1};
    assert_memory_equal(&codec, &expected, sizeof codec);
    assert_int_equal(record.tail.size, 1);
    assert_memory_equal(record.tail.data, "t", 1);
}
