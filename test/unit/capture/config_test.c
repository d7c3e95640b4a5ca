#include "capture/config.h"
#include "config/yaml.h"
#include "harness.h"
#include "support/buffer.h"

#define CONFIG AT_AUTO(at_config_destroyp) struct at_config
#define HEAD "version: 1\ncpu_models:\n"
#define MODEL HEAD "  - name: a\n    midr: 0x700f1230\n"

enum {
    N1 = 0x413fd0c1,
    V2 = 0x410fd4f0,
    AMPERE = 0xc00fac40,
    HIP12 = 0x480fd060,
    CUSTOM = 0x702f1233,
};

static struct at_config *builtin(void)
{
    struct at_config *config;
    EXPECT_OK(at_config_create(&config));
    return config;
}

static struct at_config *with_file(const char *text)
{
    struct at_config *config = builtin();
    EXPECT_OK(at_config_load(config, test_write_text("c.yaml", text)));
    return config;
}

static const struct at_data_source *source(struct at_config *config, uint32_t midr, uint64_t code)
{
    return at_cpu_model_source(at_config_model(config, midr), code);
}

static void expect_mistake(const char *text, const char *message, const char *hint)
{
    CONFIG *config = builtin();
    struct at_error *error = at_config_load(config, test_write_text("c.yaml", text));
    ck_assert_msg(error, "accepted: %.200s", text);
    ck_assert_msg(strstr(at_error_message(error), message), "\"%s\" lacks \"%s\"",
                  at_error_message(error), message);
    ck_assert_msg(!hint || strstr(at_error_hint(error) ?: "", hint), "no hint \"%s\"", hint);
    at_error_destroy(error);
}

TEST(every_builtin_cpu_is_found_at_any_revision)
{
    static const struct {
        const char *name;
        uint32_t midr;
        size_t sources;
    } cpus[] = {
        {"neoverse-n1", 0x410fd0c0, 8},   {"neoverse-n2", 0x410fd490, 8},
        {"neoverse-v1", 0x410fd400, 8},   {"neoverse-v2", 0x410fd4f0, 8},
        {"neoverse-v3", 0x410fd840, 8},   {"cortex-a78c", 0x410fd4b0, 8},
        {"cortex-a715", 0x410fd4d0, 8},   {"cortex-a720", 0x410fd810, 8},
        {"cortex-a720ae", 0x410fd890, 8}, {"cortex-a725", 0x410fd870, 8},
        {"cortex-x1", 0x410fd440, 8},     {"cortex-x1c", 0x410fd4c0, 8},
        {"cortex-x3", 0x410fd4e0, 8},     {"cortex-x4", 0x410fd820, 8},
        {"cortex-x925", 0x410fd850, 8},   {"olympus", 0x4e0f0100, 8},
        {"ampereone", 0xc00fac40, 6},     {"ampereone-ac3", 0xc00fac30, 0},
        {"hip12", 0x480fd060, 14},        {"neoverse-n3", 0x410fd8e0, 0},
        {"neoverse-v3ae", 0x410fd830, 0}, {"cortex-a78", 0x410fd410, 0},
        {"cortex-x2", 0x410fd480, 0},     {"cobalt-100", 0x6d0fd490, 0},
        {"kunpeng-920", 0x480fd010, 0},   {"hip09", 0x480fd020, 0},
        {"cortex-a78ae", 0x410fd420, 0},  {"c1-nano", 0x410fd8a0, 0},
        {"c1-pro", 0x410fd8b0, 0},        {"c1-premium", 0x410fd900, 0},
        {"c1-ultra", 0x410fd8c0, 0},
    };
    CONFIG *config = builtin();
    for (size_t i = 0; i < AT_COUNT(cpus); i++) {
        const struct at_cpu_model *model = at_config_model(config, cpus[i].midr | 0x00300002);
        ck_assert_msg(model, "no %s", cpus[i].name);
        ck_assert_str_eq(model->name, cpus[i].name);
        EXPECT(model->midr == cpus[i].midr && model->source_count == cpus[i].sources);
    }
    EXPECT(!at_config_model(config, 0) && !at_config_model(config, CUSTOM));
}

TEST(s8_a_source_code_means_what_its_cpu_says)
{
    CONFIG *config = builtin();
    EXPECT(source(config, N1, 8)->level == AT_LEVEL_L2);
    EXPECT(source(config, AMPERE, 8)->level == AT_LEVEL_L1);
    EXPECT(source(config, HIP12, 8)->level == AT_LEVEL_DRAM);
    EXPECT(source(config, HIP12, 17)->modified && !source(config, HIP12, 16)->modified);
    EXPECT(!source(config, N1, 1) && !source(config, 0xc00fac30, 8) && !source(config, CUSTOM, 0));
}

