#include "sample/dimension.h"

#include "core/data.h"
#include "sample/profile.h"

#define MEMBER(member)                                                                             \
    .offset = offsetof(struct at_key, member), .size = sizeof(AT_UNKNOWN_KEY.member)

/* clang-format off */
const struct at_dimension_info at_dimensions[AT_DIMENSIONS] = {
    [AT_DIM_DATA] = {
        "data", "data", .rank = 1, AT_DIM_IS_NAME, MEMBER(data), AT_OF_ACCESS,
        .word = "data", .with = AT_DIM(DATA_KIND) | AT_DIM(DATA_DSO), .read = at_access_read_data},
    [AT_DIM_DATA_KIND] = {
        "data_kind", .type = AT_DIM_IS_NAME, MEMBER(data_kind), AT_OF_ACCESS},
    [AT_DIM_DATA_DSO] = {
        "data_dso", .type = AT_DIM_IS_NAME, MEMBER(data_dso), AT_OF_ACCESS},
    [AT_DIM_TYPE] = {
        "type", "type", .rank = 1, AT_DIM_IS_NAME, MEMBER(type), AT_OF_ACCESS},
    [AT_DIM_FIELD] = {
        "field", "field", .rank = 1, AT_DIM_IS_NAME, MEMBER(field), AT_OF_ACCESS,
        .word = "field", .with = AT_DIM(TYPE), .read = at_access_read_field},
    [AT_DIM_DATA_SOURCE] = {
        "source", "served from", .rank = 2, AT_DIM_IS_NAME, MEMBER(data_source), AT_OF_ACCESS,
        .word = "source", .read = at_access_read_data_source},
    [AT_DIM_DSO] = {
        "dso", "binary", .rank = 13, AT_DIM_IS_NAME, MEMBER(dso), AT_OF_CODE,
        AT_DETAIL_FUNCTION, .filter = "dso", .word = "dso", .with = AT_DIM(BUILD_ID)},
    [AT_DIM_BUILD_ID] = {
        "build_id", .type = AT_DIM_IS_NAME, MEMBER(build_id), AT_OF_CODE, AT_DETAIL_FUNCTION},
    [AT_DIM_SYMBOL] = {
        "symbol", "function", .rank = 9, AT_DIM_IS_NAME, MEMBER(symbol), AT_OF_CODE,
        AT_DETAIL_FUNCTION, .filter = "symbol", .word = "function", .with = AT_BY_FUNCTION},
    [AT_DIM_FUNCTION_ADDRESS] = {
        "function_address", .type = AT_DIM_IS_ADDRESS, MEMBER(function_address), AT_OF_CODE,
        AT_DETAIL_FUNCTION},
    [AT_DIM_ADDRESS] = {
        "address", "address", .rank = 12, AT_DIM_IS_ADDRESS, MEMBER(address), AT_OF_CODE,
        AT_DETAIL_FUNCTION, .filter = "addr-range", .word = "instruction",
        .with = AT_BY_FUNCTION | AT_BY_LINE,
        .filter_hint = "give START,END or START+SIZE, such as 0x8000,0x8100; END is excluded"},
    [AT_DIM_FILE] = {
        "file", "source", .rank = 10, AT_DIM_IS_NAME, MEMBER(file), AT_OF_CODE,
        AT_DETAIL_LINE, .word = "file"},
    [AT_DIM_LINE] = {
        "line", .type = AT_DIM_IS_LINE, MEMBER(line), AT_OF_CODE,
        AT_DETAIL_LINE, .word = "line", .with = AT_DIM(FILE)},
    [AT_DIM_OUTER_FILE] = {
        "outer_file", "outer line", .rank = 10, AT_DIM_IS_NAME, MEMBER(outer_file), AT_OF_CODE,
        AT_DETAIL_CALL_LINES},
    [AT_DIM_OUTER_LINE] = {
        "outer_line", .type = AT_DIM_IS_LINE, MEMBER(outer_line), AT_OF_CODE,
        AT_DETAIL_CALL_LINES, .word = "outer-line", .with = AT_BY_OUTER_LINE},
    [AT_DIM_OWN_FILE] = {
        "own_file", "own line", .rank = 10, AT_DIM_IS_NAME, MEMBER(own_file), AT_OF_CODE,
        AT_DETAIL_CALL_LINES},
    [AT_DIM_OWN_LINE] = {
        "own_line", .type = AT_DIM_IS_LINE, MEMBER(own_line), AT_OF_CODE,
        AT_DETAIL_CALL_LINES, .word = "own-line", .with = AT_BY_OWN_LINE},
    [AT_DIM_KIND] = {
        "kind", "kind", .rank = 11, AT_DIM_IS_KIND, MEMBER(kind), AT_OF_BRANCH,
        AT_DETAIL_FUNCTION, .word = "kind"},
    [AT_DIM_OP] = {
        "op", "op", .rank = 11, AT_DIM_IS_NAME, MEMBER(op), AT_OF_OPERATION,
        .word = "op", .with = AT_DIM(OP_VARIANT)},
    [AT_DIM_OP_VARIANT] = {
        "op_variant", "variant", .rank = 11, AT_DIM_IS_NAME, MEMBER(op_variant), AT_OF_OPERATION},
    [AT_DIM_CPU] = {
        "cpu", "cpu", .rank = 4, AT_DIM_IS_ID, MEMBER(cpu), AT_OF_CONTEXT,
        .filter = "cpu", .word = "cpu"},
    [AT_DIM_PID] = {
        "pid", "pid", .rank = 6, AT_DIM_IS_ID, MEMBER(pid), AT_OF_CONTEXT,
        .filter = "pid", .word = "pid"},
    [AT_DIM_TID] = {
        "tid", "tid", .rank = 7, AT_DIM_IS_ID, MEMBER(tid), AT_OF_CONTEXT,
        .filter = "tid", .word = "tid"},
    [AT_DIM_COMM] = {
        "comm", "command", .rank = 8, AT_DIM_IS_NAME, MEMBER(comm), AT_OF_CONTEXT,
        .filter = "comm", .word = "comm"},
    [AT_DIM_EL] = {
        "el", "el", .rank = 5, AT_DIM_IS_ID, MEMBER(el), AT_OF_CONTEXT,
        .filter = "el", .highest = 3, .word = "el",
        .filter_hint = "give exception levels from 0 to 3, such as 0 or 1-2"},
    /* Rows by time need a length, so --interval asks for them and --by does not. */
    [AT_DIM_TIME] = {
        "time", "time", .rank = 3, AT_DIM_IS_TIME, MEMBER(time), AT_OF_CONTEXT, .filter = "time"},
    [AT_DIM_TRACE_ID] = {
        "trace_id", .type = AT_DIM_IS_ID, .scope = AT_OF_CONTEXT, .filter = "trace-id"},
};
/* clang-format on */

