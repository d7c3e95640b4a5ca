/* Capstone is loaded only here: linking it would add milliseconds to the start of every command. */
#include "sample/disassembler.h"

#ifdef AT_CAPSTONE_LIBRARY
#include <capstone.h>
#include <dlfcn.h>

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif

struct at_disassembler {
    void *library;
    csh handle;
    __typeof__(cs_disasm) *disassemble;
    __typeof__(cs_free) *release;
    __typeof__(cs_close) *close;
};

struct at_disassembler *at_disassembler_create(void)
{
    void *library = dlopen(AT_CAPSTONE_LIBRARY, RTLD_LAZY);
    if (!library)
        return NULL;
    struct at_disassembler found = {library, 0, dlsym(library, "cs_disasm"),
                                    dlsym(library, "cs_free"), dlsym(library, "cs_close")};
    __typeof__(cs_open) *start = dlsym(library, "cs_open");
    struct at_disassembler *disassembler = malloc(sizeof(*disassembler));
    if (disassembler && start && found.disassemble && found.release && found.close &&
        start(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &found.handle) == CS_ERR_OK)
        return memcpy(disassembler, &found, sizeof(found));
    free(disassembler);
    dlclose(library);
    return NULL;
}

/* The library stays loaded, since it keeps tables that it never frees. */
void at_disassembler_destroy(struct at_disassembler *disassembler)
{
    if (disassembler)
        disassembler->close(&disassembler->handle);
    free(disassembler);
}

static bool append_known(struct at_disassembler *disassembler, struct at_buffer *out, uint32_t word,
                         uint64_t address)
{
    cs_insn *instruction;
    if (!disassembler || !disassembler->disassemble(disassembler->handle, (const uint8_t *)&word,
                                                    sizeof(word), address, 1, &instruction))
        return false;
    at_buffer_printf(out, *instruction->op_str ? "%-7s %s" : "%s%s", instruction->mnemonic,
                     instruction->op_str);
    disassembler->release(instruction, 1);
    return true;
}
#else
struct at_disassembler *at_disassembler_create(void)
{
    return NULL;
}

void at_disassembler_destroy(struct at_disassembler *disassembler)
{
    (void)disassembler;
}

static bool append_known(struct at_disassembler *disassembler, struct at_buffer *out, uint32_t word,
                         uint64_t address)
{
    (void)disassembler, (void)out, (void)word, (void)address;
    return false;
}
#endif

void at_disassemble(struct at_disassembler *disassembler, struct at_buffer *out, uint32_t word,
                    uint64_t address)
{
    if (!append_known(disassembler, out, word, address))
        at_buffer_printf(out, ".inst   0x%08x", word);
}
