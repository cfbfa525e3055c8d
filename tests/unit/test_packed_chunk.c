// Packing a chunk gives every event back, or leaves the chunk as it is. Both forms bear damage.
#include "tests/unit/support/unit.h"
#include "tools/trace/packed_chunk.h"
#include "tools/trace/plain_chunk.h"

enum {
    EVENTS = 300,
    ROOM = GPUI_CHUNK_PAYLOAD_BYTES + GPUI_OVERREAD_BYTES,
};

static struct gpui_event events[EVENTS];
static uint8_t records[ROOM];
static uint8_t packed[ROOM];

static uint64_t any_size(void) {
    return (unit_random(UINT32_MAX) << 32 | unit_random(UINT32_MAX)) >> unit_random(64);
}

// A few patterns that recur, with times and correlations of every size, in no order.
static size_t make_records(void) {
    struct gpui_codec codec = {0};
    size_t size = 0;
    for (uint32_t i = 0; i < EVENTS; i++) {
        struct gpui_event *event = &events[i];
        *event = (struct gpui_event){(enum gpui_kind)unit_random(3), i, {{0}}};
        event->fields.call =
            (struct gpui_call){.span = {any_size(), any_size()},
                               .correlation = unit_random(2) ? i + 1 : unit_random(2) * any_size(),
                               .name = unit_random(4),
                               .destination_device = unit_random(20) ? 0 : any_size()};
        size += gpui_encode(&codec, event->kind, &event->fields, (struct gpui_bytes){0},
                            records + size);
    }
    return size;
}

// Returns how many events it gave, which must be the first ones.
static size_t read_back(size_t size, bool *damaged) {
    struct gpui_packed_reader reader = {0};
    gpui_packed_start(&reader, (struct gpui_bytes){packed, size}, EVENTS);
    size_t count = 0;
    for (const struct gpui_event *event; (event = gpui_packed_next(&reader, ~0U)); count++) {
        assert_memory_equal(event, &events[count], sizeof *event);
    }
    free(reader.patterns.all.items);
    *damaged = reader.damaged;
    return count;
}

TEST(packed_chunks_give_every_event_back) {
    for (int round = 0; round < 50; round++) {
        bool damaged = true;
        size_t size = gpui_pack_chunk((struct gpui_bytes){records, make_records()}, EVENTS, packed);
        assert_int_equal(read_back(size, &damaged), EVENTS);
        assert_false(damaged);
        assert_in_range(read_back(unit_random(size), &damaged), 0, EVENTS - 1);
        assert_true(damaged);
    }
}

TEST(packing_refuses_what_it_would_lose) {
    const struct {
        size_t events;
        size_t size;
        uint8_t bytes[8];
    } endings[] = {
        {0, 3, {GPUI_EVENT_KINDS, 1, 0}},                       // a later version's kind
        {1, 7, {GPUI_CALL_SYNC, 5, 0x80, 0x80, 0x80, 0x40, 2}}, // its field
        {1, 4, {GPUI_CALL_SYNC, 2, 0, 'x'}},                    // its tail
        {1, 3, {GPUI_CALL_SYNC, 2, 1}},                         // cut short
        {0, 3, {GPUI_CALL_SYNC, 1, 0}},                         // not counted
        {1, 0, {0}},                                            // counted, and not there
    };
    size_t size = make_records();
    for (size_t i = 0; i < GPUI_COUNT_OF(endings); i++) {
        memcpy(records + size, endings[i].bytes, endings[i].size);
        assert_int_equal(gpui_pack_chunk((struct gpui_bytes){records, size + endings[i].size},
                                         EVENTS + endings[i].events, packed),
                         0);
    }
    memcpy(records + size, endings[4].bytes, 3);
    assert_true(gpui_pack_chunk((struct gpui_bytes){records, size + 3}, EVENTS + 1, packed));
}

// On the heap and with no room to spare, so that ASan sees a read too far.
static uint8_t *damaged_copy(const uint8_t *bytes, size_t size) {
    uint8_t *copy = memcpy(gpui_allocate(size + GPUI_OVERREAD_BYTES, 1), bytes, size);
    memset(copy + size, 0xff, GPUI_OVERREAD_BYTES);
    for (uint64_t faults = unit_random(4); faults; faults--) {
        size_t at = unit_random(size);
        memset(copy + at, (int)unit_random(256),
               gpui_min(size - at, 1 + unit_random(2) * unit_random(12)));
    }
    return copy;
}

TEST(a_damaged_packed_chunk_gives_all_its_events_or_says_so) {
    size_t size = gpui_pack_chunk((struct gpui_bytes){records, make_records()}, EVENTS, packed);
    struct gpui_packed_reader reader = {0};
    for (int round = 0; round < 3000; round++) {
        uint8_t *copy = damaged_copy(packed, size);
        gpui_packed_start(&reader, (struct gpui_bytes){copy, size}, EVENTS);
        size_t count = 0;
        for (const struct gpui_event *event; (event = gpui_packed_next(&reader, ~0U)); count++) {
            assert_in_range(event->kind, 0, GPUI_EVENT_KINDS - 1);
        }
        assert_int_equal(count < EVENTS, reader.damaged);
        free(copy);
    }
    free(reader.patterns.all.items);
}

TEST(the_fast_reader_agrees_with_the_codec_on_damaged_chunks) {
    size_t size = make_records();
    for (int round = 0; round < 3000; round++) {
        uint8_t *copy = damaged_copy(records, size);
        struct gpui_plain_reader reader;
        gpui_plain_start(&reader, (struct gpui_bytes){copy, size});
        struct gpui_bytes input = {copy, size};
        struct gpui_codec codec = {0};
        for (struct gpui_record record; gpui_decode(&codec, &input, &record);) {
            if (record.kind < GPUI_EVENT_KINDS) {
                const struct gpui_event *event = gpui_plain_next(&reader, ~0U, NULL);
                assert_true(
                    event && event->kind == record.kind &&
                    !memcmp(event->fields.words, record.fields.words, sizeof record.fields.words));
            }
        }
        if (!input.size || input.data[0] < GPUI_EVENT_KINDS) { // it does not look into other kinds
            assert_null(gpui_plain_next(&reader, ~0U, NULL));
            assert_int_equal(reader.is_whole, input.size == 0);
        }
        free(copy);
    }
}
