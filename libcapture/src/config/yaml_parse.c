/* From libyaml's events to a tree of bounded size and depth. */
#include "config/yaml.h"

#include <yaml.h>

#include "support/file.h"
#include "support/map.h"

/* An alias shares its anchor's nodes, but readers walk them again, so each use is weighed. */
enum {
    NODE_WEIGHT = 32,
    MAX_WEIGHT = 2 * AT_YAML_MAX_SIZE,
};

struct anchor {
    uint64_t name; /* the interned string's address */
    struct at_yaml_node node;
    size_t weight;
    unsigned height;
};

struct tree_parser {
    yaml_parser_t yaml;
    yaml_event_t event;
    const char *file;
    struct at_arena *arena;
    struct at_strings anchor_names;
    struct at_map anchors;
    size_t weight;
    unsigned deepest; /* level reached within the node being read */
};

static void parser_deinit(struct tree_parser *parser)
{
    yaml_event_delete(&parser->event);
    yaml_parser_delete(&parser->yaml);
    at_strings_deinit(&parser->anchor_names);
    at_map_deinit(&parser->anchors);
}

static struct at_error *syntax_error(const struct tree_parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    if (yaml->error == YAML_MEMORY_ERROR)
        return at_error_no_memory();
    if (yaml->error == YAML_READER_ERROR) {
        struct at_error *error = at_error_create("%s: offset %#zx: not YAML text: %s", parser->file,
                                                 yaml->problem_offset, yaml->problem);
        return at_error_with_hint(error, "give a YAML file saved as UTF-8");
    }
    struct at_error *error = at_error_create("%s: line %zu: not valid YAML: %s", parser->file,
                                             yaml->problem_mark.line + 1, yaml->problem);
    if (strstr(yaml->problem, "escape") || strstr(yaml->problem, "hexdecimal"))
        return at_error_with_hint(error, "a backslash in double quotes starts an escape; write a "
                                         "path with '/'");
    if (yaml->context && yaml->context_mark.line != yaml->problem_mark.line)
        return at_error_with_hint(error, "check indentation, quotes and brackets from line %zu on",
                                  yaml->context_mark.line + 1);
    return at_error_with_hint(error, "use plain spaces, not tabs or no-break spaces, and quote "
                                     "text that holds ': '");
}

static struct at_error *advance(struct tree_parser *parser)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) ? NULL : syntax_error(parser);
}

