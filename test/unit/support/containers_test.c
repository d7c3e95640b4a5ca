#include <inttypes.h>
#include <stdio.h>

#include "harness.h"
#include "support/buffer.h"
#include "support/cursor.h"
#include "support/digits.h"
#include "support/map.h"
#include "support/ranges.h"
#include "support/strings.h"
#include "support/vector.h"

TEST(vector_keeps_items_as_it_grows)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(int) numbers = {0};
    for (int i = 0; i < 1000; i++)
        EXPECT(at_vector_push(&numbers, i));
    int expected = 0;
    at_vector_for_each (number, &numbers)
        EXPECT(*number == expected++);
    ck_assert_int_eq(expected, 1000);
}

TEST(map_finds_entries_and_keeps_their_order)
{
    struct entry {
        uint64_t key, hits;
    };
    AT_AUTO(at_map_deinit) struct at_map map = AT_MAP_INIT(uint64_t, struct entry);
    for (uint64_t i = 0; i < 30000; i++) {
        uint64_t key = i % 10000 << 12;
        ((struct entry *)at_map_get(&map, &key))->hits++;
    }
    ck_assert_uint_eq(map.count, 10000);
    at_map_for_each (struct entry, entry, &map)
        EXPECT(entry->hits == 3 && entry->key == at_map_index(&map, entry) << 12);
    uint64_t absent = 1;
    ck_assert_ptr_null(at_map_find(&map, &absent));
}

TEST(equal_texts_intern_to_one_pointer)
{
    AT_AUTO(at_strings_deinit) struct at_strings strings = {0};
    const char *first = at_strings_intern(&strings, "mainly", 4);
    for (int i = 0; i < 1000; i++) {
        char name[16];
        EXPECT(at_strings_intern(&strings, name, (size_t)sprintf(name, "main%d", i)) != first);
    }
    ck_assert_str_eq(first, "main");
    ck_assert_ptr_eq(at_strings_intern(&strings, "main", 4), first);
}

TEST(buffer_formats_text_of_any_length)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer buffer = {0};
    ck_assert_str_eq(at_buffer_string(&buffer), "");
    at_buffer_printf(&buffer, "%500d", 7);
    at_buffer_text(&buffer, "ab");
    ck_assert_str_eq(at_buffer_string(&buffer) + 498, " 7ab");
    EXPECT_OK(at_buffer_check(&buffer));
    ck_assert_ptr_null(at_buffer_reserve(&buffer, SIZE_MAX));
    EXPECT_ERROR(at_buffer_check(&buffer), "out of memory");
}

TEST(digits_equal_printf)
{
    uint64_t seed = 1, power = 1;
    for (unsigned i = 0; i < 200000; i++) {
        uint64_t value = i < 40 ? power - (i & 1) : at_random(&seed) >> i % 64;
        power *= i & 1 ? 10 : 1;
        char ours[4 * AT_DIGITS_ROOM], theirs[sizeof(ours)];
        *at_put_signed(at_put_hex(at_put_decimal(ours, value), value), (int64_t)value) = '\0';
        sprintf(theirs, "%" PRIu64 "%" PRIx64 "%" PRId64, value, value, (int64_t)value);
        EXPECT(strcmp(ours, theirs) == 0);
    }
}

TEST(cursor_reads_both_orders_and_stops_at_the_end)
{
    const uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7};
    struct at_cursor cursor = {.bytes = {bytes, sizeof(bytes)}};
    ck_assert_uint_eq(at_cursor_u16(&cursor), 0x0201);
    cursor.swapped = true;
    ck_assert_uint_eq(at_cursor_u32(&cursor), 0x03040506);
    ck_assert(!cursor.overrun);
    ck_assert_uint_eq(at_cursor_u64(&cursor), 0);
    ck_assert(cursor.overrun);
    ck_assert(at_cursor_slice(&cursor, 1).overrun);
}

TEST(a_search_of_ranges_gives_one_answer_throughout_its_reach)
{
    for (uint64_t seed = 1; seed <= 50; seed++) {
        AT_AUTO(at_address_ranges_deinit) struct at_address_ranges ranges = {0};
        uint64_t random = seed;
        for (size_t i = 0; i < seed % 25; i++) {
            uint64_t start = at_random_below(&random, 150);
            EXPECT(at_address_ranges_add(&ranges, start, start + at_random_below(&random, 40), i));
        }
        at_address_ranges_sort(&ranges);
        size_t pieces = 0;
        for (uint64_t first = 0; first < 200; pieces++) {
            uint64_t last = first + at_address_ranges_reach(&ranges, first).above;
            const struct at_address_range *answer = at_address_ranges_find(&ranges, first);
            uint64_t address = first;
            for (; address <= last && address < 200; address++) {
                struct at_reach reach = at_address_ranges_reach(&ranges, address);
                EXPECT(address - reach.below == first && address + reach.above == last);
                EXPECT(at_address_ranges_find(&ranges, address) == answer);
            }
            first = address;
        }
        EXPECT(pieces <= 2 * ranges.list.count + 1);
    }
}
