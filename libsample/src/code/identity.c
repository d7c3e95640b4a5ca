#include "sample/identity.h"

#include <ctype.h>

#include "sample/branch.h"
#include "support/digits.h"
#include "support/parallel.h"
#include "support/ranges.h"
#include "support/text.h"
#include "support/vector.h"

enum {
    WORDS = sizeof(struct at_identity) / sizeof(uint64_t),
    DEEPEST_INLINING = 32,
    FUNCTIONS_PER_TASK = 256,
    REMEMBERED_HASHES = 1 << 14,
};

static const char version[] = "v1";

char *at_identity_format(const struct at_identity *identity, char text[AT_IDENTITY_TEXT])
{
    uint64_t words[WORDS];
    memcpy(words, identity, sizeof(words));
    char *out = stpcpy(text, version);
    for (size_t i = 0; i < WORDS; i++)
        out = at_put_hex(stpcpy(out, ":"), words[i]);
    *out = '\0';
    return text;
}

bool at_identity_parse(const char *text, struct at_identity *ret)
{
    uint64_t words[WORDS];
    if (!at_starts_with(text, version))
        return false;
    char *at = (char *)text + strlen(version);
    for (size_t i = 0; i < WORDS; i++) {
        if (*at != ':' || !isxdigit((unsigned char)at[1]))
            return false;
        words[i] = strtoull(at + 1, &at, 16);
    }
    memcpy(ret, words, sizeof(words));
    return !*at;
}

static uint64_t hash_word(uint64_t hash, uint64_t word)
{
    return at_stable_hash(hash, &word, sizeof(word));
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? at_stable_hash(hash, text, strlen(text) + 1) : hash;
}

/* A copy such as f.constprop.0 stands for f, but f.cold and f.part.0 are only pieces of it. */
uint64_t at_function_hash(const char *name)
{
    size_t length = at_base_name_length(name);
    if (at_has_rust_hash(name))
        return at_stable_hash(0, name, length);
    uint64_t piece = (strstr(name, ".part.") ? 1U : 0U) | (strstr(name, ".cold") ? 2U : 0U);
    return hash_word(at_stable_hash(0, name, length), piece);
}

/* The members that are named as in an identity mean the same. */
struct branch {
    uint64_t address;
    uint64_t place, peers, file;
    uint64_t detail; /* tells the branches of one place apart */
    uint32_t word, order;
};

typedef AT_VECTOR(struct branch) branch_list;

struct function {
    uint64_t address; /* the key */
    const struct at_symbol *symbol;
    uint64_t hash, shape, sources, namesakes, copy;
    branch_list branches; /* in rising order of address */
    bool has_listed_places;
};

/*
 * A C++ name can be thousands of bytes long, and the same chains of inlined names recur throughout
 * a binary. This remembers what hashing a name, known by its address, did to a hash.
 */
struct hash_memory {
    struct remembered_hash {
        uint64_t before;
        const char *text;
        uint64_t after;
    } slots[REMEMBERED_HASHES];
};

struct name {
    uint64_t hash;
    size_t function, next;    /* `next` is the entry of another function of that name, or 0 */
    uint64_t copy, namesakes; /* as in an identity; the latter only in the first entry */
};

struct place {
    uint64_t function, place;
};

void at_identifier_init(struct at_identifier *identifier, struct at_image *image)
{
    *identifier = (struct at_identifier){
        .image = image,
        .functions = AT_MAP_INIT(uint64_t, struct function),
        .names = AT_MAP_INIT(uint64_t, struct name),
        .places = AT_MAP_INIT(struct place, struct place),
    };
}

void at_identifier_forget(struct at_identifier *identifier)
{
    at_map_for_each (struct function, function, &identifier->functions)
        at_vector_deinit(&function->branches);
    at_map_deinit(&identifier->functions);
}

void at_identifier_deinit(struct at_identifier *identifier)
{
    at_identifier_forget(identifier);
    at_map_deinit(&identifier->names);
    at_map_deinit(&identifier->places);
}

