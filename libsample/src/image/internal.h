/* The state behind sample/image.h. */
#pragma once

#include <elfutils/libdw.h>

#include "image/debuginfod.h"
#include "image/marks.h"
#include "image/module.h"
#include "image/source.h"
#include "image/symbols.h"
#include "support/file.h"
#include "support/map.h"

struct at_image_set {
    struct at_image_search search;
    struct at_build_id *file_ids;     /* one for each of search.files */
    const char *caches[2];            /* build-id caches; either may be NULL */
    struct at_debuginfod *debuginfod; /* or NULL */
    atomic_bool starved;
    atomic_uint threads; /* search.threads, or 1 during a struct at_image_sharing */

    pthread_mutex_t lock; /* guards the rest */
    struct at_strings strings;
    struct at_map images;
};

/* Bytes of the image, at an offset in the sense of its type. */
struct at_image_bytes {
    uint64_t offset;
    struct at_span bytes;
};

/* A source file that was asked for. It is empty if it was not found. */
struct at_source_text {
    const char *name;
    struct at_file file;
    bool withheld;
};

/* It loads in stages. What a stage wrote does not change once its flag is set. */
struct at_image {
    struct at_image_set *set;
    struct at_image_request request;
    pthread_mutex_t lock; /* held while loading, and for any use of libelf or libdw */
    atomic_bool located, has_symbols, has_marks, has_source, has_libdw;
    struct at_arena arena;

    struct at_image_status status;
    struct at_elf elf, kcore;
    const char *listing;             /* kallsyms or a perf map, when there is no ELF file */
    char module[AT_MODULE_NAME_MAX]; /* of a kernel object */
    uint64_t load_address;           /* the request's, or else from the capture's kcore_dir */
    uint64_t slide;                  /* offset less address, unless offsets are file positions */
    AT_VECTOR(struct at_segment) segments;
    AT_VECTOR(struct at_image_bytes) extents;
    at_offsets unlinked; /* of a kernel object's branches whose targets are unknown */

    bool sought_debug;
    struct at_elf debug, supplement;
    struct at_elf minimal; /* the symbols that a stripped file carries compressed */
    const char *debug_path, *supplement_path;
    Dwarf *dwarf, *supplement_dwarf;
    struct at_symbols symbols;
    at_marks marks;
    struct at_source source;
    AT_VECTOR(struct at_source_text) texts;
};

/* The request's strings outlive the image. NULL without memory. */
struct at_image *at_image_create(struct at_image_set *set, const struct at_image_request *request);
void at_image_destroy(struct at_image *image);

/* The searches, called with the lock held. The first also fills in `status`. */
void at_image_find(struct at_image *image);
void at_image_find_debug(struct at_image *image);

/* The file to which dwz moved what several debug files share; `owner` names it as `link`. */
void at_image_find_supplement(struct at_image *image, const char *owner, const char *link,
                              const struct at_build_id *id);

/* libdw's view of the debug information, or NULL. Ask without the lock, and use it with the lock.
 */
Dwarf *at_image_dwarf(struct at_image *image);

/* Fills in the segments and extents from the files found. False without memory. */
AT_MUST_USE bool at_image_lay_out(struct at_image *image);

/* Why a file cannot stand for an image of this type, or NULL. */
const char *at_image_unfit(enum at_image_type type, const struct at_elf *elf, bool needs_code);

static inline bool at_image_is_mapped_file(enum at_image_type type)
{
    return type == AT_IMAGE_FILE || type == AT_IMAGE_VDSO;
}

static inline bool at_image_is_in_kernel(enum at_image_type type)
{
    return !at_image_is_mapped_file(type) && type != AT_IMAGE_JIT;
}
