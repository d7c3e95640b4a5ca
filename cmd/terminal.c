#include "terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "report/escape.h"
#include "report/format.h"
#include "report/numbers.h"

enum {
    USUAL_WIDTH = 80,
    FIRST_DRAW_MS = 400,
    REDRAW_MS = 100,
};

unsigned terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

static bool is_capable_terminal(int fd)
{
    const char *name = getenv("TERM");
    return isatty(fd) && !(name && strcmp(name, "dumb") == 0);
}

bool terminal_has_colour(int fd)
{
    const char *refused = getenv("NO_COLOR");
    return is_capable_terminal(fd) && !(refused && *refused);
}

static void print(const char *severity, enum at_style style, const struct at_warning *item)
{
    struct at_output output = {.colour = terminal_has_colour(STDERR_FILENO)};
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_text(&text, "armtrace: ");
    at_style_append(&text, &output, style);
    at_buffer_printf(&text, "%s: ", severity);
    at_style_append(&text, &output, AT_STYLE_PLAIN);
    at_escape_terminal(&text, item->message, strlen(item->message));
    if (item->code)
        at_buffer_printf(&text, " [%s]", item->code);
    if (item->hint) {
        at_buffer_text(&text, "\n  hint: ");
        at_escape_terminal(&text, item->hint, strlen(item->hint));
    }
    fprintf(stderr, "%s\n", text.failed ? "armtrace: out of memory" : at_buffer_string(&text));
}

void terminal_print_error(const struct at_error *error)
{
    print("error", AT_STYLE_BAD,
          &(struct at_warning){.message = at_error_message(error), .hint = at_error_hint(error)});
}

void terminal_print_warnings(const struct at_warnings *warnings)
{
    at_vector_for_each (warning, &warnings->list)
        print("warning", AT_STYLE_BOLD, warning);
}

static uint64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_init(struct progress *progress, uint64_t total, bool wanted)
{
    *progress = (struct progress){
        .total = total,
        .next_draw = milliseconds() + FIRST_DRAW_MS,
        .enabled = wanted && total && is_capable_terminal(STDERR_FILENO),
    };
    pthread_mutex_init(&progress->lock, NULL);
}

void progress_advance(void *context, uint64_t bytes)
{
    struct progress *progress = context;
    if (!progress->enabled)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->done = AT_MIN(progress->done + bytes, progress->total);
    uint64_t now = milliseconds();
    if (now >= progress->next_draw) {
        fprintf(stderr, "\rdecoding %s: %.0f%%\033[K", at_format_bytes(progress->total).text,
                100 * (double)progress->done / (double)progress->total);
        progress->next_draw = now + REDRAW_MS;
        progress->drawn = true;
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_deinit(struct progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    pthread_mutex_destroy(&progress->lock);
}