static struct at_error *list_branches(struct at_image *image, const struct at_symbol *function,
                                      branch_list *ret)
{
    uint64_t offset;
    if (!at_image_offset(image, function->address, &offset))
        return NULL;
    struct at_span code = at_image_code(image, offset);
    for (size_t at = 0; at + 4 <= AT_MIN(code.size, function->size); at += 4) {
        uint32_t word = at_load32(code.data + at);
        if (at_a64_is_branch(at_a64_classify(word).type))
            AT_TRY_ALLOC(at_vector_push(
                ret, (struct branch){.address = function->address + at, .word = word}));
    }
    return NULL;
}

/* The number of branches before an address, which names a block wherever the function lies. */
static uint64_t block_of(const branch_list *branches, uint64_t address)
{
    size_t low = 0, high = branches->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (branches->items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Each branch's kind and condition, and the block that it leads to. Registers are left out. */
static uint64_t shape_of(const branch_list *branches, const struct at_symbol *function)
{
    uint64_t hash = 0;
    at_vector_for_each (branch, branches) {
        struct at_a64_instruction instruction = at_a64_classify(branch->word);
        uint64_t target = branch->address + (uint64_t)(int64_t)instruction.displacement;
        bool inside =
            at_a64_is_direct(instruction.type) && target - function->address < function->size;
        uint32_t test = branch->word & (branch->word >> 24 == 0x54 ? 0xff00000f : 0x7f000000);
        hash = hash_text(hash, at_kind_name(at_kind_of_a64(instruction.type)));
        hash = hash_word(hash, instruction.type == AT_A64_CONDITIONAL ? test : 0);
        hash = hash_word(hash, inside ? block_of(branches, target) : UINT64_MAX);
    }
    return hash;
}

/* The same as hash_text. `memory` may be NULL. */
static uint64_t hash_name(struct hash_memory *memory, uint64_t hash, const char *name)
{
    if (!memory || !name)
        return hash_text(hash, name);
    size_t index = at_hash_mix(hash, (uintptr_t)name) % REMEMBERED_HASHES;
    struct remembered_hash *slot = &memory->slots[index];
    if (slot->text != name || slot->before != hash)
        *slot = (struct remembered_hash){hash, name, hash_text(hash, name)};
    return slot->after;
}

static void find_place(struct at_image *image, const struct at_symbol *function,
                       struct hash_memory *memory, struct branch *branch)
{
    struct at_frame frames[DEEPEST_INLINING], first = {0};
    size_t depth = at_image_frames(image, branch->address, frames, DEEPEST_INLINING);
    if (!depth)
        depth = at_image_line(image, branch->address, frames);
    if (!depth || !frames[depth - 1].file)
        return;
    /* Assembly has lines, but no declaration to count them from. */
    if (!frames[depth - 1].function_line && at_image_line(image, function->address, &first))
        frames[depth - 1].function_line = first.line;
    branch->file = hash_text(0, at_basename(frames[depth - 1].file));
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++) {
        hash = hash_name(memory, hash, i + 1 < depth ? frames[i].function : NULL);
        hash = hash_word(hash, frames[i].line ? (uint64_t)frames[i].line - frames[i].function_line
                                              : INT64_MAX);
        branch->detail = hash_word(branch->detail, frames[i].discriminator);
    }
    branch->place =
        hash_text(hash, at_kind_name(at_kind_of_a64(at_a64_classify(branch->word).type)));
}

static int compare_addresses(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    return AT_COMPARE(a->address, b->address);
}

static int compare_places(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    return AT_COMPARE(a->place, b->place)
               ?: AT_COMPARE(a->detail, b->detail) ?: AT_COMPARE(a->address, b->address);
}

/* Numbers the branches of each place, and returns the hash of all places. */
static uint64_t number_peers(branch_list *branches)
{
    uint64_t sources = 0;
    at_vector_sort(branches, compare_places);
    struct branch *items = branches->items;
    for (size_t first = 0, end; first < branches->count; first = end) {
        uint64_t peers = 0, place = items[first].place;
        for (end = first; end < branches->count && items[end].place == place; end++)
            peers = hash_word(peers, items[end].detail);
        for (size_t i = first; i < end && place; i++) {
            items[i].peers = peers;
            items[i].order = (uint32_t)(i - first + 1);
        }
        sources = place ? hash_word(hash_word(sources, place), peers) : sources;
    }
    at_vector_sort(branches, compare_addresses);
    return sources;
}

/* Works out all that does not depend on other functions, so any thread may do it. */
static struct at_error *describe_function(struct at_image *image, struct hash_memory *memory,
                                          struct function *function)
{
    AT_TRY(list_branches(image, function->symbol, &function->branches));
    at_vector_trim(&function->branches);
    function->hash = at_function_hash(function->symbol->linkage_name);
    function->shape = shape_of(&function->branches, function->symbol);
    at_vector_for_each (branch, &function->branches)
        find_place(image, function->symbol, memory, branch);
    function->sources = number_peers(&function->branches);
    return NULL;
}

/* Later functions of one name go under made-up keys, which the first links to. */
static struct at_error *index_names(struct at_identifier *identifier)
{
    if (identifier->names.count)
        return NULL;
    for (size_t i = 0, count = at_image_function_count(identifier->image); i < count; i++) {
        uint64_t hash = at_function_hash(at_image_linkage_name_at(identifier->image, i));
        const struct name *first = at_map_find(&identifier->names, &hash);
        size_t head = first ? at_map_index(&identifier->names, first) : SIZE_MAX;
        hash = first ? hash_word(hash, i) : hash;
        struct name *entry = at_map_get(&identifier->names, &hash);
        AT_TRY_ALLOC(entry);
        entry->function = i;
        if (head != SIZE_MAX) {
            struct name *chain = at_map_at(&identifier->names, head);
            entry->next = chain->next;
            chain->next = at_map_index(&identifier->names, entry);
        }
    }
    return NULL;
}

static struct name *next_name(struct at_identifier *identifier, const struct name *name)
{
    return name->next ? at_map_at(&identifier->names, name->next) : NULL;
}

static struct at_error *hash_copies(struct at_identifier *identifier, struct name *first)
{
    uint64_t all = 0;
    for (struct name *name = first; name; name = next_name(identifier, name)) {
        const struct at_symbol *function = at_image_function_at(identifier->image, name->function);
        AT_AUTO(at_vector_deinit) branch_list branches = {0};
        AT_TRY(list_branches(identifier->image, function, &branches));
        name->copy = hash_text(shape_of(&branches, function), function->linkage_name);
        all += name->copy; /* in any order */
    }
    first->namesakes = all ?: 1;
    return NULL;
}

static struct at_error *find_namesakes(struct at_identifier *identifier, struct function *function)
{
    AT_TRY(index_names(identifier));
    struct name *first = at_map_find(&identifier->names, &function->hash);
    if (!first || !first->next)
        return NULL;
    if (!first->namesakes)
        AT_TRY(hash_copies(identifier, first));
    uint64_t copy = hash_text(function->shape, function->symbol->linkage_name), twins = 0;
    for (const struct name *name = first; name && twins < 2; name = next_name(identifier, name))
        twins += name->copy == copy;
    function->namesakes = first->namesakes;
    function->copy = twins == 1 ? copy : 0;
    return NULL;
}

/* `function` is the symbol's entry among the identifier's functions, which may be new. */
static struct at_error *identify_function(struct at_identifier *identifier,
                                          const struct at_symbol *symbol, struct function *function)
{
    if (function->symbol)
        return NULL;
    function->symbol = symbol;
    AT_TRY(describe_function(identifier->image, NULL, function));
    return find_namesakes(identifier, function);
}

/* The functions from index `first` on are new. */
struct preparation {
    struct at_identifier *identifier;
    size_t first;
    struct hash_memory *memories; /* one for each worker */
};

static struct at_error *describe_some(void *context, unsigned worker, size_t task)
{
    const struct preparation *preparation = context;
    struct at_identifier *identifier = preparation->identifier;
    size_t start = preparation->first + task * FUNCTIONS_PER_TASK;
    size_t end = AT_MIN(start + FUNCTIONS_PER_TASK, identifier->functions.count);
    for (size_t i = start; i < end; i++)
        AT_TRY(describe_function(identifier->image, &preparation->memories[worker],
                                 at_map_at(&identifier->functions, i)));
    return NULL;
}

struct at_error *at_identifier_prepare(struct at_identifier *identifier, const uint64_t *addresses,
                                       size_t count)
{
    struct at_map *functions = &identifier->functions;
    size_t first = functions->count;
    for (size_t i = 0; identifier->image && i < count; i++) {
        const struct at_symbol *symbol = at_image_function(identifier->image, addresses[i]);
        if (!symbol)
            continue;
        struct function *function = at_map_get(functions, &symbol->address);
        AT_TRY_ALLOC(function);
        function->symbol = symbol;
    }
    size_t tasks = (functions->count - first + FUNCTIONS_PER_TASK - 1) / FUNCTIONS_PER_TASK;
    if (!tasks)
        return NULL;
    unsigned threads = (unsigned)AT_MIN(at_image_threads(identifier->image), tasks);
    AT_AUTO_FREE struct hash_memory *memories = calloc(threads, sizeof(*memories));
    AT_TRY_ALLOC(memories);
    AT_AUTO(at_image_sharing_deinit) struct at_image_sharing sharing;
    at_image_sharing_init(&sharing, at_image_owner(identifier->image), threads);
    AT_TRY(at_parallel_for(threads, tasks, describe_some,
                           &(struct preparation){identifier, first, memories}));
    for (size_t i = first; i < functions->count; i++)
        AT_TRY(find_namesakes(identifier, at_map_at(functions, i)));
    return NULL;
}

struct at_error *at_identifier_identify(struct at_identifier *identifier, uint64_t address,
                                        struct at_identity *ret)
{
    *ret = (struct at_identity){0};
    const struct at_symbol *symbol =
        identifier->image ? at_image_function(identifier->image, address) : NULL;
    if (!symbol)
        return NULL;
    struct function *function = at_map_get(&identifier->functions, &symbol->address);
    AT_TRY_ALLOC(function);
    AT_TRY(identify_function(identifier, symbol, function));
    ret->function = function->hash;
    const struct branch *branches = function->branches.items;
    size_t position =
        at_count_up_to(branches, function->branches.count, sizeof(*branches), address);
    if (!position || branches[position - 1].address != address)
        return NULL;
    const struct branch *branch = &branches[position - 1];
    *ret = (struct at_identity){
        .function = function->hash,
        .shape = function->shape,
        .sources = function->sources,
        .place = branch->place,
        .peers = branch->peers,
        .position = position,
        .order = branch->order,
        .file = branch->file,
        .namesakes = function->namesakes,
        .copy = function->copy,
    };
    return NULL;
}

struct at_error *at_identifier_has_function(struct at_identifier *identifier, uint64_t function,
                                            bool *ret)
{
    if (identifier->image)
        AT_TRY(index_names(identifier));
    *ret = at_map_find(&identifier->names, &function);
    return NULL;
}

static struct at_error *list_places(struct at_identifier *identifier,
                                    const struct at_symbol *symbol)
{
    struct function *function = at_map_get(&identifier->functions, &symbol->address);
    AT_TRY_ALLOC(function);
    AT_TRY(identify_function(identifier, symbol, function));
    if (function->has_listed_places)
        return NULL;
    function->has_listed_places = true;
    at_vector_for_each (branch, &function->branches) {
        struct place place = {function->hash, branch->place};
        AT_TRY_ALLOC(at_map_get(&identifier->places, &place));
    }
    return NULL;
}

struct at_error *at_identifier_absence(struct at_identifier *identifier,
                                       const struct at_identity *identity, enum at_absence *ret)
{
    *ret = AT_ABSENT_NOTHING;
    /* A stripped binary may have a function without naming it. */
    if (!identifier->image || !identity->function || !at_image_names_all(identifier->image))
        return NULL;
    AT_TRY(index_names(identifier));
    const struct name *name = at_map_find(&identifier->names, &identity->function);
    if (!name)
        *ret = AT_ABSENT_FUNCTION;
    if (!name || !identity->place)
        return NULL;
    bool has_lines = false;
    for (; name; name = next_name(identifier, name)) {
        const struct at_symbol *function = at_image_function_at(identifier->image, name->function);
        has_lines |= at_image_line(identifier->image, function->address, &(struct at_frame){0});
        AT_TRY(list_places(identifier, function));
    }
    struct place place = {identity->function, identity->place};
    if (has_lines && !at_map_find(&identifier->places, &place))
        *ret = AT_ABSENT_BRANCH;
    return NULL;
}

bool at_identity_has_file(const struct at_identity *identity, const char *qualifier)
{
    AT_AUTO_FREE char *name = strndup(qualifier + strlen(" ("), strlen(qualifier) - strlen(" ()"));
    return name && identity->file == hash_text(0, name);
}
