/*
 * The binaries behind a capture's addresses: code, symbols and source lines. This part knows no
 * trace format and uses libsupport alone.
 *
 * Every function on a set or an image may be called from any thread. Nothing is read from disk
 * until it is asked for. Returned pointers live as long as the set.
 */
#pragma once

#include "support/build_id.h"
#include "support/error.h"
#include "support/provenance.h"
#include "support/vector.h"

/* A file that the user named with --elf. */
struct at_image_file {
    const char *path;
    bool placed;   /* with @ADDRESS */
    uint64_t bias; /* added to the file's own addresses */
};

/* Where to look. Any may be NULL or empty. The strings outlive the set. */
struct at_image_search {
    const char *symfs, *vmlinux, *kallsyms;
    const char *buildid_dir;           /* NULL means ~/.debug */
    const struct at_image_file *files; /* stand in for a binary, by build id or else by name */
    size_t file_count;
    const char *const *source_dirs; /* hold source that has moved since it was compiled */
    size_t source_dir_count;
    unsigned threads; /* for reading debug information; 0 means 1 */
    bool no_source;   /* withholds the text of every source file */
    /* Is told the path of each source file that is read, on the thread that asked for it. */
    void (*on_source)(void *context, const char *path);
    void *context;
};

/* The type says what an "offset" into the image is. */
enum at_image_type {
    AT_IMAGE_FILE,          /* a position in the file */
    AT_IMAGE_VDSO,          /* likewise */
    AT_IMAGE_KERNEL,        /* the run-time address */
    AT_IMAGE_KERNEL_OBJECT, /* bytes from `load_address` */
    AT_IMAGE_JIT,           /* the run-time address; the path is a perf map file */
    AT_IMAGE_KERNEL_SYMBOL, /* bytes from `load_address`; the path names its one function */
};

/* What the capture knows of the machine that it was recorded on. */
struct at_image_machine {
    struct at_build_id kernel_id;
    bool is_this_host;     /* by its name */
    bool has_this_release; /* of the kernel */
    uint64_t written;      /* when the capture's file was, in seconds since 1970; 0 if unknown */
};

/* What the capture knows of a binary. */
struct at_image_request {
    enum at_image_type type;
    const char *path;
    struct at_build_id build_id;
    const char *anchor;    /* kernel: the symbol that lay at `load_address`, or NULL */
    uint64_t load_address; /* 0 when unknown */
    const char *kcore_dir; /* the capture's own kcore, kallsyms and modules, or NULL */
    uint64_t size;         /* of a kernel symbol */
    bool is_compat;        /* the vDSO of a 32-bit process */
    struct at_inode inode;
    enum at_provenance provenance;
    bool is_singled_out; /* the user chose its process, and so can say which build that ran */
    struct at_image_machine machine;
    const char *archived;    /* the folder that an archive of this capture has for it, or NULL */
    bool needs_code;         /* a file that has only names and lines will not do */
    struct at_image *kernel; /* whose functions a kernel object calls, or NULL */
};

enum at_image_state {
    AT_IMAGE_FOUND,
    AT_IMAGE_MISSING,
    AT_IMAGE_MISMATCH,  /* only a file with another build id was found, and it is refused */
    AT_IMAGE_UNUSABLE,  /* unreadable, damaged, or not for Arm */
    AT_IMAGE_UNCERTAIN, /* there is no build id, and the file at its path may be another one */
};

struct at_image_status {
    enum at_image_state state;
    const char *path;            /* as requested */
    const char *found_path;      /* the file in use, or the one refused; else NULL */
    const char *reason;          /* why it was refused or could not be fetched, or NULL */
    struct at_build_id build_id; /* the request's, else that of the file in use */
    bool from_kcore;             /* its code is the running kernel's, patches included */
    const char *ignored; /* a file that the user named for it, but with another build id; or NULL */
};

struct at_symbol {
    const char *name;         /* demangled; a PLT stub is "name@plt" */
    const char *linkage_name; /* as in the file */
    uint64_t address, size;
};

/* A function as the debug information declares it. */
struct at_declaration {
    const char *name;         /* without its scope, or NULL */
    const char *linkage_name; /* the same as `name` if the compiler gave no other */
    uint32_t line;            /* of a lambda too, which GCC gives only to its type; or 0 */
};