static struct at_error *account(struct tree_parser *parser, const struct at_yaml_node *node,
                                size_t weight, unsigned depth)
{
    parser->weight += weight;
    parser->deepest = AT_MAX(parser->deepest, depth);
    if (depth > AT_YAML_MAX_DEPTH)
        return at_yaml_error(node, "nested more than %d deep", AT_YAML_MAX_DEPTH);
    if (parser->weight > MAX_WEIGHT)
        return at_yaml_error(node, "too many values, counting each use of an alias");
    return NULL;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static struct at_error *read_scalar(struct tree_parser *parser, struct at_yaml_node *node)
{
    const char *start = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    for (; length && is_space(*start); length--)
        start++;
    while (length && is_space(start[length - 1]))
        length--;
    char *text = at_arena_string(parser->arena, start, length);
    AT_TRY_ALLOC(text);
    for (size_t i = 0; i < length; i++) {
        if (is_space(text[i]))
            text[i] = ' ';
        else if ((unsigned char)text[i] < ' ' || text[i] == 0x7f)
            return at_error_with_hint(at_yaml_error(node, "the text holds a control character"),
                                      "put text with backslashes in single quotes");
    }
    bool plain = parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool null = plain && (strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    node->kind = length && !null ? AT_YAML_SCALAR : AT_YAML_EMPTY;
    node->text = text;
    return account(parser, node, length, 0);
}

static struct at_error *intern_anchor(struct tree_parser *parser, const yaml_char_t *name,
                                      uint64_t *ret)
{
    const char *text = (const char *)name;
    *ret = (uintptr_t)at_strings_intern(&parser->anchor_names, text, strlen(text));
    return *ret ? NULL : at_error_no_memory();
}

static struct at_error *read_alias(struct tree_parser *parser, struct at_yaml_node *node,
                                   unsigned depth)
{
    const yaml_char_t *text = parser->event.data.alias.anchor;
    uint64_t name;
    AT_TRY(intern_anchor(parser, text, &name));
    const struct anchor *anchor = at_map_find(&parser->anchors, &name);
    if (!anchor)
        return at_yaml_error(node, "no anchor '&%s' ends before this alias", text);
    node->kind = anchor->node.kind;
    node->text = anchor->node.text;
    node->count = anchor->node.count;
    node->first = anchor->node.first;
    return account(parser, node, anchor->weight, depth + anchor->height);
}

static struct at_error *read_node(struct tree_parser *parser, struct at_yaml_node *node,
                                  unsigned depth);

static struct at_yaml_node node_here(const struct tree_parser *parser, const char *key)
{
    unsigned line = (unsigned)parser->event.start_mark.line + 1;
    return (struct at_yaml_node){.file = parser->file, .line = line, .key = key};
}

static struct at_error *read_key(struct tree_parser *parser, struct at_yaml_node *entry,
                                 unsigned depth)
{
    struct at_yaml_node key = *entry;
    AT_TRY(read_node(parser, &key, depth));
    if (key.kind != AT_YAML_SCALAR)
        return at_yaml_error(&key, "expected a word as the key");
    entry->key = key.text;
    return advance(parser);
}

static struct at_error *read_children(struct tree_parser *parser, struct at_yaml_node *node,
                                      unsigned depth)
{
    bool mapping = parser->event.type == YAML_MAPPING_START_EVENT;
    node->kind = mapping ? AT_YAML_MAPPING : AT_YAML_LIST;
    for (const struct at_yaml_node **link = &node->first;; node->count++) {
        AT_TRY(advance(parser));
        if (parser->event.type == (mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT))
            return NULL;
        struct at_yaml_node *child = at_arena_alloc(parser->arena, sizeof(*child));
        AT_TRY_ALLOC(child);
        *child = node_here(parser, node->key);
        if (mapping)
            AT_TRY(read_key(parser, child, depth + 1));
        AT_TRY(read_node(parser, child, depth + 1));
        *link = child;
        link = &child->next;
    }
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return event->data.scalar.anchor;
    return event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                   : event->data.sequence_start.anchor;
}

/* Reads the node that the current event starts. Its anchor is defined last, so it has no cycle. */
static struct at_error *read_node(struct tree_parser *parser, struct at_yaml_node *node,
                                  unsigned depth)
{
    if (parser->event.type == YAML_ALIAS_EVENT)
        return read_alias(parser, node, depth);
    uint64_t name = 0;
    if (anchor_of(&parser->event))
        AT_TRY(intern_anchor(parser, anchor_of(&parser->event), &name));

    size_t weight_before = parser->weight;
    unsigned deepest_before = parser->deepest;
    parser->deepest = 0;
    AT_TRY(account(parser, node, NODE_WEIGHT, depth));
    AT_TRY(parser->event.type == YAML_SCALAR_EVENT ? read_scalar(parser, node)
                                                   : read_children(parser, node, depth));
    if (name) {
        struct anchor *anchor = at_map_get(&parser->anchors, &name);
        AT_TRY_ALLOC(anchor);
        *anchor =
            (struct anchor){name, *node, parser->weight - weight_before, parser->deepest - depth};
    }
    parser->deepest = AT_MAX(parser->deepest, deepest_before);
    return NULL;
}

/* Empty documents, as a stray `---` makes, are passed over. */
static struct at_error *read_stream(struct tree_parser *parser, struct at_yaml_node *root)
{
    AT_TRY(advance(parser));
    *root = node_here(parser, NULL);
    for (;;) {
        AT_TRY(advance(parser));
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            return NULL;
        AT_TRY(advance(parser));
        struct at_yaml_node node = node_here(parser, NULL);
        AT_TRY(read_node(parser, &node, 1));
        if (root->kind == AT_YAML_EMPTY)
            *root = node;
        else if (node.kind != AT_YAML_EMPTY)
            return at_error_with_hint(at_yaml_error(&node, "a second document starts here"),
                                      "remove the '---' above it, and join the two");
        AT_TRY(advance(parser));
    }
}

static struct at_error *parse(struct at_yaml *yaml, struct at_span bytes, const char *name)
{
    if (bytes.size > AT_YAML_MAX_SIZE)
        return at_error_create("%s: too large for a YAML file: the limit is %d MiB", name,
                               AT_YAML_MAX_SIZE >> 20);
    AT_AUTO(parser_deinit) struct tree_parser parser = {0};
    parser.arena = &yaml->arena;
    parser.anchors = AT_MAP_INIT(uint64_t, struct anchor);
    parser.file = at_arena_string(&yaml->arena, name, strlen(name));
    struct at_yaml_node *root = at_arena_alloc(&yaml->arena, sizeof(*root));
    AT_TRY_ALLOC(parser.file && root && yaml_parser_initialize(&parser.yaml));
    yaml_parser_set_input_string(&parser.yaml, bytes.size ? bytes.data : (const uint8_t *)"",
                                 bytes.size);
    yaml->root = root;
    return read_stream(&parser, root);
}

struct at_error *at_yaml_init_bytes(struct at_yaml *yaml, struct at_span bytes, const char *name)
{
    *yaml = (struct at_yaml){0};
    struct at_error *error = parse(yaml, bytes, name);
    if (error)
        at_yaml_deinit(yaml);
    return error;
}

struct at_error *at_yaml_init(struct at_yaml *yaml, const char *path)
{
    *yaml = (struct at_yaml){0};
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    AT_TRY(at_file_init(&file, path));
    return at_yaml_init_bytes(yaml, file.bytes, path);
}

void at_yaml_deinit(struct at_yaml *yaml)
{
    at_arena_deinit(&yaml->arena);
    *yaml = (struct at_yaml){0};
}