TEST(s3_only_n1_before_r4p1_has_the_erratum)
{
    CONFIG *config = builtin();
    const struct at_cpu_model *n1 = at_config_model(config, N1), *v2 = at_config_model(config, V2);
    EXPECT(n1->erratum_count == 1 && v2->erratum_count == 0);
    ck_assert_str_eq(n1->errata->id, "1694299");
    EXPECT(at_erratum_applies(n1->errata, 0x410fd0c0) && at_erratum_applies(n1->errata, N1));
    EXPECT(at_erratum_applies(n1->errata, 0x414fd0c0));
    EXPECT(!at_erratum_applies(n1->errata, 0x414fd0c1));
    ck_assert_str_eq(n1->event_names[12], "LATE-PREFETCH");
    EXPECT(!v2->event_names[12] && n1->counter_bits == 12 && v2->counter_bits == 0);
}

TEST(a_file_adds_a_cpu)
{
    CONFIG *config = with_file(MODEL "    description:\n    sources: AmpereOne\n"
                                     "    events: [{bit: 63, name: odd}]\n"
                                     "    errata: [{id: e, summary: s, since: r1p1}]\n");
    const struct at_cpu_model *model = at_config_model(config, CUSTOM);
    ck_assert_str_eq(model->description, "a");
    ck_assert_str_eq(model->event_names[63], "ODD");
    EXPECT(source(config, CUSTOM, 8)->level == AT_LEVEL_L1);
    EXPECT(!at_erratum_applies(model->errata, 0x701f1230));
    EXPECT(at_erratum_applies(model->errata, 0x701f1231));
    EXPECT(at_erratum_applies(model->errata, 0x70ff123f));
}

TEST(a_file_changes_a_builtin_cpu)
{
    CONFIG *config = with_file(HEAD "  - {name: neoverse-n1, based_on: neoverse-n1, errata: []}\n"
                                    "  - {name: mine, midr: {implementer: 0x41, part: 0xd4f}}\n"
                                    "  - {name: hip12, based_on: hip12, midr: 0x700f1230}\n");
    const struct at_cpu_model *n1 = at_config_model(config, N1);
    ck_assert_str_eq(n1->description, "Arm Neoverse N1");
    EXPECT(n1->erratum_count == 0 && n1->source_count == 8 && n1->event_names[12]);
    ck_assert_str_eq(at_config_model(config, V2)->name, "mine");
    EXPECT(!at_config_model(config, HIP12) && source(config, CUSTOM, 18));
}

TEST(the_flag_wins_over_the_file_in_either_order)
{
    CONFIG *config = with_file("version: 1\ncpu_model: hip12\n");
    EXPECT(at_config_model(config, N1)->midr == HIP12 && at_config_model(config, 0)->midr == HIP12);
    EXPECT_ERROR(at_config_force_model(config, "neoverse"), "unknown CPU model 'neoverse'");
    EXPECT_OK(at_config_force_model(config, "Neoverse-V2"));
    EXPECT(at_config_model(config, N1)->midr == V2);
    const char *later = HEAD "  - {name: neoverse-v2, based_on: neoverse-v2, counter_bits: 16}\n"
                             "cpu_model: ampereone\n";
    EXPECT_OK(at_config_load(config, test_write_text("later.yaml", later)));
    EXPECT(at_config_model(config, N1)->counter_bits == 16);
}

TEST(a_mistake_names_file_line_and_key)
{
    static const char *const cases[][3] = {
        {"", "c.yaml: line 1: the key 'version' is missing", "version: 1"},
        {"words\n", "c.yaml: line 1: not an armtrace configuration"},
        {"future: 1\nversion: 2\n", "line 2: version: this armtrace reads version 1, not 2"},
        {"verison: 1\n", "line 1: unknown key 'verison'", "'version'"},
        {"version: 1\ncpu_modles:\n", "c.yaml: line 2: unknown key 'cpu_modles'", "'cpu_models'"},
        {"version: 1\nVersion: 1\n", "line 2: Version: the key is already on line 1"},
        {"version: 1\ncpu_model: hip21\n", "line 2: cpu_model: unknown CPU model", "'hip12'"},
        {"version: 1\n---\nversion: 1\n", "line 3: a second document"},
        {"version: 1\n[a]: 1\n", "line 2: expected a word as the key"},
        {"version: \"1\\0\"\n", "line 1: version: the text holds a control character"},
        {"version: \xff\n", "c.yaml: offset 0x9: not YAML text", "UTF-8"},
        {HEAD "\t- name: a\n", "c.yaml: line 3: not valid YAML", "tabs"},
        {HEAD "  name: a\n", "line 2: cpu_models: expected a list, found keys", "'- '"},
        {HEAD "  - name: a\n", "line 3: cpu_models: the key 'midr' is missing", "based_on"},
        {HEAD "  - {name: a b, midr: 0x700f1230}\n", "line 3: name: 'a b' cannot be a name"},
        {HEAD "  - {name: a, midr: 0xd0c}\n", "line 3: midr: 0xd0c is outside"},
        {HEAD "  - {name: a, midr: {implementer: 1, part: d0c}}\n", "part: expected a number"},
        {MODEL "    counter_bits: 17\n", "line 5: counter_bits: 17 is outside 1 to 16"},
        {MODEL "    sources: a\n", "line 5: sources: unknown CPU model 'a'"},
        {MODEL "    sources: [{code: 1, name: x, level: drum}]\n", "line 5: level: ", "'dram'"},
        {MODEL "    sources: [{code: 1, name: x, modified: 2}]\n", "modified: expected true or"},
        {MODEL "    sources: [{code: 1, name: x}, {code: 0x1, name: y}]\n", "0x1 is listed twice"},
        {MODEL "    events: [{bit: 7, name: x}]\n", "bit: event 7 is defined by the architecture"},
        {MODEL "    events: [{bit: 64, name: x}]\n", "bit: 64 is outside 0 to 63"},
        {MODEL "    errata: [{id: 1, summary: s, fixed_in: r4}]\n", "fixed_in: expected a rev"},
        {MODEL "    errata: [{id: 1, summary: s, fixed_in: r0p0}]\n", "later than r0p0"},
        {MODEL "  - {name: A, midr: 0x700f1240}\n", "line 5: cpu_models: the name 'a' is used"},
        {MODEL "  - {name: b, midr: 0x701f1230}\n", "'b' has the same midr as 'a'"},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++)
        expect_mistake(cases[i][0], cases[i][1], cases[i][2]);
}

