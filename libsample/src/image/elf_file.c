#include "image/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/file.h"
#include "support/text.h"

static struct at_error *read_header(struct at_elf *elf)
{
    if (!elf->handle || elf_kind(elf->handle) != ELF_K_ELF ||
        !gelf_getehdr(elf->handle, &elf->header))
        return at_error_create("not an ELF file");
    if (elf->header.e_machine != EM_AARCH64 && elf->header.e_machine != EM_ARM)
        return at_error_create("not built for Arm (ELF machine %u)", elf->header.e_machine);
    elf->bytes.data = (const uint8_t *)elf_rawfile(elf->handle, &elf->bytes.size);
    if (!elf->bytes.data)
        return at_error_create("cannot be read: %s", elf_errmsg(-1));
    uint64_t table_size = (uint64_t)elf->header.e_shnum * elf->header.e_shentsize;
    if (!at_fits(elf->header.e_shoff, table_size, elf->bytes.size))
        return at_error_create("cut short: the section table lies past the end");

    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf->handle, &id);
    if (size > 0)
        elf->build_id = at_build_id_from(id, (size_t)size);
    return NULL;
}

static struct at_error *adopt(struct at_elf *elf, Elf *handle)
{
    *elf = (struct at_elf){.handle = handle};
    struct at_error *error = read_header(elf);
    if (error)
        at_elf_deinit(elf);
    return error;
}

static struct at_error *open_unnamed(const char *path, int *ret_fd)
{
    struct at_error *error = at_open_regular(path, ret_fd);
    if (!error || error == at_error_no_memory())
        return error;
    int number = at_error_errno(error);
    at_error_destroy(error);
    return number ? at_error_from_errno(number, "cannot be opened")
                  : at_error_create("not a regular file");
}

/* Empty if that fails. The mapping is writable, because libelf may change its view of the file. */
static struct at_span map_privately(int fd)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return (struct at_span){0};
    size_t size = (size_t)info.st_size;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    return mapping == MAP_FAILED ? (struct at_span){0} : (struct at_span){mapping, size};
}

/* libelf could map the file too, but does not tell whether it did so or read it into the heap. */
static struct at_error *adopt_mapping(struct at_elf *elf, struct at_span mapping)
{
    struct at_error *error = adopt(elf, elf_memory((char *)mapping.data, mapping.size));
    if (error)
        munmap((void *)mapping.data, mapping.size);
    else
        elf->is_mapped = true;
    return error;
}

struct at_error *at_elf_init(struct at_elf *elf, const char *path, bool packed)
{
    AT_AUTO(at_closep) int fd = -1;
    AT_TRY(open_unnamed(path, &fd));
    struct at_span mapping = packed ? (struct at_span){0} : map_privately(fd);
    if (mapping.size)
        return adopt_mapping(elf, mapping);
    AT_TRY(adopt(elf, packed ? dwelf_elf_begin(fd) : elf_begin(fd, ELF_C_READ, NULL)));
    elf_cntl(elf->handle, ELF_C_FDDONE);
    return NULL;
}

struct at_error *at_elf_init_copy(struct at_elf *elf, struct at_span bytes)
{
    if (!bytes.size)
        return at_error_create("not an ELF file");
    AT_AUTO_FREE char *copy = malloc(bytes.size);
    AT_TRY_ALLOC(copy);
    memcpy(copy, bytes.data, bytes.size);
    AT_TRY(adopt(elf, elf_memory(copy, bytes.size)));
    elf->copy = AT_TAKE(copy);
    return NULL;
}

/* libdw unpacks xz, but only from a descriptor. */
struct at_error *at_elf_init_debugdata(struct at_elf *elf, const struct at_elf *owner)
{
    struct at_elf_section section;
    if (!at_elf_section_named(owner, ".gnu_debugdata", &section))
        return NULL;
    struct at_span packed = at_elf_slice(owner, section.header.sh_offset, section.header.sh_size);
    AT_AUTO(at_closep) int fd = memfd_create(section.name, MFD_CLOEXEC);
    if (fd < 0)
        return at_error_from_errno(errno, "cannot be unpacked");
    AT_TRY(at_write_all(fd, packed.data, packed.size, section.name));
    AT_TRY(adopt(elf, dwelf_elf_begin(fd)));
    elf_cntl(elf->handle, ELF_C_FDDONE);
    return NULL;
}

