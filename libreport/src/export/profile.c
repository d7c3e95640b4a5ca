/*
 * The profiles of one binary for BOLT, llvm-profgen and AutoFDO.
 *
 * - BOLT gets the ELF file's own addresses, and the branches to and from other binaries, with X:0
 *   for the far end.
 * - llvm-profgen gets addresses from the page where code starts, as it expects by default, and the
 *   branches that come in from other binaries.
 * - AutoFDO gets offsets in the file, and no branch to or from another binary.
 */
#include <inttypes.h>

#include "export/flow.h"

#define OUTSIDE UINT64_MAX

enum {
    LONGEST_FALLTHROUGH = 1 << 16, /* bytes */
    PROFGEN_PAGE = 4096,
    PROFGEN_OUTSIDE = 1, /* its address for code of another binary */
};

/* In the order of the file. */
enum section {
    FALLTHROUGHS,
    RESUMED_FALLTHROUGHS,
    ADDRESSES,
    BRANCHES,
    SECTIONS,
};

struct row {
    struct row_key {
        uint64_t section;
        uint64_t from, to; /* addresses in the file, or OUTSIDE */
    } key;
    uint64_t count, misses;
};

struct profile {
    struct at_exporter *exporter;
    enum at_export_kind kind;
    struct at_image *image;
    struct at_map rows;
    size_t sizes[SECTIONS];
    uint64_t base; /* of llvm-profgen's offsets */
};

static struct at_error *add_row(struct profile *profile, struct row_key key,
                                const struct at_link *link)
{
    struct row *row = at_map_get(&profile->rows, &key);
    AT_TRY_ALLOC(row);
    profile->sizes[key.section] += !row->count;
    row->count += link->count;
    row->misses += link->misses;
    return NULL;
}

struct end {
    uint64_t address;
    bool selected;
};

static struct at_error *locate(struct profile *profile, struct at_place place, struct end *ret)
{
    *ret = (struct end){OUTSIDE, false};
    uint64_t address;
    if (at_session_image(profile->exporter->session, place.binary) != profile->image ||
        !at_image_address(profile->image, place.offset, &address))
        return NULL;
    struct at_label label;
    AT_TRY(at_exporter_label(profile->exporter, place, &label));
    *ret = (struct end){address, label.selected};
    return NULL;
}

/*
 * Whatever a branch leads to executes as far as the next branch. Taken or not, each is sampled
 * alike, so these fall-throughs count every block in proportion.
 */
static struct at_error *infer_fallthrough(struct profile *profile, const struct at_link *link,
                                          uint64_t start)
{
    struct at_span code = at_image_code(profile->image, link->key.to);
    const struct at_symbol *function = at_image_function(profile->image, start);
    uint64_t size = AT_MIN(code.size, LONGEST_FALLTHROUGH), last = 0;
    if (function && function->size)
        size = AT_MIN(size, function->address + function->size - start);
    if (size < 4)
        return NULL;
    while (last + 8 <= size && !at_a64_is_branch(at_a64_classify(at_load32(code.data + last)).type))
        last += 4;
    return add_row(profile, (struct row_key){FALLTHROUGHS, start, start + last}, link);
}

static struct at_error *add_branch(struct profile *profile, const struct at_link *link,
                                   struct end from, struct end to)
{
    struct row_key key = {BRANCHES, from.address, to.address};
    if (profile->kind == AT_EXPORT_BOLT)
        return add_row(profile, key, link);
    if (to.selected && !at_session_gives(profile->exporter->session, AT_GIVES_PATH))
        AT_TRY(infer_fallthrough(profile, link, to.address));
    /* llvm-profgen counts a call from outside as an entry to the function. */
    bool wanted = link->key.type == AT_LINK_TAKEN && to.address != OUTSIDE &&
                  (from.address != OUTSIDE || profile->kind == AT_EXPORT_LLVM);
    return wanted ? add_row(profile, key, link) : NULL;
}

static struct at_error *add_link(struct profile *profile, const struct at_link *link)
{
    const struct at_link_key *key = &link->key;
    if (key->type == AT_LINK_RECORD && profile->kind != AT_EXPORT_AUTOFDO)
        return NULL;
    struct end from, to;
    AT_TRY(locate(profile, (struct at_place){key->from, key->from_binary}, &from));
    AT_TRY(locate(profile, (struct at_place){key->to, key->to_binary}, &to));
    if (!from.selected && !to.selected)
        return NULL;
    if (key->type <= AT_LINK_NOT_TAKEN)
        return add_branch(profile, link, from, to);
    if (from.address > to.address || to.address == OUTSIDE)
        return NULL;
    enum section section = key->type == AT_LINK_RECORD ? ADDRESSES : FALLTHROUGHS;
    if (key->type == AT_LINK_RESUMED_FALLTHROUGH && profile->kind == AT_EXPORT_BOLT)
        section = RESUMED_FALLTHROUGHS;
    return add_row(profile, (struct row_key){section, from.address, to.address}, link);
}

