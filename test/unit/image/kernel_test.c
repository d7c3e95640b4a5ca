#include <elf.h>

#include "common.h"

#define BOOTED 0xffffa00000000000
#define MODULE 0xffff900000000000

static const char kallsyms[] = "ffffa00000000000 T _text\n"
                               "ffffa00000000010 t local\n"
                               "ffffa00000000010 T schedule\n"
                               "ffffa00000000040 D jiffies\n"
                               "ffffa00000000048 B _end\n"
                               "ffff900000000000 t first\t[my_module]\n"
                               "ffff900000000020 t second\t[my_module]\n"
                               "ffff900000001000 t foreign\t[my_module_2]\n";

static const struct at_image_request kernel = {AT_IMAGE_KERNEL, "[kernel.kallsyms]", KNOWN_ID,
                                               "_text", .load_address = BOOTED};
static const struct at_image_search nowhere;

static const char *name_at_offset(struct at_image *image, uint64_t offset)
{
    uint64_t address;
    ck_assert(at_image_address(image, offset, &address));
    return name_at(image, address);
}

/* A simulated kcore_dir with four words of kernel and four of a module. */
static const char *write_kcore_dir(void)
{
    struct core {
        Elf64_Ehdr header;
        Elf64_Phdr loads[2];
        uint32_t words[8];
    } core = {
        .header = {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   ET_CORE,
                   EM_AARCH64,
                   EV_CURRENT,
                   .e_phoff = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2},
        .loads = {{PT_LOAD, PF_X, offsetof(struct core, words), BOOTED, .p_filesz = 16},
                  {PT_LOAD, PF_X, offsetof(struct core, words[4]), MODULE - 4, .p_filesz = 16}},
        .words = {10, 11, 12, 13, 20, 21, 22, 23},
    };
    test_write("kcore_dir/kcore", &core, sizeof(core));
    test_write_text("kcore_dir/kallsyms", kallsyms);
    test_write_text("kcore_dir/modules", "my_module_2 4096 0 - Live 0xffff900000001000\n"
                                         "my_module 4096 0 - Live 0xffff900000000000 (O)\n");
    return test_path("kcore_dir");
}

TEST(vmlinux_moves_with_its_anchor)
{
    struct at_image_search search = {.vmlinux = FIXTURES "vmlinux"};
    struct at_image *image = find_image(search, kernel);
    ck_assert_str_eq(name_at_offset(image, BOOTED), "_text");
    ck_assert_str_eq(name_at_offset(image, BOOTED - 4), "_start");
    ck_assert_uint_eq(word_at(image, BOOTED), NOP);
    ck_assert_uint_eq(line_of(image, "outer"), 19);
    ck_assert(!at_image_status(image)->from_kcore);

    struct at_image_request request = kernel;
    request.anchor = "absent";
    ck_assert_int_eq(at_image_status(find_image(search, request))->state, AT_IMAGE_UNUSABLE);
}

TEST(kallsyms_gives_names_without_code)
{
    struct at_image_search search = {.kallsyms = test_write_text("kallsyms", kallsyms),
                                     .vmlinux = FIXTURES "library.so"};
    struct at_image *image = find_image(search, kernel);
    ck_assert_str_eq(at_image_status(image)->ignored, search.vmlinux);
    ck_assert_str_eq(name_at_offset(image, BOOTED + 0x3c), "schedule");
    ck_assert_str_eq(name_at_offset(image, BOOTED + 0x40), "");
    ck_assert_str_eq(at_image_variable(image, BOOTED + 0x44)->name, "jiffies");
    ck_assert_uint_eq(at_image_code(image, BOOTED).size, 0);
}

TEST(cached_kallsyms_may_come_from_another_boot)
{
    ck_assert_int_eq(at_image_status(find_image(nowhere, kernel))->state, AT_IMAGE_MISSING);
    test_write_text("cache/[kernel.kallsyms]/ab" ID_TAIL "/kallsyms", kallsyms);
    struct at_image_request request = kernel;
    request.load_address += 0x200000;
    ck_assert_str_eq(name_at_offset(find_image(nowhere, request), BOOTED + 0x200010), "schedule");
}

TEST(kallsyms_with_hidden_addresses_is_refused)
{
    struct at_image_search search = {.kallsyms =
                                         test_write_text("k", "0000000000000000 T _text\n")};
    ck_assert_int_eq(at_image_status(find_image(search, kernel))->state, AT_IMAGE_UNUSABLE);
}

TEST(code_from_kcore_wins_over_vmlinux)
{
    struct at_image_request request = kernel;
    request.kcore_dir = write_kcore_dir();
    struct at_image *image = find_image(nowhere, request);
    ck_assert(at_image_status(image)->from_kcore);
    ck_assert_uint_eq(word_at(image, BOOTED + 4), 11);
    ck_assert_str_eq(name_at_offset(image, BOOTED + 0x10), "schedule");

    request.load_address = 0;
    image = find_image((struct at_image_search){.vmlinux = FIXTURES "vmlinux"}, request);
    ck_assert_uint_eq(word_at(image, BOOTED), 10);
    ck_assert_str_eq(name_at_offset(image, BOOTED - 4), "_start");
}

TEST(a_module_comes_from_kcore)
{
    struct at_image_request request = {AT_IMAGE_KERNEL_OBJECT, "/lib/none/my-module.ko.zst",
                                       .kcore_dir = write_kcore_dir()};
    struct at_image *image = find_image(nowhere, request);
    ck_assert_uint_eq(word_at(image, 0), 21);
    ck_assert_uint_eq(at_image_code(image, 0).size, 12);
    ck_assert_str_eq(name_at_offset(image, 0x24), "second");
    ck_assert_uint_eq(at_image_function_count(image), 2);
}

static void check_module(const char *path)
{
    struct at_image_file file = {.path = path};
    struct at_image *image = find_image(
        (struct at_image_search){.files = &file, .file_count = 1},
        (struct at_image_request){AT_IMAGE_KERNEL_OBJECT, "[my_module]", .load_address = MODULE});
    ck_assert_str_eq(name_at_offset(image, 0), "first");
    ck_assert_str_eq(name_at_offset(image, 64), "rare");
    ck_assert(!function_named(image, "setup"));
    ck_assert_uint_eq(word_at(image, 64), 0x52800060); /* mov w0, #3 */
    struct at_frame frame;
    ck_assert_uint_eq(at_image_frames(image, 64, &frame, 1), 1);
    ck_assert_str_eq(frame.function, "rare");
    ck_assert_uint_eq(frame.function_line, 12);
    ck_assert_uint_ge(frame.line, 13);
}

TEST(a_module_file_is_laid_out_as_the_kernel_does)
{
    check_module(FIXTURES "my-module.ko");
#ifdef HAVE_XZ
    check_module(FIXTURES "my-module.ko.xz");
#else
    test_skip("xz is missing");
#endif
}