void at_elf_deinit(struct at_elf *elf)
{
    elf_end(elf->handle);
    if (elf->is_mapped)
        munmap((void *)elf->bytes.data, elf->bytes.size);
    free(elf->copy);
    *elf = (struct at_elf){0};
}

static bool describe(const struct at_elf *elf, struct at_elf_section *section)
{
    if (!section->handle || !gelf_getshdr(section->handle, &section->header))
        return false;
    size_t names;
    const char *name = elf_getshdrstrndx(elf->handle, &names) == 0
                           ? elf_strptr(elf->handle, names, section->header.sh_name)
                           : NULL;
    section->name = name ? name : "";
    return true;
}

bool at_elf_next_section(const struct at_elf *elf, struct at_elf_section *section)
{
    section->handle = elf_nextscn(elf->handle, section->handle);
    return describe(elf, section);
}

bool at_elf_section_at(const struct at_elf *elf, size_t index, struct at_elf_section *ret)
{
    ret->handle = elf_getscn(elf->handle, index);
    return describe(elf, ret);
}

bool at_elf_section_of_type(const struct at_elf *elf, uint32_t type, struct at_elf_section *ret)
{
    for (*ret = (struct at_elf_section){0}; at_elf_next_section(elf, ret);)
        if (ret->header.sh_type == type)
            return true;
    return false;
}

bool at_elf_section_named(const struct at_elf *elf, const char *name, struct at_elf_section *ret)
{
    for (*ret = (struct at_elf_section){0}; at_elf_next_section(elf, ret);)
        if (strcmp(ret->name, name) == 0)
            return true;
    return false;
}

struct at_span at_elf_slice(const struct at_elf *elf, uint64_t offset, uint64_t size)
{
    if (!at_fits(offset, size, elf->bytes.size))
        return (struct at_span){0};
    return (struct at_span){elf->bytes.data + offset, size};
}

struct at_span at_elf_bytes_at(const struct at_elf *elf, uint64_t address, uint64_t size)
{
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        const GElf_Shdr *header = &section.header;
        uint64_t within = address - header->sh_addr;
        if (header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_ALLOC) &&
            at_fits(within, size, header->sh_size))
            return at_elf_slice(elf, header->sh_offset + within, size);
    }
    return (struct at_span){0};
}

bool at_elf_has_symtab(const struct at_elf *elf)
{
    struct at_elf_section section;
    return at_elf_section_of_type(elf, SHT_SYMTAB, &section);
}

bool at_elf_has_dwarf(const struct at_elf *elf)
{
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);)
        if (section.header.sh_type != SHT_NOBITS && at_ends_with(section.name, "debug_info"))
            return true;
    return false;
}

bool at_elf_is_hollow(const struct at_elf *elf)
{
    bool hollow = false;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        if (!at_elf_is_text(&section))
            continue;
        if (section.header.sh_type == SHT_PROGBITS)
            return false;
        hollow = true;
    }
    return hollow;
}

bool at_elf_find_symbol(const struct at_elf *elf, const char *name, uint64_t *ret)
{
    struct at_elf_section table;
    if (!at_elf_section_of_type(elf, SHT_SYMTAB, &table))
        return false;
    Elf_Data *data = elf_getdata(table.handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
        const char *text = elf_strptr(elf->handle, table.header.sh_link, symbol.st_name);
        if (text && symbol.st_shndx != SHN_UNDEF && strcmp(text, name) == 0) {
            *ret = symbol.st_value;
            return true;
        }
    }
    return false;
}

bool at_elf_next_symbol(const struct at_elf *elf, struct at_elf_symbol *symbol)
{
    if (!symbol->next && !at_elf_symbol_table(elf, &symbol->table))
        return false;
    Elf_Data *data = elf_getdata(symbol->table.handle, NULL);
    while (symbol->next < INT_MAX && gelf_getsym(data, symbol->next++, &symbol->entry)) {
        symbol->name = elf_strptr(elf->handle, symbol->table.header.sh_link, symbol->entry.st_name);
        if (symbol->name)
            return true;
    }
    return false;
}
