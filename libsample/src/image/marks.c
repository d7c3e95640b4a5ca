#include "image/marks.h"

#include <limits.h>

#include "image/module.h"
#include "support/ranges.h"

enum {
    THUMB_BIT = 1
};

/* A mapping symbol is $x, $a, $t or $d, and may go on after a full stop. */
static bool read_mapping_symbol(const char *name, enum at_content *ret)
{
    static const char letters[] = {
        [AT_CONTENT_A64] = 'x',
        [AT_CONTENT_A32] = 'a',
        [AT_CONTENT_T32] = 't',
        [AT_CONTENT_DATA] = 'd',
    };
    if (name[0] != '$' || !name[1] || (name[2] && name[2] != '.'))
        return false;
    const char *found = memchr(letters, name[1], sizeof(letters));
    if (found)
        *ret = (enum at_content)(found - letters);
    return found;
}

/* False for a symbol that says nothing of its bytes. */
static bool read_mark(const struct at_elf *elf, const GElf_Sym *symbol, const char *name,
                      struct at_mark *ret)
{
    struct at_elf_section home;
    if (symbol->st_shndx >= SHN_LORESERVE || !at_elf_section_at(elf, symbol->st_shndx, &home) ||
        !at_elf_is_text(&home))
        return false;
    *ret = (struct at_mark){symbol->st_value, .end = home.header.sh_addr + home.header.sh_size};
    if (elf->header.e_type == ET_REL) {
        if (home.header.sh_addr >= AT_MODULE_UNPLACED)
            return false;
        ret->start += home.header.sh_addr;
    }
    ret->is_exact = read_mapping_symbol(name, &ret->content);
    if (ret->is_exact)
        return true;
    if (elf->header.e_machine != EM_ARM || GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
        return false;
    ret->content = ret->start & THUMB_BIT ? AT_CONTENT_T32 : AT_CONTENT_A32;
    ret->start &= ~(uint64_t)THUMB_BIT;
    ret->end = AT_MIN(ret->end, ret->start + symbol->st_size);
    return true;
}

/* Of two marks at one address, code comes last, and so counts. */
static int compare_marks(const void *left, const void *right)
{
    const struct at_mark *a = left, *b = right;
    if (a->start != b->start)
        return AT_COMPARE(a->start, b->start);
    return AT_COMPARE(b->content, a->content) ?: AT_COMPARE(a->end, b->end);
}

/* Functions' own symbols serve only in a file that has lost its mapping symbols. */
static void finish(at_marks *marks)
{
    bool has_exact = false;
    at_vector_for_each (mark, marks)
        has_exact |= mark->is_exact;
    at_vector_sort(marks, compare_marks);
    size_t kept = 0;
    at_vector_for_each (mark, marks) {
        if (mark->is_exact != has_exact)
            continue;
        if (kept)
            marks->items[kept - 1].end = AT_MIN(marks->items[kept - 1].end, mark->start);
        marks->items[kept++] = *mark;
    }
    marks->count = kept;
}

bool at_marks_read(at_marks *marks, const struct at_elf *elf)
{
    for (struct at_elf_symbol symbol = {0}; at_elf_next_symbol(elf, &symbol);) {
        struct at_mark mark;
        if (read_mark(elf, &symbol.entry, symbol.name, &mark) && !at_vector_push(marks, mark))
            return false;
    }
    finish(marks);
    return true;
}

const struct at_mark *at_marks_find(const at_marks *marks, uint64_t address)
{
    size_t before = at_count_up_to(marks->items, marks->count, sizeof(*marks->items), address);
    return before && address < marks->items[before - 1].end ? &marks->items[before - 1] : NULL;
}
