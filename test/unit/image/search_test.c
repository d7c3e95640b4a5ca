#include <elf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common.h"
#include "support/file.h"

static const struct at_image_request app = {.path = "/opt/none/app", .build_id = KNOWN_ID};
static const struct at_image_search nowhere;

static void expect_refusal(struct at_image *image, enum at_image_state state, const char *reason)
{
    uint64_t address;
    ck_assert_int_eq(at_image_status(image)->state, state);
    ck_assert_ptr_nonnull(strstr(at_image_status(image)->reason, reason));
    ck_assert(!at_image_address(image, 0, &address));
    ck_assert_uint_eq(at_image_function_count(image), 0);
    ck_assert_uint_eq(at_image_code(image, 0).size, 0);
}

static void expect_found(struct at_image *image, const char *path)
{
    ck_assert_int_eq(at_image_status(image)->state, AT_IMAGE_FOUND);
    ck_assert_str_eq(at_image_status(image)->found_path, path);
}

TEST(equal_requests_share_an_image_even_if_missing)
{
    AT_AUTO(at_image_set_destroyp) struct at_image_set *set = NULL;
    struct at_image *first, *same, *other;
    char path[] = "/opt/none/app";
    EXPECT_OK(at_image_set_create(&nowhere, &set));
    EXPECT_OK(at_image_set_get(set, &(struct at_image_request){.path = path}, &first));
    path[1] = 'x';
    EXPECT_OK(at_image_set_get(set, &(struct at_image_request){.path = app.path}, &same));
    EXPECT_OK(at_image_set_get(set, &app, &other));
    ck_assert(first == same && first != other);
    ck_assert_int_eq(at_image_status(first)->state, AT_IMAGE_MISSING);
    ck_assert_str_eq(at_image_status(first)->path, app.path);
    EXPECT_OK(at_image_set_check(set));
}

TEST(an_image_gets_the_threads_of_its_search)
{
    ck_assert_uint_eq(at_image_threads(find_image((struct at_image_search){.threads = 3}, app)), 3);
    ck_assert_uint_eq(at_image_threads(find_image((struct at_image_search){0}, app)), 1);
}

TEST(an_image_gets_no_more_threads_while_workers_share_it)
{
    struct at_image *image = find_image((struct at_image_search){.threads = 3}, app);
    struct at_image_sharing alone, shared;
    at_image_sharing_init(&alone, at_image_owner(image), 1);
    ck_assert_uint_eq(at_image_threads(image), 3);
    at_image_sharing_init(&shared, at_image_owner(image), 2);
    ck_assert_uint_eq(at_image_threads(image), 1);
    at_image_sharing_deinit(&shared);
    ck_assert_uint_eq(at_image_threads(image), 3);
    at_image_sharing_deinit(&alone);
}

TEST(named_files_must_be_usable)
{
    struct at_image_set *set;
    struct at_image_file text = {.path = test_write_text("text", "no ELF")};
    struct at_image_search search = {.files = &text, .file_count = 1};
    EXPECT_ERROR(at_image_set_create(&search, &set), "text: not an ELF file");
    search = (struct at_image_search){.vmlinux = test_path("absent")};
    EXPECT_ERROR(at_image_set_create(&search, &set), "No such file");
    search = (struct at_image_search){.kallsyms = test_path("absent")};
    EXPECT_ERROR(at_image_set_create(&search, &set), "No such file");
    search = (struct at_image_search){.symfs = text.path};
    EXPECT_ERROR(at_image_set_create(&search, &set), "Not a directory");
    search = (struct at_image_search){.buildid_dir = test_path("absent")};
    EXPECT_ERROR(at_image_set_create(&search, &set), "No such file");
}

TEST(another_build_is_refused)
{
    struct at_image_request request = {.path = FIXTURES "pie", .build_id = OTHER_ID};
    expect_refusal(find_image(nowhere, request), AT_IMAGE_MISMATCH, "ab" ID_TAIL);
    request.path = FIXTURES "fixed";
    expect_refusal(find_image(nowhere, request), AT_IMAGE_MISMATCH, "absent");
    ck_assert(
        at_build_id_equal(&at_image_status(open_image(FIXTURES "pie"))->build_id, &app.build_id));
}

TEST(unusable_files_are_refused)
{
    ck_assert_int_eq(mkfifo(test_path("fifo"), 0600), 0);
    expect_refusal(open_image(test_path("fifo")), AT_IMAGE_UNUSABLE, "not a regular file");
    expect_refusal(open_image(test_write_text("empty", "")), AT_IMAGE_UNUSABLE, "not an ELF");
    struct at_image_request code = {.path = FIXTURES "pie.debug", .needs_code = true};
    expect_refusal(find_image(nowhere, code), AT_IMAGE_UNUSABLE, "no code");

    AT_AUTO(at_file_deinit) struct at_file file = {0};
    EXPECT_OK(at_file_init(&file, FIXTURES "pie"));
    expect_refusal(open_image(test_write("cut", file.bytes.data, 1000)), AT_IMAGE_UNUSABLE, "cut");
    AT_AUTO_FREE Elf64_Ehdr *copy = malloc(file.bytes.size);
    memcpy(copy, file.bytes.data, file.bytes.size);
    copy->e_machine = EM_X86_64;
    expect_refusal(open_image(test_write("x86", copy, file.bytes.size)), AT_IMAGE_UNUSABLE, "Arm");
}

