#include <pthread.h>

#include "common.h"
#include "support/a64.h"
#include "support/file.h"
#include "support/ranges.h"
#include "support/text.h"

static const char *const a64_programs[] = {
    FIXTURES "pie",
    FIXTURES "fixed",
    FIXTURES "guarded",
#ifdef HAVE_LLD
    FIXTURES "lld",
#endif
};

#define FOR_EACH_PROGRAM(image)                                                                    \
    struct at_image *image;                                                                        \
    for (size_t n_ = 0; n_ < AT_COUNT(a64_programs) && (image = open_image(a64_programs[n_])); n_++)

static uint64_t offset_of(struct at_image *image, uint64_t address)
{
    uint64_t offset, back;
    ck_assert(at_image_offset(image, address, &offset));
    ck_assert(at_image_address(image, offset, &back));
    ck_assert_uint_eq(back, address);
    return offset;
}

static uint64_t inlined_nop(struct at_image *image)
{
    uint64_t address = function_named(image, "outer")->address;
    while (word_at(image, offset_of(image, address)) != NOP)
        address += 4;
    return address;
}

TEST(offsets_lead_to_the_code_of_a_symbol)
{
    FOR_EACH_PROGRAM(image)
    {
        uint64_t start = function_named(image, "_start")->address, unused;
        ck_assert_uint_eq(word_at(image, offset_of(image, start)), NOP);
        ck_assert_uint_eq(word_at(image, offset_of(image, start + 8)), 0);
        ck_assert(!at_image_address(image, 1 << 30, &unused));
        ck_assert_uint_eq(at_image_code(image, 1 << 30).size, 0);
    }
}

TEST(labels_extend_to_the_next_symbol_but_do_not_split_a_function)
{
    FOR_EACH_PROGRAM(image)
    {
        const struct at_symbol *start = function_named(image, "_start");
        ck_assert_uint_eq(start->size, 16);
        ck_assert_str_eq(name_at(image, start->address + 8), "_start");
        ck_assert_str_eq(name_at(image, start->address + 16), "_text");
        ck_assert_str_eq(name_at(image, inlined_nop(image)), "outer");
        ck_assert_str_eq(name_at(image, 4), "");
    }
}

TEST(names_are_demangled_and_the_public_alias_wins)
{
    FOR_EACH_PROGRAM(image)
    {
        ck_assert_str_eq(function_named(image, "shape::area")->linkage_name, "_ZN5shape4areaEi");
        ck_assert(function_named(image, "core::fmt::write"));
        ck_assert(function_named(image, "crate::module::item"));
        ck_assert(function_named(image, "public_name"));
        for (size_t i = 1; i < at_image_function_count(image); i++)
            EXPECT(at_image_function_at(image, i - 1)->address <
                   at_image_function_at(image, i)->address);
    }
}

TEST(calls_land_on_named_plt_stubs)
{
    FOR_EACH_PROGRAM(image)
    {
        const struct at_symbol *outer = function_named(image, "outer");
        const char *expected[] = {"imported@plt", "also_imported@plt"};
        size_t calls = 0;
        for (uint64_t at = outer->address; at < outer->address + outer->size; at += 4) {
            struct at_a64_instruction call = at_a64_classify(word_at(image, offset_of(image, at)));
            if (call.type != AT_A64_CALL)
                continue;
            ck_assert_uint_lt(calls, 2);
            ck_assert_str_eq(name_at(image, at + call.displacement), expected[calls]);
            ck_assert_str_eq(name_at(image, at + call.displacement + 12), expected[calls]);
            calls++;
        }
        ck_assert_uint_eq(calls, 2);
    }
}

static size_t bytes_of_variable(struct at_image *image, const char *name)
{
    const struct at_segment *segments;
    size_t count = at_image_segments(image, &segments), bytes = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t at = 0; at < segments[i].memory_size; at++) {
            const struct at_symbol *symbol = at_image_variable(image, segments[i].address + at);
            bytes += symbol && strcmp(symbol->name, name) == 0;
        }
    }
    return bytes;
}

TEST(variables_cover_their_bytes)
{
    FOR_EACH_PROGRAM(image)
    {
        ck_assert_uint_eq(bytes_of_variable(image, "counters"), 64);
        ck_assert_uint_eq(bytes_of_variable(image, "zeroed"), 64);
        ck_assert_uint_eq(bytes_of_variable(image, "outer"), 0);
    }
}

