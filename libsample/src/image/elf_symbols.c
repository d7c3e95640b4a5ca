/* Symbols from ELF symbol tables, and names for PLT stubs. */
#include <limits.h>

#include "image/module.h"
#include "image/symbols.h"
#include "support/map.h"
#include "support/text.h"

struct named_address {
    uint64_t address;
    const char *name;
};

struct reader {
    struct at_symbols *symbols;
    struct at_map resolvers; /* of indirect functions, by their address */
    struct at_map slots;     /* of the GOT, with the function that each leads to */
};

/* A PLT stub; its size is 0 if the code is something else. */
struct stub {
    uint64_t slot;
    size_t size;
};

static bool name_address(struct at_map *map, uint64_t address, const char *name)
{
    struct named_address *entry = at_map_get(map, &address);
    if (entry && (!entry->name || strspn(name, "_") < strspn(entry->name, "_")))
        entry->name = name;
    return entry;
}

/* $x, $d, $a and $t mark the kind of the bytes that follow; .L labels are the assembler's. */
static bool is_marker(const char *name)
{
    return (name[0] == '$' && name[1] && strchr("xdat", name[1]) && (!name[2] || name[2] == '.')) ||
           at_starts_with(name, ".L");
}

static enum at_symbol_binding binding_of(const GElf_Sym *symbol)
{
    switch (GELF_ST_BIND(symbol->st_info)) {
    case STB_LOCAL:
        return AT_BINDING_LOCAL;
    case STB_WEAK:
        return AT_BINDING_WEAK;
    default:
        return AT_BINDING_GLOBAL;
    }
}

static bool add_symbol(struct reader *reader, const struct at_elf *elf, const GElf_Sym *symbol,
                       const char *name, const struct at_elf_section *home)
{
    struct at_raw_symbol raw = {.name = name,
                                .address = symbol->st_value,
                                .size = symbol->st_size,
                                .limit = home->header.sh_addr + home->header.sh_size,
                                .binding = binding_of(symbol)};
    /* In a stripped file, functions without a name may lie between this symbol and the next. */
    if (!reader->symbols->complete)
        raw.limit = AT_MIN(raw.limit, (raw.address & ~UINT64_C(1)) + sizeof(uint32_t));
    if (elf->header.e_type == ET_REL) {
        if (home->header.sh_addr >= AT_MODULE_UNPLACED)
            return true;
        raw.address += home->header.sh_addr;
    }
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type == STT_OBJECT)
        return at_symbol_table_add(&reader->symbols->variables, raw);
    if (type == STT_GNU_IFUNC && !name_address(&reader->resolvers, raw.address, name))
        return false;
    if (type != STT_FUNC && type != STT_GNU_IFUNC && !(type == STT_NOTYPE && at_elf_is_text(home)))
        return true;
    if (elf->header.e_machine == EM_ARM)
        raw.address &= ~UINT64_C(1); /* the Thumb bit */
    return at_symbol_table_add(&reader->symbols->functions, raw);
}

static bool read_table(struct reader *reader, const struct at_elf *elf)
{
    for (struct at_elf_symbol symbol = {0}; at_elf_next_symbol(elf, &symbol);) {
        struct at_elf_section home;
        size_t section = symbol.entry.st_shndx;
        if (!*symbol.name || is_marker(symbol.name) || section >= SHN_LORESERVE ||
            !at_elf_section_at(elf, section, &home) || !(home.header.sh_flags & SHF_ALLOC))
            continue;
        if (!add_symbol(reader, elf, &symbol.entry, symbol.name, &home))
            return false;
    }
    return true;
}

static bool get_relocation(const struct at_elf_section *section, int index, GElf_Rela *ret)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    if (section->header.sh_type == SHT_RELA)
        return gelf_getrela(data, index, ret);
    GElf_Rel entry;
    if (section->header.sh_type != SHT_REL || !gelf_getrel(data, index, &entry))
        return false;
    *ret = (GElf_Rela){.r_offset = entry.r_offset, .r_info = entry.r_info};
    return true;
}

static const char *slot_target(const struct reader *reader, const struct at_elf *elf,
                               const struct at_elf_section *section, const GElf_Rela *entry)
{
    uint64_t type = GELF_R_TYPE(entry->r_info);
    if (type == R_AARCH64_IRELATIVE) {
        const struct named_address *resolver = at_map_find(&reader->resolvers, &entry->r_addend);
        return resolver ? resolver->name : NULL;
    }
    struct at_elf_section table;
    GElf_Sym symbol;
    if ((type != R_AARCH64_JUMP_SLOT && type != R_ARM_JUMP_SLOT) ||
        !at_elf_section_at(elf, section->header.sh_link, &table) ||
        !gelf_getsym(elf_getdata(table.handle, NULL), (int)(GELF_R_SYM(entry->r_info) & INT_MAX),
                     &symbol))
        return NULL;
    return elf_strptr(elf->handle, table.header.sh_link, symbol.st_name);
}

