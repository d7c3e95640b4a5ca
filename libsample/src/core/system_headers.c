#include "sample/system_headers.h"

bool at_is_system_header(const char *path)
{
    /* A sysroot or a toolchain can lie anywhere, so these may come at any depth. */
    static const char *const folders[] = {
        "/usr/include/",
        "/usr/local/include/",
        "/include/c++/",
        "-linux-gnu/include/",
        "/lib/gcc/",
        "/lib/gcc-cross/",
        "/lib/clang/",
        "/lib64/clang/",
        "/libstdc++-v3/include/",
        "/rustc/",
        "/rustlib/src/",
        "/.cargo/registry/",
    };
    for (size_t i = 0; path && i < AT_COUNT(folders); i++) {
        if (strstr(path, folders[i]))
            return true;
    }
    return false;
}