TEST(inlined_calls_give_a_stack)
{
    static const struct at_frame expected[] = {
        {.function = "inner", .line = 10, .function_line = 8},
        {.function = "middle", .line = 15, .function_line = 13},
        {.function = "outer", .line = 20, .function_line = 18},
    };
    FOR_EACH_PROGRAM(image)
    {
        struct at_frame frames[8];
        ck_assert_uint_eq(at_image_frames(image, inlined_nop(image), frames, 2), 2);
        ck_assert_uint_eq(at_image_frames(image, inlined_nop(image), frames, 8), 3);
        for (size_t i = 0; i < AT_COUNT(expected); i++) {
            ck_assert_str_eq(frames[i].function, expected[i].function);
            ck_assert_uint_eq(frames[i].line, expected[i].line);
            ck_assert_uint_eq(frames[i].column, 5);
            ck_assert_uint_eq(frames[i].function_line, expected[i].function_line);
            ck_assert(frames[i].file[0] == '/');
            ck_assert(at_ends_with(frames[i].file, "/image/fixtures/program.c"));
        }
        ck_assert(!at_image_line(image, 4, frames));
        ck_assert_uint_eq(at_image_frames(image, 4, frames, 8), 0);
    }
}

TEST(a_loop_has_discriminators)
{
    struct at_image *image = open_image(FIXTURES "pie");
    const struct at_symbol *sum = function_named(image, "sum");
    uint32_t seen = 0;
    struct at_frame frame;
    for (uint64_t at = 0; at < sum->size; at += 4)
        if (at_image_line(image, sum->address + at, &frame))
            seen |= frame.discriminator;
    ck_assert_uint_ne(seen, 0);
}

TEST(thumb_functions_start_at_even_addresses)
{
#ifndef HAVE_LLD
    test_skip("clang or lld is missing");
    return;
#endif
    struct at_image *image = open_image(FIXTURES "thumb");
    const struct at_symbol *outer = function_named(image, "outer");
    ck_assert_uint_eq(outer->address % 2, 0);
    ck_assert_uint_eq(line_of(image, "outer"), 19);
    ck_assert(function_named(image, "imported@plt"));
    for (size_t i = 0; i < at_image_function_count(image); i++)
        EXPECT(at_image_function_at(image, i)->name[0] != '$');
}

struct survey {
    pthread_t thread;
    struct at_image *image;
    size_t total;
};

static size_t count_frames(struct at_image *image)
{
    size_t total = 0;
    struct at_frame frames[4];
    for (uint64_t address = 0; address < 0x1000; address += 4)
        total += at_image_frames(image, address, frames, 4) + strlen(name_at(image, address));
    return total;
}

static void *run_survey(void *argument)
{
    struct survey *survey = argument;
    survey->total = count_frames(survey->image);
    return NULL;
}

TEST(threads_that_race_to_load_agree)
{
    size_t alone = count_frames(open_image(FIXTURES "pie"));
    ck_assert_uint_gt(alone, 0);
    struct at_image *image = open_image(FIXTURES "pie.zlib");
    struct survey surveys[4];
    for (size_t i = 0; i < AT_COUNT(surveys); i++) {
        surveys[i].image = image;
        ck_assert_int_eq(pthread_create(&surveys[i].thread, NULL, run_survey, &surveys[i]), 0);
    }
    for (size_t i = 0; i < AT_COUNT(surveys); i++) {
        pthread_join(surveys[i].thread, NULL);
        ck_assert_uint_eq(surveys[i].total, alone);
    }
}

TEST(damaged_files_are_refused_or_read_within_bounds)
{
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    EXPECT_OK(at_file_init(&file, FIXTURES "pie"));
    size_t size = file.bytes.size, tail = 6000; /* the tables and the DWARF */
    AT_AUTO_FREE uint8_t *copy = malloc(size);
    unsigned seed = 1, found = 0;
    for (int round = 0; round < 200; round++) {
        memcpy(copy, file.bytes.data, size);
        for (int i = 0; i < 12; i++) {
            size_t at = (size_t)rand_r(&seed) % tail;
            copy[i % 4 ? size - 1 - at : at % 2048] = (uint8_t)rand_r(&seed);
        }
        struct at_image *image = open_image(test_write("damaged", copy, size));
        const struct at_image_status *status = at_image_status(image);
        EXPECT(status->state == AT_IMAGE_FOUND || (status->reason && !count_frames(image)));
        found += count_frames(image) > 0;
    }
    ck_assert_uint_gt(found, 0);
}

TEST(overlapping_ranges_match_a_linear_search)
{
    AT_AUTO(at_address_ranges_deinit) struct at_address_ranges ranges = {0};
    unsigned seed = 2;
    for (size_t i = 0; i < 300; i++) {
        uint64_t start = (uint64_t)rand_r(&seed) % 2000;
        EXPECT(
            at_address_ranges_add(&ranges, start, start + rand_r(&seed) % (i % 20 ? 8 : 200), i));
    }
    at_address_ranges_sort(&ranges);
    for (uint64_t address = 0; address < 2300; address++) {
        const struct at_address_range *last = NULL;
        at_vector_for_each (range, &ranges.list)
            if (range->start <= address && address < range->end)
                last = range;
        EXPECT(at_address_ranges_find(&ranges, address) == last);
    }
}
