/* What the tests of binaries share. */
#pragma once

#include "harness.h"
#include "sample/image.h"

/* The build id that CMakeLists.txt gives to `pie` and `vmlinux`, and one that nothing has. */
#define ID_TAIL "0102030405060708090a0b0c0d0e0f10111213"
#define KNOWN_ID                                                                                   \
    {                                                                                              \
        {0xab, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19}, 20              \
    }
#define OTHER_ID                                                                                   \
    {                                                                                              \
        {0xcd, 1, 2, 3}, 20                                                                        \
    }

#define NOP 0xd503201f

/* An image in a set of its own, which lasts until the next call. The cache is test_path("cache").
 */
struct at_image *find_image(struct at_image_search search, struct at_image_request request);
struct at_image *open_image(const char *path);

/* Copies a fixture to test_path(name), and returns that path. */
const char *install(const char *fixture, const char *name);

const struct at_symbol *function_named(struct at_image *image, const char *name);

/* "" where there is no function, and 0 where there is no line. */
const char *name_at(struct at_image *image, uint64_t address);
uint32_t line_of(struct at_image *image, const char *function);

/* The instruction at an offset. */
uint32_t word_at(struct at_image *image, uint64_t offset);