static bool is_in(unsigned set, enum at_dimension dimension)
{
    return set & 1U << dimension;
}

unsigned at_dimensions_of_scope(unsigned set, enum at_scope scope)
{
    unsigned members = 0;
    for (enum at_dimension i = 0; i < AT_DIMENSIONS; i++) {
        if (at_dimensions[i].scope == scope)
            members |= 1U << i;
    }
    return set & members;
}

enum at_detail at_dimensions_detail(unsigned set)
{
    enum at_detail detail = AT_DETAIL_NONE;
    for (enum at_dimension i = 0; i < AT_DIMENSIONS; i++) {
        if (is_in(set, i))
            detail = AT_MAX(detail, at_dimensions[i].detail);
    }
    return detail;
}

bool at_dimensions_fit_function(unsigned set)
{
    unsigned of_place =
        at_dimensions_of_scope(set, AT_OF_CODE) | at_dimensions_of_scope(set, AT_OF_BRANCH);
    return !(of_place & ~(unsigned)AT_BY_FUNCTION);
}

/* Once the loop is unrolled the table is folded into it, and each copy is a single move. */
AT_INLINE void copy_members(struct at_key *to, const struct at_key *from, unsigned set)
{
#pragma GCC unroll 32
    for (unsigned i = 0; i < AT_DIMENSIONS; i++) {
        size_t offset = at_dimensions[i].offset;
        if (is_in(set, i))
            memcpy((char *)to + offset, (const char *)from + offset, at_dimensions[i].size);
    }
}

void at_key_project(struct at_key *key, unsigned set)
{
    copy_members(key, &AT_UNKNOWN_KEY, ~set);
}

bool at_key_intern(struct at_key *key, struct at_strings *strings, struct at_map *copies)
{
#pragma GCC unroll 32
    for (unsigned i = 0; i < AT_DIMENSIONS; i++) {
        if (at_dimensions[i].type != AT_DIM_IS_NAME)
            continue;
        const char **name = (void *)((char *)key + at_dimensions[i].offset);
        if (!*name)
            continue;
        *name = at_strings_copy(strings, copies, *name);
        if (!*name)
            return false;
    }
    return true;
}

void at_site_fill_key(const struct at_site *site, struct at_key *key)
{
    key->dso = site->dso;
    key->build_id = site->build_id;
    key->symbol = site->function ? site->function->name : NULL;
    key->function_address = site->function ? site->function->address : AT_NO_ADDRESS;
    key->address = site->address;
    key->file = site->file;
    key->line = site->line;
    key->outer_file = site->outer_file;
    key->outer_line = site->outer_line;
    key->own_file = site->own_file;
    key->own_line = site->own_line;
}

static void fill_context(const struct at_who *who, uint64_t time, struct at_key *key)
{
    key->cpu = who->cpu;
    key->pid = who->pid;
    key->tid = who->tid;
    key->comm = who->comm;
    key->el = who->el;
    key->time = time;
}

void at_group_fill_key(const struct at_group *group, struct at_key *key)
{
    fill_context(&group->who, group->time, key);
}

struct at_error *at_access_key(const struct at_access *access, unsigned dimensions,
                               struct at_key *ret)
{
    *ret = AT_UNKNOWN_KEY;
    at_site_fill_key(access->site, ret);
    fill_context(&access->who, access->time, ret);
#pragma GCC unroll 32
    for (unsigned i = 0; i < AT_DIMENSIONS; i++) {
        if (at_dimensions[i].read && is_in(dimensions, i))
            AT_TRY(at_dimensions[i].read(access, ret));
    }
    copy_members(ret, &AT_UNKNOWN_KEY, ~dimensions);
    return NULL;
}