TEST(symfs_replaces_the_root)
{
    struct at_image_search search = {.symfs = test_path("root")};
    const char *flat = install(FIXTURES "pie", "root/app");
    expect_found(find_image(search, app), flat);
    const char *nested = install(FIXTURES "pie", "root/opt/none/app");
    expect_found(find_image(search, app), nested);
    struct at_image *outside =
        find_image(search, (struct at_image_request){.path = FIXTURES "pie"});
    ck_assert_int_eq(at_image_status(outside)->state, AT_IMAGE_MISSING);
}

TEST(the_cache_serves_when_the_file_was_rebuilt)
{
    struct at_image_request request = {.path = install(FIXTURES "library.so", "app"),
                                       .build_id = KNOWN_ID};
    const char *cached = install(FIXTURES "pie.stripped", "cache/.build-id/ab/" ID_TAIL "/elf");
    expect_found(find_image(nowhere, request), cached);
    ck_assert_uint_eq(line_of(find_image(nowhere, request), "outer"), 0);
    install(FIXTURES "pie.debug", "cache/.build-id/ab/" ID_TAIL "/debug");
    ck_assert_uint_eq(line_of(find_image(nowhere, request), "outer"), 19);
}

TEST(old_and_linkless_caches_serve)
{
    const char *vdso = install(FIXTURES "pie", "cache/[vdso]/ab" ID_TAIL "/vdso");
    struct at_image_request request = {AT_IMAGE_VDSO, "[vdso]", .build_id = KNOWN_ID};
    expect_found(find_image(nowhere, request), vdso);
    const char *old = install(FIXTURES "pie", "cache/.build-id/ab/" ID_TAIL);
    expect_found(find_image(nowhere, app), old);
}

TEST(files_stand_in_by_build_id_and_then_by_name)
{
    struct at_image_file files[] = {{.path = install(FIXTURES "library.so", "app")},
                                    {.path = FIXTURES "pie"}};
    struct at_image_search search = {.files = files, .file_count = 2};
    expect_found(find_image(search, app), files[1].path);
    expect_found(find_image(search, (struct at_image_request){.path = app.path}), files[0].path);
    search.file_count = 1;
    struct at_image *image = find_image(search, app);
    expect_refusal(image, AT_IMAGE_MISMATCH, "build id");
    ck_assert_str_eq(at_image_status(image)->ignored, files[0].path);
}

TEST(a_stripped_library_keeps_its_exported_names)
{
    const char *path = install(FIXTURES "library.so.stripped", "library.so");
    ck_assert(function_named(open_image(path), "imported"));
    ck_assert(!function_named(open_image(path), "unexported"));
    install(FIXTURES "pie.debug", "library.so.debug");
    ck_assert(!function_named(open_image(path), "outer"));
    install(FIXTURES "library.so.debug", ".debug/library.so.debug");
    ck_assert(function_named(open_image(path), "unexported"));
}

TEST(without_a_build_id_the_debug_link_is_checked_by_crc)
{
    const char *path = install(FIXTURES "fixed.stripped", "fixed");
    const char *debug = install(FIXTURES "fixed.debug", "fixed.debug");
    ck_assert_uint_eq(line_of(open_image(path), "outer"), 19);
    ck_assert(function_named(open_image(path), "imported@plt"));
    FILE *stream = fopen(debug, "a");
    fputc(0, stream);
    fclose(stream);
    ck_assert(!function_named(open_image(path), "outer"));
}

TEST(debug_files_are_found_by_build_id)
{
    install(FIXTURES "pie.stripped", "root/opt/none/app");
    install(FIXTURES "pie.debug", "root/usr/lib/debug/.build-id/ab/" ID_TAIL ".debug");
    struct at_image *image = find_image((struct at_image_search){.symfs = test_path("root")}, app);
    ck_assert_uint_eq(line_of(image, "outer"), 19);
}

TEST(a_perf_map_names_generated_code)
{
    const char *path = test_write_text("perf-1.map", "1000 20 old\nnonsense\n2000 0 empty\n"
                                                     "0x1000 0x10 Main.run (int)\n3000 8 last");
    struct at_image *image =
        find_image(nowhere, (struct at_image_request){AT_IMAGE_JIT, .path = path});
    uint64_t address;
    ck_assert(at_image_address(image, 0x100c, &address));
    ck_assert_str_eq(name_at(image, address), "Main.run (int)");
    ck_assert_str_eq(name_at(image, 0x1010), "");
    ck_assert_str_eq(name_at(image, 0x3004), "last");
    ck_assert_uint_eq(at_image_function_count(image), 2);
}