static bool read_slots(struct reader *reader, const struct at_elf *elf)
{
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        if (!(section.header.sh_flags & SHF_ALLOC))
            continue;
        GElf_Rela entry;
        for (int i = 0; i < INT_MAX && get_relocation(&section, i, &entry); i++) {
            const char *name = slot_target(reader, elf, &section, &entry);
            if (name && *name && !name_address(&reader->slots, entry.r_offset, name))
                return false;
        }
    }
    return true;
}

static uint32_t word_at(struct at_span code, size_t index)
{
    return at_fits(4 * index, 4, code.size) ? at_load32(code.data + 4 * index) : 0;
}

/* [bti c]; adrp x16, page; ldr x17, [x16, offset]; add; [autia1716]; br x17 */
static struct stub decode_a64_stub(struct at_span code, uint64_t address)
{
    const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
    size_t first = word_at(code, 0) == bti_c;
    uint32_t adrp = word_at(code, first), ldr = word_at(code, first + 1);
    size_t last = first + (word_at(code, first + 3) == br_x17 ? 3 : 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211 ||
        word_at(code, last) != br_x17)
        return (struct stub){0};
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages = (pages ^ 0x100000) - 0x100000;
    uint64_t page = (((address + 4 * first) >> 12) + pages) << 12;
    return (struct stub){page + 8 * (uint64_t)(ldr >> 10 & 0xfff), 4 * (last + 1)};
}

static uint32_t a32_immediate(uint32_t word)
{
    uint32_t value = word & 0xff, rotation = 2 * (word >> 8 & 15);
    return value >> rotation | value << (-rotation & 31);
}

/* add ip, pc, high; add ip, ip, middle (once or twice); ldr pc, [ip, low]! */
static struct stub decode_a32_stub(struct at_span code, uint64_t address)
{
    if (word_at(code, 0) >> 12 != 0xe28fc)
        return (struct stub){0};
    uint32_t slot = (uint32_t)address + 8 + a32_immediate(word_at(code, 0));
    size_t at = 1;
    for (; at < 3 && word_at(code, at) >> 12 == 0xe28cc; at++)
        slot += a32_immediate(word_at(code, at));
    if (word_at(code, at) >> 12 != 0xe5bcf)
        return (struct stub){0};
    return (struct stub){slot + (word_at(code, at) & 0xfff), 4 * (at + 1)};
}

static bool read_stubs(struct reader *reader, const struct at_elf *elf, const GElf_Shdr *plt)
{
    struct at_span code = at_elf_slice(elf, plt->sh_offset, plt->sh_size);
    for (size_t at = 0; at < code.size;) {
        struct at_span rest = {code.data + at, code.size - at};
        uint64_t address = plt->sh_addr + at;
        struct stub stub = elf->header.e_machine == EM_ARM ? decode_a32_stub(rest, address)
                                                           : decode_a64_stub(rest, address);
        at += stub.size ? stub.size : 4;
        const struct named_address *slot =
            stub.size ? at_map_find(&reader->slots, &stub.slot) : NULL;
        if (!slot)
            continue;
        struct at_raw_symbol raw = {
            .name = at_arena_printf(&reader->symbols->names, "%s@plt", slot->name),
            .address = address,
            .size = stub.size};
        if (!raw.name || !at_symbol_table_add(&reader->symbols->functions, raw))
            return false;
    }
    return true;
}

static bool read_plt(struct reader *reader, const struct at_elf *elf)
{
    if (!read_slots(reader, elf))
        return false;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        bool is_plt = strcmp(section.name, ".plt") == 0 || strcmp(section.name, ".iplt") == 0;
        if (is_plt && section.header.sh_type == SHT_PROGBITS &&
            !read_stubs(reader, elf, &section.header))
            return false;
    }
    return true;
}

bool at_symbols_read_elf(struct at_symbols *symbols, const struct at_elf *code,
                         const struct at_elf *names, const struct at_elf *minimal)
{
    symbols->complete = at_elf_has_symtab(names) || at_elf_has_symtab(minimal);
    struct reader reader = {symbols, AT_MAP_INIT(uint64_t, struct named_address),
                            AT_MAP_INIT(uint64_t, struct named_address)};
    bool complete =
        read_table(&reader, names) && read_table(&reader, minimal) && read_plt(&reader, code);
    at_map_deinit(&reader.resolvers);
    at_map_deinit(&reader.slots);
    return complete;
}
