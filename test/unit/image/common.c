#include "common.h"

#include "support/file.h"

static struct at_image_set *current;

struct at_image *find_image(struct at_image_search search, struct at_image_request request)
{
    struct at_image *image;
    at_image_set_destroy(AT_TAKE(current));
    test_write_text("cache/README", ""); /* so that the folder exists */
    search.buildid_dir = test_path("cache");
    EXPECT_OK(at_image_set_create(&search, &current));
    EXPECT_OK(at_image_set_get(current, &request, &image));
    return image;
}

struct at_image *open_image(const char *path)
{
    return find_image((struct at_image_search){0}, (struct at_image_request){.path = path});
}

const char *install(const char *fixture, const char *name)
{
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    EXPECT_OK(at_file_init(&file, fixture));
    return test_write(name, file.bytes.data, file.bytes.size);
}

const struct at_symbol *function_named(struct at_image *image, const char *name)
{
    for (size_t i = 0; i < at_image_function_count(image); i++)
        if (strcmp(at_image_function_at(image, i)->name, name) == 0)
            return at_image_function_at(image, i);
    return NULL;
}

const char *name_at(struct at_image *image, uint64_t address)
{
    const struct at_symbol *symbol = at_image_function(image, address);
    return symbol ? symbol->name : "";
}

uint32_t line_of(struct at_image *image, const char *function)
{
    const struct at_symbol *symbol = function_named(image, function);
    struct at_frame frame;
    return symbol && at_image_line(image, symbol->address, &frame) ? frame.line : 0;
}

uint32_t word_at(struct at_image *image, uint64_t offset)
{
    struct at_span code = at_image_code(image, offset);
    ck_assert_uint_ge(code.size, 4);
    return at_load32(code.data);
}