static void append_address(struct profile *profile, uint64_t address)
{
    struct at_buffer *out = &profile->exporter->out;
    if (profile->kind == AT_EXPORT_BOLT && address == OUTSIDE) {
        at_buffer_text(out, "X:0");
        return;
    }
    uint64_t number = address;
    if (profile->kind == AT_EXPORT_LLVM)
        number = (address == OUTSIDE ? PROFGEN_OUTSIDE : address) - profile->base;
    else if (profile->kind == AT_EXPORT_AUTOFDO)
        at_image_position(profile->image, address, &number);
    at_buffer_printf(out, "%" PRIx64, number);
}

static void append_bolt_row(struct profile *profile, const struct row *row)
{
    static const char letters[SECTIONS] = {
        [FALLTHROUGHS] = 'F', [RESUMED_FALLTHROUGHS] = 'f', [BRANCHES] = 'B'};
    struct at_buffer *out = &profile->exporter->out;
    at_buffer_printf(out, "%c ", letters[row->key.section]);
    append_address(profile, row->key.from);
    at_buffer_char(out, ' ');
    append_address(profile, row->key.to);
    at_buffer_printf(out, " %" PRIu64, row->count);
    if (row->key.section == BRANCHES)
        at_buffer_printf(out, " %" PRIu64, row->misses);
    at_buffer_char(out, '\n');
}

static void append_counted_row(struct profile *profile, const struct row *row)
{
    struct at_buffer *out = &profile->exporter->out;
    append_address(profile, row->key.from);
    if (row->key.section != ADDRESSES) {
        at_buffer_text(out, row->key.section == BRANCHES ? "->" : "-");
        append_address(profile, row->key.to);
    }
    at_buffer_printf(out, ":%" PRIu64 "\n", row->count);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row_key *a = left, *b = right;
    return AT_COMPARE(a->section, b->section) ?: AT_COMPARE(a->from, b->from) ?: AT_COMPARE(a->to, b->to);
}

/* Sorts the map's entries, after which nothing can be looked up in it. */
static struct at_error *write_rows(struct profile *profile)
{
    struct at_exporter *exporter = profile->exporter;
    qsort(profile->rows.entries, profile->rows.count, sizeof(struct row), compare_rows);
    const struct row *row = profile->rows.entries;
    bool bolt = profile->kind == AT_EXPORT_BOLT;
    __auto_type append_row = bolt ? append_bolt_row : append_counted_row;
    for (enum section section = 0; section < SECTIONS; section++) {
        if (!bolt && section != RESUMED_FALLTHROUGHS &&
            (section != ADDRESSES || profile->kind == AT_EXPORT_AUTOFDO))
            at_buffer_printf(&exporter->out, "%zu\n", profile->sizes[section]);
        for (size_t i = 0; i < profile->sizes[section]; i++) {
            append_row(profile, row++);
            AT_TRY(at_output_drain(exporter->output, &exporter->out));
        }
    }
    return NULL;
}

/* llvm-profgen counts from the page on which the first segment of code starts. */
static struct at_error *find_base(struct profile *profile)
{
    const struct at_segment *segments;
    size_t count = at_image_segments(profile->image, &segments);
    for (size_t i = 0; i < count; i++) {
        /* BOLT alone can do without the code, from which the others' fall-throughs come. */
        if (segments[i].executable && (segments[i].size || profile->kind == AT_EXPORT_BOLT)) {
            profile->base = segments[i].address & ~(uint64_t)(PROFGEN_PAGE - 1);
            return NULL;
        }
    }
    const struct at_image_status *status = at_image_status(profile->image);
    return at_error_with_hint(
        at_error_create("%s: a profile needs this binary's ELF file: %s", status->path,
                        status->reason ?: "no file that contains its code was found"),
        "give the file that ran with --elf, --symfs or --vmlinux");
}

static void profile_deinit(struct profile *profile)
{
    at_map_deinit(&profile->rows);
}

struct at_error *at_export_profile(struct at_exporter *exporter)
{
    AT_AUTO(at_map_deinit)
    struct at_map links = AT_MAP_INIT(struct at_link_key, struct at_link);
    AT_TRY(at_flow_collect(exporter, &links));
    uint32_t binary = 0;
    AT_TRY(at_flow_choose_binary(exporter, &links, &binary));
    AT_AUTO(profile_deinit)
    struct profile profile = {exporter, exporter->request->kind,
                              at_session_image(exporter->session, binary),
                              .rows = AT_MAP_INIT(struct row_key, struct row)};
    AT_TRY(find_base(&profile));
    at_map_for_each (struct at_link, link, &links)
        AT_TRY(add_link(&profile, link));
    if (!profile.rows.count || (profile.kind != AT_EXPORT_BOLT && !profile.sizes[FALLTHROUGHS]))
        return at_exporter_empty(exporter, "no branch leads to the selected code");
    return write_rows(&profile);
}
