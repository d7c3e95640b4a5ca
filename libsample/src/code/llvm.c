#include "code/llvm.h"

#ifdef AT_HAS_LLVM_HEADER
#include <dlfcn.h>
#include <errno.h>
#include <llvm-c/Disassembler.h>
#include <stdio.h>

#include "support/file.h"

enum {
    /* The C interface is stable, so releases that are yet to come are tried too. */
    NEWEST_VERSION = 40,
    OLDEST_VERSION = 14,
    FIRST_WITH_ALL_FEATURES = 15,
    LIBRARY_SIZE = 256 << 20, /* more than it maps, with all that it needs */
};

const char at_llvm_hint[] = "install the library of LLVM 14 or later (libllvm19 on Debian)";

struct at_llvm {
    __typeof__(LLVMDisasmInstruction) *read;
    __typeof__(LLVMDisasmDispose) *dispose;
    LLVMDisasmContextRef contexts[AT_LLVM_TARGETS];
};

/* LeakSanitizer's own, and null without it. */
void pause_leak_check(void) __asm__("__lsan_disable") __attribute__((weak));
void resume_leak_check(void) __asm__("__lsan_enable") __attribute__((weak));

/* The loader does not say that memory was what it lacked, so that is tested. */
static struct at_error *open_library(const char *name, void **ret)
{
    *ret = dlopen(name, RTLD_LAZY);
    AT_TRY_ALLOC(*ret || strstr(dlerror(), strerror(ENOENT)) || at_can_map(LIBRARY_SIZE));
    return NULL;
}

/* The file's name differs between releases, and between distributions. */
static struct at_error *open_version(int version, void **ret)
{
    static const struct {
        const char *start, *end;
    } names[] = {{"libLLVM.so.", ".1"}, {"libLLVM-", ".so.1"}, {"libLLVM-", ".so"}};
    *ret = NULL;
    for (size_t i = 0; i < AT_COUNT(names) && !*ret; i++) {
        char name[32];
        snprintf(name, sizeof(name), "%s%d%s", names[i].start, version, names[i].end);
        AT_TRY(open_library(name, ret));
    }
    return NULL;
}

/* A build of LLVM may lack an architecture, and then makes no context for it. */
static void register_architectures(void *library)
{
    static const char *const functions[] = {
        "LLVMInitializeAArch64TargetInfo",   "LLVMInitializeAArch64TargetMC",
        "LLVMInitializeAArch64Disassembler", "LLVMInitializeARMTargetInfo",
        "LLVMInitializeARMTargetMC",         "LLVMInitializeARMDisassembler",
    };
    for (size_t i = 0; i < AT_COUNT(functions); i++) {
        void (*function)(void) = dlsym(library, functions[i]);
        if (function)
            function();
    }
}

/* False if the library lacks anything that is needed. */
static bool create_contexts(struct at_llvm *llvm, void *library, int version)
{
    const char *a64_features =
        version >= FIRST_WITH_ALL_FEATURES
            ? "+all"
            : "+v9.3a,+crypto,+sha3,+sm4,+sve2-aes,+sve2-bitperm,+sve2-sha3,"
              "+sve2-sm4,+sme,+fp16fml,+mte,+rand,+spe,+ls64,+tme,+trbe,+ete";
    const char *aarch32_features = "+crypto,+fp16fml";
    const struct {
        const char *triple, *features;
    } targets[AT_LLVM_TARGETS] = {
        [AT_LLVM_A64] = {"aarch64", a64_features},
        [AT_LLVM_A32] = {"armv8.6a", aarch32_features},
        [AT_LLVM_T32] = {"thumbv8.6a", aarch32_features},
        [AT_LLVM_T32_M_PROFILE] = {"thumbv8.1m.main", "+mve.fp,+fp-armv8d16,+fp64,+pacbti"},
    };
    __typeof__(LLVMCreateDisasmCPUFeatures) *create = dlsym(library, "LLVMCreateDisasmCPUFeatures");
    __typeof__(LLVMSetDisasmOptions) *set_options = dlsym(library, "LLVMSetDisasmOptions");
    llvm->read = dlsym(library, "LLVMDisasmInstruction");
    llvm->dispose = dlsym(library, "LLVMDisasmDispose");
    if (!create || !set_options || !llvm->read || !llvm->dispose)
        return false;
    register_architectures(library);
    for (size_t i = 0; i < AT_LLVM_TARGETS; i++) {
        llvm->contexts[i] = create(targets[i].triple, "", targets[i].features, NULL, 0, NULL, NULL);
        if (!llvm->contexts[i])
            return false;
        set_options(llvm->contexts[i], LLVMDisassembler_Option_PrintImmHex);
    }
    return true;
}

static struct at_error *load_newest(struct at_llvm **ret)
{
    *ret = NULL;
    for (int version = NEWEST_VERSION; version >= OLDEST_VERSION && !*ret; version--) {
        void *library;
        AT_TRY(open_version(version, &library));
        if (!library)
            continue;
        AT_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
        if (!create_contexts(*ret, library, version))
            at_llvm_destroy(AT_TAKE(*ret));
    }
    return NULL;
}

/* LLVM cannot be unloaded, and never frees the tables that it makes while it loads. */
struct at_error *at_llvm_create(struct at_llvm **ret)
{
    if (pause_leak_check)
        pause_leak_check();
    struct at_error *error = load_newest(ret);
    if (resume_leak_check)
        resume_leak_check();
    return error;
}

void at_llvm_destroy(struct at_llvm *llvm)
{
    for (size_t i = 0; llvm && i < AT_LLVM_TARGETS; i++) {
        if (llvm->contexts[i])
            llvm->dispose(llvm->contexts[i]);
    }
    free(llvm);
}

bool at_llvm_read(struct at_llvm *llvm, enum at_llvm_target target, struct at_span code,
                  char text[AT_LLVM_TEXT])
{
    /* LLVM's prototype does not promise to leave the bytes alone. */
    uint8_t bytes[sizeof(uint32_t)];
    size_t size = AT_MIN(code.size, sizeof(bytes));
    memcpy(bytes, code.data, size);
    return llvm->read(llvm->contexts[target], bytes, size, 0, text, AT_LLVM_TEXT) > 0;
}
#else
const char at_llvm_hint[] =
    "build armtrace again with the headers of LLVM 14 or later (llvm-19-dev on Debian)";

struct at_error *at_llvm_create(struct at_llvm **ret)
{
    *ret = NULL;
    return NULL;
}

void at_llvm_destroy(struct at_llvm *llvm)
{
    (void)llvm;
}

bool at_llvm_read(struct at_llvm *llvm, enum at_llvm_target target, struct at_span code,
                  char text[AT_LLVM_TEXT])
{
    (void)llvm, (void)target, (void)code;
    *text = '\0';
    return false;
}
#endif
