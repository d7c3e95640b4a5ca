#include "capture/host.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "support/file.h"
#include "support/text.h"

enum {
    MOST_TEXT = 8192, /* of a file; all that is wanted comes early */
    CAP_SYS_ADMIN_BIT = 21,
    CAP_SYSLOG_BIT = 34,
    CAP_PERFMON_BIT = 38,
};

#define PMUS "sys/bus/event_source/devices"

struct probe {
    struct at_host *host;
    const char *root;
};

static const char *join(struct probe *probe, const char *folder, const char *name)
{
    const char *path = at_arena_printf(&probe->host->arena, "%s/%s", folder, name);
    probe->host->failed |= !path;
    return path ?: "";
}

static bool exists(struct probe *probe, const char *name)
{
    return access(join(probe, probe->root, name), F_OK) == 0;
}

static bool can_open(struct probe *probe, const char *name)
{
    AT_AUTO(at_closep) int fd = -1;
    at_error_destroy(at_open_regular(join(probe, probe->root, name), &fd));
    return fd >= 0;
}

/* Without its last newline; NULL if empty or unreadable. These files cannot be mapped. */
static const char *read_text(struct probe *probe, const char *name)
{
    AT_AUTO(at_closep) int fd = -1;
    at_error_destroy(at_open_regular(join(probe, probe->root, name), &fd));
    char text[MOST_TEXT];
    size_t size = 0;
    for (ssize_t got; fd >= 0 && (got = read(fd, text + size, sizeof(text) - size)) > 0;)
        size += (size_t)got;
    size = strnlen(text, size);
    while (size && text[size - 1] == '\n')
        size--;
    const char *copy = size ? at_arena_string(&probe->host->arena, text, size) : NULL;
    probe->host->failed |= size && !copy;
    return copy;
}

/* 0 when unknown. */
static uint64_t read_number(struct probe *probe, const char *name)
{
    uint64_t number;
    return at_parse_u64(read_text(probe, name) ?: "", &number) ? number : 0;
}

static struct at_sysctl read_sysctl(struct probe *probe, const char *name)
{
    const char *text = read_text(probe, join(probe, "proc/sys/kernel", name)) ?: "";
    char *end;
    long value = strtol(text, &end, 10);
    return (struct at_sysctl){end != text && !*end, value};
}

static bool holds(const char *text, const char *part)
{
    return text && strstr(text, part);
}

static int compare_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return AT_COMPARE(strlen(a), strlen(b)) ?: strcmp(a, b);
}

/* Some devices appear in two folders. The names must be sorted. */
static void drop_repeats(at_host_names *names)
{
    size_t kept = 0;
    at_vector_for_each (name, names) {
        if (!kept || strcmp(*name, names->items[kept - 1]) != 0)
            names->items[kept++] = *name;
    }
    names->count = kept;
}

/* Adds the folder's entries that have `part` in their names. */
static void list(struct probe *probe, const char *folder, const char *part, at_host_names *names)
{
    DIR *directory = opendir(join(probe, probe->root, folder));
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' || !holds(entry->d_name, part))
            continue;
        const char *name = at_arena_printf(&probe->host->arena, "%s", entry->d_name);
        probe->host->failed |= !name || !at_vector_push(names, name);
    }
    closedir(directory);
    at_vector_sort(names, compare_names);
    drop_repeats(names);
}

