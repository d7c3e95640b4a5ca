/* armtrace's own reader of DWARF must give what libdw gives, at every address. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include "common.h"
#include "support/text.h"

enum {
    DEEPEST = 8,
    STEP = 2, /* the shortest instruction */
};

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *ret)
{
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, ret, NULL);) {
        if (dwarf_haspc(ret, address) > 0)
            return true;
    }
    return false;
}

/* The functions that hold an address, the outermost first. */
static size_t find_functions(Dwarf_Die parent, uint64_t address, Dwarf_Die *ret)
{
    size_t count = 0;
    Dwarf_Die die;
    for (int status = dwarf_child(&parent, &die); !status && count < DEEPEST;) {
        if (dwarf_haspc(&die, address) <= 0) {
            status = dwarf_siblingof(&die, &die);
            continue;
        }
        if (dwarf_tag(&die) != DW_TAG_lexical_block)
            ret[count++] = die;
        status = dwarf_child(&die, &die);
    }
    return count;
}

static void check_line(struct at_image *image, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0, column = 0;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    struct at_frame frame;
    ck_assert(at_image_line(image, address, &frame) == (line > 0));
    if (!line)
        return;
    ck_assert_int_eq(frame.line, line);
    ck_assert_int_eq(frame.column, column);
    ck_assert(frame.file[0] == '/' && at_ends_with(frame.file, dwarf_linesrc(row, NULL, NULL)));
}

/* Returns the depth of the inline stack. */
static size_t check_frames(struct at_image *image, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Die functions[DEEPEST];
    size_t count = find_functions(*unit, address, functions);
    struct at_frame frames[DEEPEST];
    if (count)
        ck_assert_uint_eq(at_image_frames(image, address, frames, DEEPEST), count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *function = &functions[count - 1 - i];
        ck_assert_str_eq(frames[i].declaration.name, dwarf_diename(function));
        Dwarf_Attribute attribute;
        Dwarf_Word call_line;
        if (dwarf_formudata(dwarf_attr(function, DW_AT_call_line, &attribute), &call_line) == 0)
            ck_assert_uint_eq(frames[i + 1].line, call_line);
    }
    return count;
}

/* `reference` has the same debug information, in a form that libdw reads. */
static void check_file(const char *path, const char *reference)
{
    struct at_image *image = open_image(path);
    int fd = open(reference, O_RDONLY | O_CLOEXEC);
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    ck_assert_msg(dwarf, "%s", reference);
    size_t deepest = 0;
    for (size_t i = 0; i < at_image_function_count(image); i++) {
        const struct at_symbol *symbol = at_image_function_at(image, i);
        for (uint64_t offset = 0; offset < symbol->size; offset += STEP) {
            Dwarf_Die unit;
            if (!find_unit(dwarf, symbol->address + offset, &unit))
                continue;
            check_line(image, &unit, symbol->address + offset);
            size_t depth = check_frames(image, &unit, symbol->address + offset);
            deepest = AT_MAX(deepest, depth);
        }
    }
    ck_assert_msg(deepest == 3, "%s has stacks of at most %zu", path, deepest);
    dwarf_end(dwarf);
    close(fd);
}

TEST(lines_and_inline_stacks_are_those_of_libdw)
{
    static const char *const paths[] = {
        FIXTURES "pie",      FIXTURES "fixed",   FIXTURES "vmlinux",        FIXTURES "dwarf-2",
        FIXTURES "dwarf-64", FIXTURES "lto",     FIXTURES "big-endian",
#ifdef HAVE_LLD
        FIXTURES "lld",      FIXTURES "clang-4", FIXTURES "clang-sections", FIXTURES "thumb",
#endif
    };
    for (size_t i = 0; i < AT_COUNT(paths); i++)
        check_file(paths[i], paths[i]);
}

TEST(sections_are_read_however_they_are_compressed)
{
    check_file(FIXTURES "pie.zlib", FIXTURES "pie");
    check_file(FIXTURES "pie.zlib-gnu", FIXTURES "pie");
#ifdef HAVE_ZSTD
    check_file(FIXTURES "pie.zstd", FIXTURES "pie");
#endif
}
