#include "image/module.h"

#include <limits.h>

#include "support/map.h"
#include "support/text.h"

enum {
    VENEER_SIZE = 12,
    PLT_ALIGNMENT = 64,
};

static bool is_resident_text(const struct at_elf_section *section)
{
    return at_elf_is_text(section) && !at_starts_with(section->name, ".init");
}

bool at_module_next_branch(const struct at_elf *elf, struct at_module_branch *branch)
{
    for (;;) {
        if (!branch->entries || !gelf_getrela(branch->entries, branch->next++, &branch->entry)) {
            if (!at_elf_next_section(elf, &branch->table))
                return false;
            const GElf_Shdr *table = &branch->table.header;
            bool wanted = table->sh_type == SHT_RELA &&
                          at_elf_section_at(elf, table->sh_info, &branch->code) &&
                          is_resident_text(&branch->code);
            branch->entries = wanted ? elf_getdata(branch->table.handle, NULL) : NULL;
            branch->next = 0;
            continue;
        }
        uint64_t type = GELF_R_TYPE(branch->entry.r_info);
        branch->is_long = type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
        if (!branch->is_long && type != R_AARCH64_CONDBR19 && type != R_AARCH64_TSTBR14)
            continue;
        Elf_Data *symbols =
            elf_getdata(elf_getscn(elf->handle, branch->table.header.sh_link), NULL);
        if (gelf_getsym(symbols, (int)(GELF_R_SYM(branch->entry.r_info) & INT_MAX),
                        &branch->symbol))
            return true;
    }
}

/*
 * The kernel reserves a veneer for each branch that leaves its section, and one spare. Branches of
 * one type from one section share a veneer, if they lead to the very start of one symbol.
 */
static bool count_veneers(const struct at_elf *elf, uint64_t *ret)
{
    struct veneer {
        uint64_t section, type_and_symbol;
    };
    AT_AUTO(at_map_deinit) struct at_map shared = AT_MAP_INIT(struct veneer, struct veneer);
    uint64_t unshared = 1;
    for (struct at_module_branch branch = {0}; at_module_next_branch(elf, &branch);) {
        struct veneer veneer = {branch.table.header.sh_info, branch.entry.r_info};
        if (!branch.is_long || branch.symbol.st_shndx == veneer.section)
            continue;
        if (branch.entry.r_addend)
            unshared++;
        else if (!at_map_get(&shared, &veneer))
            return false;
    }
    *ret = unshared + shared.count;
    return true;
}

/* ftrace had a second entry point before Linux 6.2. */
static uint64_t count_ftrace_veneers(const struct at_elf *elf)
{
    static const char key[] = "vermagic=";
    struct at_elf_section section;
    if (!at_elf_section_named(elf, ".modinfo", &section))
        return 1;
    struct at_span info = at_elf_slice(elf, section.header.sh_offset, section.header.sh_size);
    const uint8_t *found = info.size ? memmem(info.data, info.size, key, strlen(key)) : NULL;
    if (!found)
        return 1;
    const uint8_t *value = found + strlen(key);
    char release[16] = "";
    memcpy(release, value, AT_MIN(sizeof(release) - 1, (size_t)(info.data + info.size - value)));
    return strverscmp(release, "6.2") < 0 ? 2 : 1;
}

bool at_module_lay_out(struct at_elf *elf, const struct at_elf *code)
{
    uint64_t veneers;
    if (!count_veneers(code, &veneers))
        return false;
    uint64_t resident = 0, unplaced = AT_MODULE_UNPLACED;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        if (!(section.header.sh_flags & SHF_ALLOC))
            continue;
        uint64_t alignment = AT_MAX(section.header.sh_addralign, 1);
        uint64_t size = section.header.sh_size;
        bool stays = is_resident_text(&section);
        /* The file has only placeholders for these two, and exit code can come after them. */
        if (strcmp(section.name, ".plt") == 0) {
            alignment = PLT_ALIGNMENT;
            size = veneers * VENEER_SIZE;
            stays = true;
        } else if (strcmp(section.name, ".text.ftrace_trampoline") == 0) {
            alignment = sizeof(uint32_t);
            size = count_ftrace_veneers(code) * VENEER_SIZE;
            stays = true;
        }
        uint64_t *next = stays ? &resident : &unplaced;
        section.header.sh_addr = (*next + alignment - 1) / alignment * alignment;
        *next = section.header.sh_addr + size;
        gelf_update_shdr(section.handle, &section.header);
    }
    return true;
}

static void relocate(const struct at_elf *elf, Elf_Data *symbols, const GElf_Rela *entry,
                     Elf_Data *target)
{
    uint64_t type = GELF_R_TYPE(entry->r_info);
    size_t size = type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
    GElf_Sym symbol;
    if (!size || !at_fits(entry->r_offset, size, target->d_size) ||
        !gelf_getsym(symbols, (int)(GELF_R_SYM(entry->r_info) & INT_MAX), &symbol))
        return;
    uint64_t value = symbol.st_value + (uint64_t)entry->r_addend;
    struct at_elf_section home;
    if (at_elf_section_at(elf, symbol.st_shndx, &home))
        value += home.header.sh_addr;
    memcpy((char *)target->d_buf + entry->r_offset, &value, size);
}

static bool relocate_section(const struct at_elf *elf, const struct at_elf_section *relocations)
{
    struct at_elf_section target;
    if (!at_elf_section_at(elf, relocations->header.sh_info, &target) ||
        !at_starts_with(target.name, ".debug_"))
        return true;
    if ((target.header.sh_flags & SHF_COMPRESSED) && elf_compress(target.handle, 0, 0) < 0)
        return false;
    Elf_Data *bytes = elf_getdata(target.handle, NULL);
    Elf_Data *entries = elf_getdata(relocations->handle, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf->handle, relocations->header.sh_link), NULL);
    if (!bytes || !bytes->d_buf || !entries || !symbols)
        return false;
    GElf_Rela entry;
    for (int i = 0; i < INT_MAX && gelf_getrela(entries, i, &entry); i++)
        relocate(elf, symbols, &entry, bytes);
    return true;
}

bool at_module_relocate_dwarf(struct at_elf *elf)
{
    if (elf->header.e_machine != EM_AARCH64 || elf->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);)
        if (section.header.sh_type == SHT_RELA && !relocate_section(elf, &section))
            return false;
    return true;
}

void at_module_name(const char *path, char name[AT_MODULE_NAME_MAX])
{
    const char *start = at_basename(path);
    start += *start == '[';
    size_t length = strcspn(start, ".]");
    length = AT_MIN(length, AT_MODULE_NAME_MAX - 1);
    for (size_t i = 0; i < length; i++)
        name[i] = start[i] == '-' ? '_' : start[i];
    name[length] = '\0';
}