static void probe_cpu(struct probe *probe, const struct at_config *config)
{
    struct at_host *host = probe->host;
    host->os_release = read_text(probe, "proc/sys/kernel/osrelease");
    host->architecture = read_text(probe, "proc/sys/kernel/arch"); /* since Linux 6.1 */
    host->midr =
        (uint32_t)read_number(probe, "sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    host->model = host->midr ? at_config_model(config, host->midr) : NULL;
    const char *cpus = read_text(probe, "proc/cpuinfo");
    if (host->midr || holds(host->architecture, "aarch64") || holds(host->architecture, "arm") ||
        holds(cpus, "CPU implementer"))
        host->arm = AT_ANSWER_YES;
    else if (host->architecture || cpus)
        host->arm = AT_ANSWER_NO;
    host->kpti = holds(read_text(probe, "sys/devices/system/cpu/vulnerabilities/meltdown"), "PTI");
}

static const char *find_hypervisor(struct probe *probe)
{
    static const char *const signs[] = {
        "QEMU", "KVM", "VMware", "Parallels", "Virtual", "dummy-virt", "Google Compute Engine"};
    const char *vendor = read_text(probe, "sys/class/dmi/id/sys_vendor");
    const char *product = read_text(probe, "sys/class/dmi/id/product_name");
    const char *names[] = {product, vendor, read_text(probe, "proc/device-tree/compatible")};
    for (size_t i = 0; i < AT_COUNT(names); i++) {
        for (size_t j = 0; j < AT_COUNT(signs); j++) {
            if (holds(names[i], signs[j]))
                return names[i];
        }
    }
    /* There, the product is the instance type. */
    if (holds(vendor, "Amazon EC2") && product && !holds(product, "metal"))
        return vendor;
    return read_text(probe, "sys/hypervisor/type");
}

static void probe_spe(struct probe *probe)
{
    struct at_host *host = probe->host;
    AT_AUTO(at_vector_deinit) at_host_names names = {0};
    list(probe, PMUS, "arm_spe", &names);
    at_vector_for_each (name, &names) {
        const char *folder = join(probe, PMUS, *name);
        struct at_host_pmu pmu = {*name, read_text(probe, join(probe, folder, "cpumask")),
                                  read_number(probe, join(probe, folder, "caps/min_interval"))};
        host->failed |= !at_vector_push(&host->spe, pmu);
    }
    /* ACPI's name for the device, then those that device trees use. */
    static const char *const devices[] = {"arm,spe", "spe-pmu", "spe_pmu"};
    for (size_t i = 0; i < AT_COUNT(devices); i++)
        list(probe, "sys/bus/platform/devices", devices[i], &names);
    host->spe_described = names.count;
    host->spe_driver = host->spe.count || exists(probe, "sys/bus/platform/drivers/arm_spe_pmu");
}

static void probe_coresight(struct probe *probe)
{
    struct at_host *host = probe->host;
    host->coresight_pmu = exists(probe, PMUS "/cs_etm");
    list(probe, "sys/bus/coresight/devices", "etm", &host->sources);
    list(probe, "sys/bus/coresight/devices", "ete", &host->sources);
    list(probe, PMUS "/cs_etm/sinks", "", &host->sinks);
    /* A CPU's own buffer needs no naming to perf, so do not rely on finding it among those. */
    list(probe, "sys/bus/coresight/devices", "trbe", &host->sinks);
}

static void probe_rights(struct probe *probe)
{
    static const char key[] = "CapEff:";
    struct at_host *host = probe->host;
    host->paranoid = read_sysctl(probe, "perf_event_paranoid");
    host->kptr_restrict = read_sysctl(probe, "kptr_restrict");
    const char *line = strstr(read_text(probe, "proc/self/status") ?: "", key);
    uint64_t rights = line ? strtoull(line + strlen(key), NULL, 16) : 0;
    host->is_administrator = rights >> CAP_SYS_ADMIN_BIT & 1;
    host->may_monitor = host->is_administrator || (rights >> CAP_PERFMON_BIT & 1);
    host->may_see_kernel = rights >> CAP_SYSLOG_BIT & 1;
    /* Only opening it tells: the file's mode, a capability and lockdown each have a say. */
    host->may_read_kcore = can_open(probe, "proc/kcore");
}

struct at_error *at_host_init(struct at_host *host, const char *root,
                              const struct at_config *config)
{
    *host = (struct at_host){0};
    DIR *directory = opendir(root);
    if (!directory)
        return at_error_with_hint(at_error_from_errno(errno, "%s", root),
                                  "name the folder that holds sys and proc");
    closedir(directory);
    struct probe probe = {host, root};
    probe_cpu(&probe, config);
    host->hypervisor = find_hypervisor(&probe);
    probe_spe(&probe);
    probe_coresight(&probe);
    probe_rights(&probe);
    if (host->spe.count || host->coresight_pmu)
        host->arm = AT_ANSWER_YES;
    return host->failed ? at_error_no_memory() : NULL;
}

void at_host_deinit(struct at_host *host)
{
    at_vector_deinit(&host->spe);
    at_vector_deinit(&host->sources);
    at_vector_deinit(&host->sinks);
    at_arena_deinit(&host->arena);
}