TEST(files_are_taken_as_people_save_them)
{
    static const char text[] = "Version: '1 '  \r\nCPU_MODELS:\r\n  - NAME: Mine \r\n"
                               "    Midr: {Implementer: 112, Part: 0X123}\r\n    Sources:\r\n"
                               "      - {Code: 010, Name: Far, Level: DRAM, Modified: Yes}\r\n---";
    static const char *const marks[] = {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};
    for (size_t form = 0; form < AT_COUNT(marks); form++) {
        AT_AUTO(at_buffer_deinit) struct at_buffer bytes = {0};
        at_buffer_text(&bytes, marks[form]);
        for (const char *c = text; *c; c++) {
            at_buffer_fill(&bytes, 0, form == 3);
            at_buffer_char(&bytes, *c);
            at_buffer_fill(&bytes, 0, form == 2);
        }
        CONFIG *config = builtin();
        EXPECT_OK(at_config_load(config, test_write("c.yaml", bytes.data, bytes.size)));
        const struct at_data_source *far = source(config, CUSTOM, 10);
        EXPECT(far && far->level == AT_LEVEL_DRAM && far->modified && !strcmp(far->name, "far"));
    }
}

TEST(aliases_and_merges_share_values)
{
    CONFIG *config = with_file(MODEL "    sources:\n"
                                     "      - &near {code: 1, name: near, level: peer}\n"
                                     "      - {<<: *near, code: 2, modified: true}\n");
    EXPECT(source(config, CUSTOM, 2)->level == AT_LEVEL_PEER);
    EXPECT(source(config, CUSTOM, 2)->modified && !source(config, CUSTOM, 1)->modified);
    expect_mistake("a: &a [*a]\n", "line 1: a: no anchor '&a'", NULL);
}

TEST(size_depth_and_aliases_are_bounded)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_fill(&text, '[', 100000);
    expect_mistake(at_buffer_string(&text), "line 1: nested more than 64 deep", NULL);

    for (int wide = 0; wide < 2; wide++) {
        text.size = 0;
        at_buffer_text(&text, "- &a0 x\n");
        for (int i = 0; i < 100; i++)
            at_buffer_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, wide ? i : 0);
        expect_mistake(at_buffer_string(&text), wide ? "too many values" : "nested more", NULL);
    }

    text.size = 0;
    at_buffer_fill(&text, '\n', AT_YAML_MAX_SIZE + 1);
    expect_mistake(at_buffer_string(&text), "c.yaml: too large", NULL);
}

TEST(a_damaged_file_loads_or_names_itself)
{
    static const char good[] = MODEL "    sources: &s [{code: 1, name: x, level: l1}]\n"
                                     "  - {name: b, based_on: a, midr: 0x710f0010, sources: *s,\n"
                                     "     errata: [{id: 1, summary: \"s\", since: r1p0}]}\n";
    static const char noise[] = "[]{}:,-&*!|>'\"#%?~ \n\t0x";
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char text[sizeof(good)];
        memcpy(text, good, sizeof(good));
        text[at_random_below(&seed, sizeof(good) - 1)] =
            noise[at_random_below(&seed, sizeof(noise))];
        CONFIG *config = builtin();
        struct at_error *error = at_config_load(config, test_write_text("c.yaml", text));
        EXPECT(!error || strstr(at_error_message(error), "c.yaml: line "));
        EXPECT(source(config, N1, 8)->level == AT_LEVEL_L2);
        at_error_destroy(error);
    }
}