/* One level of the source at an instruction: a function, and the place in it. */
struct at_frame {
    const char *function;                 /* demangled, or NULL */
    const char *file;                     /* or NULL */
    uint32_t line, column, discriminator; /* 0 when unknown */
    uint32_t function_line;               /* where the function is declared */
    struct at_declaration declaration;
};

/* Loadable bytes. `offset` is in the sense of the image's type, so at_image_code takes it. */
struct at_segment {
    uint64_t address, offset, size, memory_size;
    bool executable;
    uint64_t position; /* in the ELF file */
};

enum at_content {
    AT_CONTENT_A64,
    AT_CONTENT_A32,
    AT_CONTENT_T32,
    AT_CONTENT_DATA,
};

/* What the bytes at some addresses of a code section are. */
struct at_mark {
    uint64_t start, end;
    enum at_content content;
    bool is_exact; /* it is a mapping symbol's; a function's symbol covers its constants too */
};

struct at_image_set;
struct at_image;

/* Fails if a file that the search names cannot be used. $DEBUGINFOD_URLS extends the search. */
AT_MUST_USE struct at_error *at_image_set_create(const struct at_image_search *search,
                                                 struct at_image_set **ret);
void at_image_set_destroy(struct at_image_set *set);
AT_DEFINE_AUTO(struct at_image_set, at_image_set_destroy)

/*
 * Debug information is read when it is first needed, on all the threads that the search allows.
 * While a sharing lasts, those are taken to be at work already: a read starts no more, and the ones
 * that ask for it meanwhile help with it.
 */
struct at_image_sharing {
    struct at_image_set *set;
    unsigned earlier_threads;
};

/* `workers` is how many threads will use the set. With one, nothing changes. */
void at_image_sharing_init(struct at_image_sharing *sharing, struct at_image_set *set,
                           unsigned workers);
void at_image_sharing_deinit(struct at_image_sharing *sharing);

/* Equal requests give one image. A binary that is missing is an image too. It copies the strings.
 */
AT_MUST_USE struct at_error *at_image_set_get(struct at_image_set *set,
                                              const struct at_image_request *request,
                                              struct at_image **ret);

/*
 * For a request of a zip file, such as an APK: changes its path to that of the library that holds
 * an offset, and gives the library's start. Where none is found, the path stays and the start is 0.
 */
AT_MUST_USE struct at_error *at_image_set_enter_zip(struct at_image_set *set,
                                                    struct at_image_request *request,
                                                    uint64_t offset, uint64_t *ret_start);

/* A module that the --kallsyms file lists. */
struct at_listed_module {
    const char *path; /* "[name]", which lives as long as the set */
    uint64_t address;
};

typedef AT_VECTOR(struct at_listed_module) at_listed_modules;

/* Where the --kallsyms file puts the kernel and its modules, for a capture that does not say. */
AT_MUST_USE struct at_error *at_image_set_read_kallsyms(struct at_image_set *set,
                                                        struct at_image_request *kernel,
                                                        at_listed_modules *ret_modules);

/* Running out of memory while loading lazily leaves less known, and is reported here. */
AT_MUST_USE struct at_error *at_image_set_check(struct at_image_set *set);

const struct at_image_status *at_image_status(struct at_image *image);

/* What was found for an image. Any may be NULL or empty. */
struct at_image_files {
    enum at_image_type type;
    const char *binary;
    size_t zip_length;   /* if `binary` is a member of a zip file, the length of that file's path */
    struct at_span vdso; /* in place of `binary`, for one that has no file of its own */
    const char *listing; /* kallsyms or a perf map */
    const char *debug;
    const char *supplement; /* the file that dwz made of what several debug files share */
    struct at_build_id supplement_id;
};

/* It first seeks all that any report could need. */
struct at_image_files at_image_files(struct at_image *image);

/* The resolved path of a name in the first build-id cache that has it, or NULL. The caller frees
 * it. */
char *at_image_set_find_cached(const struct at_image_set *set, const char *name);

/* The file's own address for an offset. False where unknown, as for a missing file. */
bool at_image_address(struct at_image *image, uint64_t offset, uint64_t *ret);

/* The reverse. */
bool at_image_offset(struct at_image *image, uint64_t address, uint64_t *ret);

/* Where in the ELF file an address lies. For a mapped file, this is its offset. */
bool at_image_position(struct at_image *image, uint64_t address, uint64_t *ret);

/* False for a file of AArch32 code. */
bool at_image_is_64_bit(struct at_image *image);

size_t at_image_segments(struct at_image *image, const struct at_segment **ret);

