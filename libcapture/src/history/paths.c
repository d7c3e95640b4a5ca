#include "history/paths.h"

#include <stdio.h>

#include "support/text.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define UPPER_HALF (1ULL << 63)

static struct at_error *intern(struct at_strings *strings, const char *text, const char **ret)
{
    AT_TRY_ALLOC(*ret = at_strings_intern(strings, text, strlen(text)));
    return NULL;
}

/* Memory that has no file behind it, whatever its name looks like. */
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {
        "//anon", "/anon_hugepage", "/dev/ashmem", "/dev/zero", "/memfd:",
        "/SYSV",  "[anon",          "[heap]",      "[stack",
    };
    for (size_t i = 0; i < AT_COUNT(prefixes); i++) {
        if (at_starts_with(path, prefixes[i]))
            return true;
    }
    return path[0] == '\0';
}

static bool is_zip(const char *path)
{
    return at_ends_with(path, ".apk") || at_ends_with(path, ".jar") || at_ends_with(path, ".zip");
}

/* The name ends in a symbol, and the record's file offset is that symbol's address. */
static struct at_error *classify_kernel(const struct at_mmap *mmap, struct at_strings *strings,
                                        struct at_placed_module *placed)
{
    const char *anchor = mmap->path + strlen(KERNEL_NAME);
    placed->module.type = AT_MODULE_KERNEL;
    if (*anchor) {
        AT_TRY(intern(strings, anchor, &placed->module.anchor));
        placed->module.load_address = mmap->offset ? mmap->offset : mmap->start;
    }
    /* Under kptr_restrict the range reads as zero; it must not swallow user addresses. */
    if (mmap->start == 0)
        placed->addresses.start = mmap->offset ? mmap->offset : UPPER_HALF;
    if (mmap->length == 0 || placed->addresses.end <= placed->addresses.start)
        placed->addresses.end = UINT64_MAX;
    return intern(strings, KERNEL_NAME, &placed->module.path);
}

static struct at_error *classify_kernel_object(const struct at_mmap *mmap,
                                               struct at_strings *strings,
                                               struct at_placed_module *placed)
{
    placed->module.type = AT_MODULE_KERNEL_OBJECT;
    placed->module.load_address = mmap->start;
    placed->bias = mmap->start;
    if (mmap->start == 0) /* hidden by kptr_restrict */
        placed->addresses.end = 0;
    return intern(strings, mmap->path, &placed->module.path);
}

static struct at_error *classify_file(const struct at_mmap *mmap, struct at_strings *strings,
                                      struct at_placed_module *placed)
{
    placed->module.type = AT_MODULE_FILE;
    placed->module.inode = mmap->inode;
    placed->bias = mmap->start - mmap->offset;
    /* Android maps libraries straight from a package, which may hold several. */
    if (!mmap->data && is_zip(mmap->path))
        placed->module.zip_offset = mmap->offset;
    /* Another file may have taken a deleted one's name, and only a build id can tell. */
    size_t length = strlen(mmap->path);
    if (mmap->build_id.size && at_ends_with(mmap->path, AT_DELETED_SUFFIX))
        length -= strlen(AT_DELETED_SUFFIX);
    AT_TRY_ALLOC(placed->module.path = at_strings_intern(strings, mmap->path, length));
    return NULL;
}

static struct at_error *classify_jit(const struct at_mmap *mmap, struct at_strings *strings,
                                     struct at_placed_module *placed)
{
    char path[sizeof("/tmp/perf--2147483648.map")];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", mmap->task.pid);
    placed->module.type = AT_MODULE_JIT;
    /* The offset of anonymous memory is the address at which it was first mapped. */
    bool moved =
        at_starts_with(mmap->path, "//anon") && mmap->offset && mmap->offset != mmap->start;
    placed->relocated = moved || at_starts_with(mmap->path, "/anon_hugepage");
    return intern(strings, path, &placed->module.path);
}

struct at_error *at_mmap_classify(const struct at_mmap *mmap, struct at_strings *strings,
                                  struct at_placed_module *ret)
{
    uint64_t length = AT_MIN(mmap->length, UINT64_MAX - mmap->start);
    *ret = (struct at_placed_module){.module.build_id = mmap->build_id,
                                     .addresses = {mmap->start, mmap->start + length}};
    if (mmap->kernel && at_starts_with(mmap->path, KERNEL_NAME))
        return classify_kernel(mmap, strings, ret);
    if (mmap->kernel)
        return classify_kernel_object(mmap, strings, ret);

    /* A build id marks an ELF file, even one that was run from a memfd. */
    bool anonymous = is_anonymous(mmap->path) && !mmap->build_id.size;
    if (anonymous && !mmap->data)
        return classify_jit(mmap, strings, ret);
    if (!anonymous && mmap->path[0] != '[')
        return classify_file(mmap, strings, ret);
    ret->module.type = at_starts_with(mmap->path, "[vdso") ? AT_MODULE_VDSO : AT_MODULE_DATA;
    ret->module.is_compat = ret->module.type == AT_MODULE_VDSO && mmap->start <= UINT32_MAX;
    ret->bias = mmap->start;
    return intern(strings, mmap->path, &ret->module.path);
}
