/* Does for a module's branches what the kernel does when it loads the module. */
#include "image/module.h"
#include "support/map.h"

/* A function that the module calls and does not define. */
struct import {
    uint64_t hash;
    const char *name;
    uint64_t address; /* at run time */
    size_t matches;   /* among the kernel's functions */
};

static const char *name_of_target(const struct at_elf *elf, const struct at_module_branch *branch)
{
    struct at_elf_section symbols;
    if (!at_elf_section_at(elf, branch->table.header.sh_link, &symbols))
        return "";
    return elf_strptr(elf->handle, symbols.header.sh_link, branch->symbol.st_name) ?: "";
}

static struct import *find_import(const struct at_map *imports, const char *name)
{
    uint64_t hash = at_hash_bytes(name, strlen(name));
    struct import *import = at_map_find(imports, &hash);
    return import && strcmp(import->name, name) == 0 ? import : NULL;
}

static bool resolve_imports(const struct at_elf *elf, const struct at_kernel_functions *kernel,
                            struct at_map *imports)
{
    for (struct at_module_branch branch = {0}; at_module_next_branch(elf, &branch);) {
        if (branch.symbol.st_shndx != SHN_UNDEF)
            continue;
        const char *name = name_of_target(elf, &branch);
        uint64_t hash = at_hash_bytes(name, strlen(name));
        struct import *import = at_map_get(imports, &hash);
        if (!import)
            return false;
        import->name = name;
    }
    for (size_t i = 0; imports->count && i < kernel->count; i++) {
        struct import *import = find_import(imports, kernel->items[i].linkage_name);
        if (!import)
            continue;
        import->address = kernel->items[i].address + kernel->slide;
        import->matches++;
    }
    return true;
}

/* The target's offset from the module's start. False if it is not known. */
static bool find_target(const struct at_elf *elf, const struct at_module_branch *branch,
                        const struct at_map *imports, uint64_t load_address, uint64_t *ret)
{
    uint64_t addend = (uint64_t)branch->entry.r_addend;
    if (branch->symbol.st_shndx == SHN_UNDEF) {
        const struct import *import = find_import(imports, name_of_target(elf, branch));
        if (!import || import->matches != 1)
            return false;
        *ret = import->address + addend - load_address;
        return true;
    }
    struct at_elf_section home;
    if (!at_elf_section_at(elf, branch->symbol.st_shndx, &home) || !at_elf_is_text(&home) ||
        home.header.sh_addr >= AT_MODULE_UNPLACED)
        return false;
    *ret = home.header.sh_addr + branch->symbol.st_value + addend;
    return true;
}

/* False if the distance is out of reach, where the kernel goes through a veneer of its own. */
static bool set_distance(const struct at_module_branch *branch, uint64_t distance, uint32_t *word)
{
    unsigned width = 26, shift = 0;
    if (!branch->is_long) {
        width = GELF_R_TYPE(branch->entry.r_info) == R_AARCH64_CONDBR19 ? 19 : 14;
        shift = 5;
    }
    uint64_t reach = UINT64_C(2) << width;
    if (distance + reach >= 2 * reach)
        return false;
    uint32_t field = ((UINT32_C(1) << width) - 1) << shift;
    *word = (*word & ~field) | ((uint32_t)(distance >> 2 << shift) & field);
    return true;
}

static int compare_offsets(const void *a, const void *b)
{
    return AT_COMPARE(at_load64(a), at_load64(b));
}

bool at_module_link(struct at_elf *elf, uint64_t load_address,
                    const struct at_kernel_functions *kernel, at_offsets *ret_unlinked)
{
    AT_AUTO(at_map_deinit) struct at_map imports = AT_MAP_INIT(uint64_t, struct import);
    if (kernel->count && load_address && !resolve_imports(elf, kernel, &imports))
        return false;
    for (struct at_module_branch branch = {0}; at_module_next_branch(elf, &branch);) {
        const GElf_Shdr *section = &branch.code.header;
        struct at_span code = at_elf_slice(elf, section->sh_offset, section->sh_size);
        if (section->sh_type != SHT_PROGBITS ||
            !at_fits(branch.entry.r_offset, sizeof(uint32_t), code.size))
            continue;
        /* The file is mapped privately, so this changes only our copy. */
        uint8_t *bytes = (uint8_t *)code.data + branch.entry.r_offset;
        uint32_t word = at_load32(bytes);
        uint64_t offset = section->sh_addr + branch.entry.r_offset;
        uint64_t target;
        if (find_target(elf, &branch, &imports, load_address, &target) &&
            set_distance(&branch, target - offset, &word))
            memcpy(bytes, &word, sizeof(word));
        else if (!at_vector_push(ret_unlinked, offset))
            return false;
    }
    at_vector_sort(ret_unlinked, compare_offsets);
    return true;
}