/* The bytes from an offset to the end of the segment that holds it; empty if there are none. */
struct at_span at_image_code(struct at_image *image, uint64_t offset);

/*
 * A kernel object's file does not say where its calls to other objects lead. False at such a call.
 * Elsewhere it narrows the offsets from `*start` up to `*end`, so that they hold none.
 */
bool at_image_clip_to_linked(struct at_image *image, uint64_t offset, uint64_t *start,
                             uint64_t *end);

/* The function that contains an address, or NULL. */
const struct at_symbol *at_image_function(struct at_image *image, uint64_t address);

/* Narrows the offsets from *first to *last to those in the same function as `offset`, or none. */
void at_image_clip_to_function(struct at_image *image, uint64_t offset, uint64_t *first,
                               uint64_t *last);

/* NULL where no symbol says what the bytes at an address are. */
const struct at_mark *at_image_mark(struct at_image *image, uint64_t address);

/* The variable that contains an address, or NULL. */
const struct at_symbol *at_image_variable(struct at_image *image, uint64_t address);

/* Whether every function has a symbol, as is not so in a stripped file. */
bool at_image_names_all(struct at_image *image);

/* Whether it is a file whose symbols were taken out, and were not found elsewhere. */
bool at_image_is_stripped(struct at_image *image);

/* All functions, one for each address, in rising order. */
size_t at_image_function_count(struct at_image *image);
const struct at_symbol *at_image_function_at(struct at_image *image, size_t index);

/* That function's name in the file, without the cost of demangling it. */
const char *at_image_linkage_name_at(struct at_image *image, size_t index);

/* A further name of the function at an address. */
struct at_alias {
    uint64_t address;
    const char *linkage_name;
};

/* All of them, in rising order of address. */
size_t at_image_aliases(struct at_image *image, const struct at_alias **ret);

/*
 * The linkage names of all functions that are inlined anywhere in the compilation unit of an
 * address. They may repeat. Addresses of one unit give the same array.
 */
size_t at_image_inlined_in_unit(struct at_image *image, uint64_t address, const char *const **ret);

/* Inflates what inline stacks are read from, which otherwise the first look-up does. */
void at_image_load_inlining(struct at_image *image);

struct at_image_set *at_image_owner(const struct at_image *image);

/* How many threads may now be started to work on it. */
unsigned at_image_threads(const struct at_image *image);

/* The innermost file and line at an address; `function` stays NULL. Cheap. False when unknown. */
bool at_image_line(struct at_image *image, uint64_t address, struct at_frame *ret);

/*
 * The inline stack at an address: the innermost function first, then each function that it was
 * inlined into, at the place of the call. Returns how many were stored; 0 without debug
 * information.
 */
size_t at_image_frames(struct at_image *image, uint64_t address, struct at_frame *frames,
                       size_t capacity);

/* The same with only files and lines, which spares finding and demangling the names. */
size_t at_image_call_lines(struct at_image *image, uint64_t address, struct at_frame *frames,
                           size_t capacity);

/*
 * The inline stack of a call whose inlined code is entered at an address, which need not be one of
 * its own instructions. The innermost frame has no place. `index` tells several such calls apart,
 * and 0 is returned after the last. Only GCC says where such calls are entered.
 */
size_t at_image_entered_frames(struct at_image *image, uint64_t address, size_t index,
                               struct at_frame *frames, size_t capacity);

/*
 * The places of the statements that begin at an address, in their order. An optimiser moves
 * instructions away from the start of their statement, even ahead of the test that guards it.
 */
size_t at_image_statements(struct at_image *image, uint64_t address, struct at_frame *statements,
                           size_t capacity);

/* Whether the function at an address is known to be optimised. One without calls never is. */
bool at_image_is_optimised(struct at_image *image, uint64_t address);

/*
 * The text of a source file that the image's debug information names; empty if it is not found.
 * It is sought in each source folder with ever shorter tails of its path, then under the symfs,
 * then at the path itself, and last from debuginfod.
 *
 * Debug information can name any file, and reports are passed on. So a file is withheld unless,
 * with its links resolved, it is named as source is or lies in a source folder.
 */
struct at_span at_image_source(struct at_image *image, const char *file);

/* Whether a path ends as those of source files do. */
bool at_is_source_name(const char *path);

/* Whether at_image_source withholds that file, as opposed to not finding it. */
bool at_image_withholds_source(struct at_image *image, const char *file);
