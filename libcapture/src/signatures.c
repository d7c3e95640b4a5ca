#include "signatures.h"

#include "support/cursor.h"

enum {
    SEARCHED_BYTES = 1 << 20, /* for a perf.data inside another file */
    PERF_FILE_HEADER_SIZE = 104,
    PERF_PIPE_HEADER_SIZE = 16,
};

const char at_recording_hint[] =
    "record one with `perf record -e arm_spe/jitter=1/ -c 4096 -- COMMAND` for samples, or "
    "`perf record -e cs_etm//u -- COMMAND` for full control flow";

bool at_perf_has_magic(struct at_span bytes)
{
    if (bytes.size < AT_PERF_MAGIC_SIZE)
        return false;
    bool little_endian = memcmp(bytes.data, "PERFILE2", AT_PERF_MAGIC_SIZE) == 0;
    bool big_endian = memcmp(bytes.data, "2ELIFREP", AT_PERF_MAGIC_SIZE) == 0;
    return little_endian || big_endian;
}

static size_t find_header(struct at_span bytes, size_t start, bool swapped)
{
    const char *magic = swapped ? "2ELIFREP" : "PERFILE2";
    while (start < bytes.size) {
        const uint8_t *found =
            memmem(bytes.data + start, bytes.size - start, magic, AT_PERF_MAGIC_SIZE);
        if (!found)
            break;
        start = (size_t)(found - bytes.data) + AT_PERF_MAGIC_SIZE;
        struct at_cursor header = {.bytes = bytes, .position = start, .swapped = swapped};
        uint64_t size = at_cursor_u64(&header);
        if (size == PERF_FILE_HEADER_SIZE || size == PERF_PIPE_HEADER_SIZE)
            return start - AT_PERF_MAGIC_SIZE;
    }
    return SIZE_MAX;
}

size_t at_perf_find_header(struct at_span bytes, size_t start)
{
    size_t little_endian = find_header(bytes, start, false);
    size_t big_endian = find_header(bytes, start, true);
    return AT_MIN(little_endian, big_endian);
}

static const char unpack[] = "unpack it first, and name the capture inside";
static const char decompress[] =
    "unpack it first, or decompress it into a pipe and give - as the capture";

static const struct at_signature packed_files[] = {
    {"ustar", "a tar archive", unpack, 257},
    {"PK\3\4", "a zip archive", unpack, 0},
    {"7z\xbc\xaf\x27\x1c", "a 7z archive", unpack, 0},
    {"Rar!\x1a\x07", "a rar archive", unpack, 0},
    {"!<arch>\n", "an ar archive", unpack, 0},
    {"07070", "a cpio archive", unpack, 0},
    {"\x1f\x8b\x08", "gzip-compressed", decompress, 0},
    {"\x28\xb5\x2f\xfd", "zstd-compressed as a whole", decompress, 0},
    {"\x50\x2a\x4d\x18", "zstd-compressed as a whole", decompress, 0},
    {"\3757zXZ", "xz-compressed", decompress, 0},
    {"BZh", "bzip2-compressed", decompress, 0},
    {"\x04\x22\x4d\x18", "lz4-compressed", decompress, 0},
    {"LZIP\1", "lzip-compressed", decompress, 0},
    {"\x89LZO", "lzop-compressed", decompress, 0},
    {0},
};

static const struct at_signature other_files[] = {
    {"\177ELF", "an ELF file",
     "name a capture, made with `perf record -e arm_spe/jitter=1/ -c 4096 -- COMMAND`; "
     "binaries go with --elf or --symfs",
     0},
    {"PERFFILE", "a perf.data of the oldest kind, which has no trace", at_recording_hint, 0},
    {0},
};

static const struct at_signature *find_in(const struct at_signature *list, struct at_span bytes)
{
    for (; list->magic; list++) {
        size_t length = strlen(list->magic);
        if (at_fits(list->offset, length, bytes.size) &&
            memcmp(bytes.data + list->offset, list->magic, length) == 0)
            return list;
    }
    return NULL;
}

/* The oldest kind of tar has no magic, but its first header has a checksum, in octal. */
static bool is_old_tar(struct at_span bytes)
{
    enum {
        HEADER_SIZE = 512,
        CHECKSUM = 148,
        CHECKSUM_SIZE = 8,
    };
    if (bytes.size < HEADER_SIZE)
        return false;
    unsigned long sum = 0;
    for (size_t i = 0; i < HEADER_SIZE; i++)
        sum += i >= CHECKSUM && i < CHECKSUM + CHECKSUM_SIZE ? ' ' : bytes.data[i];
    char digits[CHECKSUM_SIZE + 1] = {0};
    memcpy(digits, bytes.data + CHECKSUM, CHECKSUM_SIZE);
    return strtoul(digits, NULL, 8) == sum;
}

static const struct at_signature *find_packing(struct at_span bytes)
{
    const struct at_signature *tar = &packed_files[0];
    if (at_perf_has_magic(bytes))
        return NULL;
    return is_old_tar(bytes) ? tar : find_in(packed_files, bytes);
}

bool at_is_packed(struct at_span bytes)
{
    return find_packing(bytes);
}

/* The trace inside a perf.data would pass for raw trace, without its threads and mappings. */
static const struct at_signature *find_hidden_perf(struct at_span bytes)
{
    static const struct at_signature wrapped = {
        .what = "a perf.data with other bytes ahead of it",
        .hint = "unpack it, or remove all that comes before PERFILE2"};
    static const struct at_signature damaged = {.what = "a perf.data whose first bytes are damaged",
                                                .hint = "copy the file again, or record it again"};
    struct at_cursor header = {.bytes = bytes};
    at_cursor_take(&header, AT_PERF_MAGIC_SIZE);
    if (at_cursor_u64(&header) == PERF_FILE_HEADER_SIZE)
        return &damaged;
    bytes.size = AT_MIN(bytes.size, SEARCHED_BYTES);
    return at_perf_find_header(bytes, 0) == SIZE_MAX ? NULL : &wrapped;
}

const struct at_signature *at_find_signature(struct at_span bytes)
{
    return find_packing(bytes) ?: find_in(other_files, bytes) ?: find_hidden_perf(bytes);
}
