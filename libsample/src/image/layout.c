/* Where an image's bytes lie. */
#include <limits.h>

#include "image/internal.h"

static bool next_load(const struct at_elf *elf, int *index, GElf_Phdr *ret)
{
    while (*index < INT_MAX && gelf_getphdr(elf->handle, (*index)++, ret))
        if (ret->p_type == PT_LOAD)
            return true;
    return false;
}

const char *at_image_unfit(enum at_image_type type, const struct at_elf *elf, bool needs_code)
{
    if (type == AT_IMAGE_KERNEL_OBJECT)
        return elf->header.e_type == ET_REL ? NULL : "not a kernel module";
    /* The kernel's code may come from a copy of its memory. */
    if (at_elf_is_hollow(elf))
        return type == AT_IMAGE_KERNEL || !needs_code ? NULL
                                                      : "holds debug information but no code";
    bool loadable = false;
    GElf_Phdr load;
    for (int i = 0; next_load(elf, &i, &load); loadable = true)
        if (load.p_filesz && !at_fits(load.p_offset, load.p_filesz, elf->bytes.size))
            return "cut short: a segment lies past the end";
    return loadable ? NULL : "has no loadable segment";
}

static bool add_extent(struct at_image *image, uint64_t offset, struct at_span bytes)
{
    return !bytes.size || at_vector_push(&image->extents, (struct at_image_bytes){offset, bytes});
}

/*
 * objcopy closes up the segments of a debug file. Each had lain at the first position after the
 * one before that agrees with its address, since that is where linkers put it.
 */
static uint64_t original_position(const GElf_Phdr *load, uint64_t previous_end)
{
    if (load->p_filesz == load->p_memsz && load->p_offset >= previous_end)
        return load->p_offset;
    uint64_t alignment = AT_MAX(load->p_align, 1);
    return previous_end + (load->p_vaddr - previous_end) % alignment;
}

static bool add_segments(struct at_image *image)
{
    const struct at_elf *elf = &image->elf;
    bool hollow = at_elf_is_hollow(elf);
    GElf_Phdr load;
    uint64_t previous_end = 0;
    bool past_data = false;
    for (int i = 0; next_load(elf, &i, &load);) {
        if (hollow) {
            /* How much of a data segment was in the file is lost, and so is what came after. */
            if (past_data && (load.p_flags & PF_X) && at_image_is_mapped_file(image->request.type))
                continue;
            load.p_offset = original_position(&load, previous_end);
            previous_end = load.p_offset + load.p_memsz;
            past_data |= load.p_flags & PF_W;
        }
        struct at_span bytes = at_elf_slice(elf, load.p_offset, hollow ? 0 : load.p_filesz);
        uint64_t offset = at_image_is_mapped_file(image->request.type)
                              ? load.p_offset
                              : load.p_vaddr + image->slide;
        struct at_segment segment = {load.p_vaddr,        offset,
                                     bytes.size,          AT_MAX(load.p_memsz, bytes.size),
                                     load.p_flags & PF_X, load.p_offset};
        if (!at_vector_push(&image->segments, segment) ||
            (!image->kcore.handle && !add_extent(image, offset, bytes)))
            return false;
    }
    return true;
}

static bool link_module(struct at_image *image)
{
    const struct at_image *kernel = image->request.kernel;
    struct at_kernel_functions functions = {0};
    if (kernel) {
        functions.items = kernel->symbols.functions.list.items;
        functions.count = kernel->symbols.functions.list.count;
        functions.slide = kernel->slide;
    }
    return at_module_link(&image->elf, image->load_address, &functions, &image->unlinked);
}

static bool add_module_sections(struct at_image *image)
{
    if (!at_module_lay_out(&image->elf, &image->elf))
        return false;
    if (!image->kcore.handle && !link_module(image))
        return false;
    for (struct at_elf_section section = {0}; at_elf_next_section(&image->elf, &section);) {
        const GElf_Shdr *header = &section.header;
        if (!at_elf_is_text(&section) || header->sh_addr >= AT_MODULE_UNPLACED)
            continue;
        struct at_span bytes = at_elf_slice(&image->elf, header->sh_offset,
                                            header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
        struct at_segment segment = {
            header->sh_addr, header->sh_addr, bytes.size, header->sh_size, true, header->sh_offset};
        if (!at_vector_push(&image->segments, segment) ||
            (!image->kcore.handle && !add_extent(image, segment.offset, bytes)))
            return false;
    }
    return true;
}

/* A kernel object or symbol gets the rest of the one piece of memory in which it starts. */
static bool add_kcore(struct at_image *image)
{
    GElf_Phdr load;
    for (int i = 0; next_load(&image->kcore, &i, &load);) {
        struct at_span bytes = at_elf_slice(&image->kcore, load.p_offset, load.p_filesz);
        uint64_t offset = load.p_vaddr, skip = image->load_address - load.p_vaddr;
        if (image->request.type != AT_IMAGE_KERNEL) {
            if (skip >= bytes.size)
                continue;
            bytes = (struct at_span){bytes.data + skip, bytes.size - skip};
            offset = 0;
        }
        struct at_segment segment = {
            offset - image->slide, offset, bytes.size, bytes.size, true, offset};
        if (!add_extent(image, offset, bytes) ||
            (!image->elf.handle && !at_vector_push(&image->segments, segment)))
            return false;
    }
    return true;
}

bool at_image_lay_out(struct at_image *image)
{
    if (image->kcore.handle && !add_kcore(image))
        return false;
    image->status.from_kcore = image->extents.count > 0;
    if (!image->status.from_kcore)
        at_elf_deinit(&image->kcore);
    if (!image->elf.handle)
        return true;
    return image->request.type == AT_IMAGE_KERNEL_OBJECT ? add_module_sections(image)
                                                         : add_segments(image);
}
