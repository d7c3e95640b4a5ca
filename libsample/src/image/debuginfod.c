/*
 * libdebuginfod is loaded on demand. Linked in, it brings curl and 28 more libraries, which on
 * Debian 12 took the start of an empty program from 1.3 ms to 9 ms.
 */
#include "image/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "support/map.h"
#include "support/strings.h"

#define LIBRARY "libdebuginfod.so.1"

/* A transfer has stalled if it brings fewer bytes than this within the patience, in seconds. */
enum {
    LEAST_PROGRESS = 100 * 1024,
    DEFAULT_PATIENCE = 10
};

struct library {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_executable) *find_executable;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_find_source) *find_source;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_set_user_data) *set_user_data;
};

struct question {
    const char *source; /* interned */
    uint64_t kind;
    struct at_build_id id;
};

struct entry {
    struct question question;
    struct at_debuginfod_answer answer;
};

struct at_debuginfod {
    pthread_mutex_t lock; /* guards the rest */
    struct library library;
    debuginfod_client *connection;
    const char *fault; /* why there can be no connection */
    struct at_strings strings;
    struct at_map answers;

    long patience;     /* no limit unless positive */
    long mark, marked; /* the bytes received at the last progress, and when that was */
    bool stalled;
};

struct at_error *at_debuginfod_create(struct at_debuginfod **ret)
{
    const char *urls = getenv("DEBUGINFOD_URLS"), *timeout = getenv("DEBUGINFOD_TIMEOUT");
    *ret = NULL;
    if (!urls || !urls[strspn(urls, " ")])
        return NULL;
    struct at_debuginfod *client = calloc(1, sizeof(*client));
    AT_TRY_ALLOC(client);
    pthread_mutex_init(&client->lock, NULL);
    client->answers = AT_MAP_INIT(struct question, struct entry);
    client->patience = timeout && *timeout ? strtol(timeout, NULL, 10) : DEFAULT_PATIENCE;
    *ret = client;
    return NULL;
}

void at_debuginfod_destroy(struct at_debuginfod *client)
{
    if (!client)
        return;
    if (client->connection)
        client->library.end(client->connection);
    at_map_deinit(&client->answers);
    at_strings_deinit(&client->strings);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static long seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* The progress function has no argument that leads here without a symbol from the library. */
static struct at_debuginfod *client_of(debuginfod_client *connection)
{
    void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    if (!handle)
        return NULL;
    __typeof__(debuginfod_get_user_data) *get_user_data = dlsym(handle, "debuginfod_get_user_data");
    struct at_debuginfod *client = get_user_data ? get_user_data(connection) : NULL;
    dlclose(handle);
    return client;
}

/*
 * Left alone, the library waits 90 seconds, three times over, for each file. After one stall this
 * cancels every transfer at once, which still leaves the files in the download cache.
 */
static int cancel_if_stalled(debuginfod_client *connection, long received, long total)
{
    (void)total;
    struct at_debuginfod *client = client_of(connection);
    if (!client || client->patience <= 0)
        return 0;
    if (received < client->mark || received - client->mark >= LEAST_PROGRESS) {
        client->mark = received;
        client->marked = seconds_now();
    }
    client->stalled |= seconds_now() - client->marked >= client->patience;
    return client->stalled;
}

/* It is never unloaded, since curl and its TLS libraries are not made for that. */
static bool load_library(struct library *library)
{
    void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
    if (!handle)
        return false;
#define BIND(name) (library->name = dlsym(handle, "debuginfod_" #name))
    bool bound = BIND(begin) && BIND(end) && BIND(find_executable) && BIND(find_debuginfo) &&
                 BIND(find_source) && BIND(set_progressfn) && BIND(set_user_data);
#undef BIND
    dlclose(handle);
    return bound;
}

/* Returns why it failed, or NULL. */
static const char *start(struct at_debuginfod *client)
{
    if (!load_library(&client->library))
        return "DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded; install it";
    client->connection = client->library.begin();
    if (!client->connection)
        return "libdebuginfod did not start";
    client->library.set_user_data(client->connection, client);
    client->library.set_progressfn(client->connection, cancel_if_stalled);
    return NULL;
}

/* Old recorders pad an id of 8 or 16 bytes with zeros, and a server knows it without them. */
static int unpadded_size(const struct at_build_id *id)
{
    static const uint8_t zeros[AT_BUILD_ID_MAX];
    for (size_t size = 8; id->size == AT_BUILD_ID_MAX && size <= 16; size += 8)
        if (memcmp(id->bytes + size, zeros, AT_BUILD_ID_MAX - size) == 0)
            return (int)size;
    return (int)id->size;
}

/* A descriptor, or a negative errno. */
static int download(struct at_debuginfod *client, const struct question *question, char **ret_path)
{
    const struct library *library = &client->library;
    const uint8_t *id = question->id.bytes;
    int size = unpadded_size(&question->id);
    client->mark = 0;
    client->marked = seconds_now();
    if (question->kind == AT_DEBUGINFOD_SOURCE)
        return library->find_source(client->connection, id, size, question->source, ret_path);
    if (question->kind == AT_DEBUGINFOD_DEBUG)
        return library->find_debuginfo(client->connection, id, size, ret_path);
    return library->find_executable(client->connection, id, size, ret_path);
}

static bool fill_in(struct at_debuginfod *client, struct entry *entry)
{
    struct at_debuginfod_answer *answer = &entry->answer;
    if (!client->connection && !client->fault)
        client->fault = start(client);
    answer->fault = client->fault;
    if (answer->fault)
        return true;
    AT_AUTO_FREE char *path = NULL;
    int result = download(client, &entry->question, &path);
    if (result >= 0) {
        close(result);
        answer->path = path ? at_strings_intern(&client->strings, path, strlen(path)) : NULL;
        return answer->path;
    }
    client->stalled |= result == -ETIME;
    if (client->stalled)
        answer->fault = "debuginfod did not answer in time; see DEBUGINFOD_TIMEOUT";
    else if (result != -ENOENT)
        answer->fault =
            at_arena_printf(&client->strings.arena, "debuginfod: %s", strerror(-result));
    return answer->fault || result == -ENOENT;
}

static bool ask_locked(struct at_debuginfod *client, struct question question,
                       struct at_debuginfod_answer *ret)
{
    question.source = at_strings_intern(&client->strings, question.source, strlen(question.source));
    if (!question.source)
        return false;
    struct entry *entry = at_map_find(&client->answers, &question);
    if (!entry && !((entry = at_map_add(&client->answers, &question)) && fill_in(client, entry)))
        return false;
    *ret = entry->answer;
    return true;
}

bool at_debuginfod_ask(struct at_debuginfod *client, enum at_debuginfod_kind kind,
                       const struct at_build_id *id, const char *source,
                       struct at_debuginfod_answer *ret)
{
    *ret = (struct at_debuginfod_answer){0};
    if (!client || !id->size)
        return true;
    pthread_mutex_lock(&client->lock);
    bool success = ask_locked(client, (struct question){source, kind, *id}, ret);
    pthread_mutex_unlock(&client->lock);
    return success;
}
