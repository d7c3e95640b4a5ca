#include "sample/builds.h"

struct saved_identity {
    struct branch_key {
        struct at_build_name name;
        uint64_t address;
    } key;
    struct at_identity identity;
};

/* Enough to tell builds apart, without reading all of a large memory dump. */
static uint64_t hash_code(struct at_span code, uint64_t hash)
{
    const size_t most = 64 << 20;
    hash = at_stable_hash(hash, &(uint64_t){code.size}, sizeof(uint64_t));
    return at_stable_hash(hash, code.data, AT_MIN(code.size, most));
}

void at_builds_init(struct at_builds *builds)
{
    builds->list = AT_MAP_INIT(struct at_build_name, struct at_build);
    builds->identities = AT_MAP_INIT(struct branch_key, struct saved_identity);
}

void at_builds_deinit(struct at_builds *builds)
{
    at_map_for_each (struct at_build, build, &builds->list) {
        at_identifier_deinit(&build->identifier);
        at_outlines_deinit(&build->outlines);
    }
    at_map_deinit(&builds->list);
    at_map_deinit(&builds->identities);
}

struct at_error *at_builds_add(struct at_builds *builds, const struct at_key *key,
                               const struct at_binary *binary)
{
    struct at_build_name name = {key->dso, key->build_id};
    if (at_map_find(&builds->list, &name))
        return NULL;
    struct at_build *build = at_map_add(&builds->list, &name);
    AT_TRY_ALLOC(build);
    build->image = binary ? binary->image : NULL;
    at_identifier_init(&build->identifier, build->image);
    at_outlines_init(&build->outlines);
    if (name.build_id)
        build->code = at_stable_hash(0, name.build_id, strlen(name.build_id));
    else if (binary && binary->dump.size)
        build->code = hash_code(binary->dump, 0);
    return NULL;
}

struct at_build *at_builds_find(struct at_builds *builds, const struct at_key *key)
{
    struct at_build_name name = {key->dso, key->build_id};
    struct at_build *build = at_map_find(&builds->list, &name);
    if (build && build->image && !build->naming &&
        at_image_status(build->image)->state == AT_IMAGE_FOUND)
        build->naming = at_image_names_all(build->image) ? AT_NAMES_ALL : AT_NAMES_SOME;
    struct at_image *image = build && !build->code ? build->image : NULL;
    const struct at_segment *segments;
    for (size_t i = 0, count = image ? at_image_segments(image, &segments) : 0; i < count; i++) {
        if (segments[i].executable && segments[i].size)
            build->code = hash_code(at_image_code(image, segments[i].offset), build->code);
    }
    return build;
}

struct at_error *at_builds_remember(struct at_builds *builds, const struct at_key *key,
                                    const struct at_identity *identity)
{
    struct branch_key wanted = {{key->dso, key->build_id}, key->address};
    struct saved_identity *entry = at_map_get(&builds->identities, &wanted);
    AT_TRY_ALLOC(entry);
    entry->identity = *identity;
    struct at_build *build = at_builds_find(builds, key);
    build->code = build->code ?: identity->code;
    build->naming = (enum at_naming)AT_MIN(AT_MAX(identity->naming, build->naming), AT_NAMES_ALL);
    return NULL;
}

uint64_t at_builds_offset(struct at_builds *builds, const struct at_key *key)
{
    struct branch_key wanted = {{key->dso, key->build_id}, key->address};
    const struct saved_identity *saved = at_map_find(&builds->identities, &wanted);
    if (saved)
        return saved->identity.offset;
    struct at_image *image = at_builds_find(builds, key)->image;
    uint64_t offset;
    return image && at_image_offset(image, key->address, &offset) ? offset : key->address;
}

struct at_error *at_builds_identify(struct at_builds *builds, const struct at_key *key,
                                    struct at_identity *ret)
{
    struct branch_key wanted = {{key->dso, key->build_id}, key->address};
    const struct saved_identity *saved = at_map_find(&builds->identities, &wanted);
    struct at_build *build = at_builds_find(builds, key);
    if (saved)
        *ret = saved->identity;
    else
        AT_TRY(at_identifier_identify(&build->identifier, key->address, ret));
    ret->code = build->code;
    ret->naming = build->naming;
    ret->offset = at_builds_offset(builds, key);
    return NULL;
}
