/* The manual's crash: two calls lead to a read through a null pointer. It is never run. */
#define STEP __attribute__((noipa))

struct device {
    const int *status;
} uart;

int ready;

STEP int poll_device(const struct device *device)
{
    return *device->status & 1;
}

STEP void start_console(void)
{
    ready = poll_device(&uart);
}

void boot(void)
{
    start_console();
    ready++;
}
