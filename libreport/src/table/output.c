#include "report/output.h"

#include "support/file.h"

enum {
    DRAIN_SIZE = 256 << 10
};

struct at_error *at_output_write(const struct at_output *output, struct at_buffer *buffer)
{
    AT_TRY(at_buffer_check(buffer));
    size_t size = buffer->size;
    buffer->size = 0;
    return at_write_all(output->fd, buffer->data, size, output->name);
}

struct at_error *at_output_drain(const struct at_output *output, struct at_buffer *buffer)
{
    return buffer->size < DRAIN_SIZE ? NULL : at_output_write(output, buffer);
}
