/* Whether a machine can record, what is in the way, and how to record. */
#include <inttypes.h>

#include "info/setup.h"
#include "report/info.h"

enum {
    USUAL_PERIOD = 4096,
    /* The highest perf_event_paranoid at which anyone may record each of these. */
    PARANOID_USER_CODE = 2,
    PARANOID_KERNEL_CODE = 1,
};

static bool has_coresight(const struct at_host *host)
{
    return host->coresight_pmu && host->sources.count && host->sinks.count;
}

static bool has_hardware(const struct at_host *host)
{
    return host->spe.count || has_coresight(host);
}

static bool is_above(struct at_sysctl sysctl, long level)
{
    return sysctl.known && sysctl.value > level;
}

static bool forbids(const struct at_host *host, long level)
{
    /* The levels above that are Debian's addition, and there CAP_PERFMON is not enough. */
    if (is_above(host->paranoid, PARANOID_USER_CODE))
        return !host->is_administrator;
    return !host->may_monitor && is_above(host->paranoid, level);
}

static bool hides_addresses(const struct at_host *host)
{
    return is_above(host->kptr_restrict, host->may_see_kernel ? 1 : 0);
}

static void check_spe(struct at_warnings *found, const struct at_host *host)
{
    if (host->spe.count)
        return;
    if (host->kpti)
        at_warn(found, "kpti",
                "boot with `kpti=off`, if the machine can do without that mitigation",
                "kernel page-table isolation is on, and the SPE driver does not work with it");
    if (!host->spe_described)
        at_warn(found, "no-spe",
                "use a core that has SPE, such as a Neoverse; if this core has it, look for a "
                "firmware setting or update that enables it",
                "the firmware (ACPI or the device tree) does not describe an SPE unit");
    else if (!host->spe_driver)
        at_warn(found, "no-spe-driver",
                "run `modprobe arm_spe_pmu`; the kernel needs CONFIG_ARM_SPE_PMU",
                "the firmware describes SPE, but its driver is not loaded");
    else if (!host->kpti)
        at_warn(found, "spe-driver-failed",
                "see `dmesg | grep -i spe`; if it says \"profiling buffer inaccessible\", boot "
                "with `kpti=off`",
                "the SPE driver is loaded, but did not bind to the device");
}

static void check_coresight(struct at_warnings *found, const struct at_host *host)
{
    /* Few machines have both, so with SPE at hand only half-working CoreSight is news. */
    if (has_coresight(host) || (host->spe.count && !host->sources.count))
        return;
    if (!host->coresight_pmu || !host->sources.count)
        at_warn(found, "no-coresight",
                "run `modprobe coresight-etm4x`; the firmware must describe the trace units too",
                "there is no CoreSight trace unit, or its driver is not loaded");
    else
        at_warn(
            found, "no-sink",
            "run `modprobe -a coresight-trbe coresight-tmc coresight-funnel coresight-replicator`",
            "there are CoreSight trace units, but no sink to hold their trace");
}

static void check_rights(struct at_warnings *found, const struct at_host *host)
{
    if (forbids(host, PARANOID_KERNEL_CODE))
        at_warn(
            found, "perf-event-paranoid",
            "record as root, or run `sysctl kernel.perf_event_paranoid=1` (0 to record all CPUs)",
            "perf_event_paranoid is %ld, so this user may record %s", host->paranoid.value,
            forbids(host, PARANOID_USER_CODE) ? "nothing" : "only user code");
    if (hides_addresses(host))
        at_warn(found, "kptr-restrict", "run `sysctl kernel.kptr_restrict=0`",
                "kptr_restrict is %ld, so samples in the kernel will have no names",
                host->kptr_restrict.value);
    else if (!host->may_see_kernel && is_above(host->paranoid, PARANOID_KERNEL_CODE) &&
             !forbids(host, PARANOID_KERNEL_CODE))
        at_warn(found, "kptr-restrict",
                "give this user CAP_SYSLOG, or run `sysctl kernel.perf_event_paranoid=1`",
                "this user may record the kernel but not see its addresses, so samples there will "
                "have no names");
}

static void check_host(struct at_warnings *found, const struct at_host *host)
{
    if (host->arm != AT_ANSWER_YES) {
        bool known = host->arm == AT_ANSWER_NO;
        at_warn(found, known ? "not-arm" : "unknown-machine",
                known
                    ? "record on an Arm machine; armtrace can then read the capture on any machine"
                    : "mount /proc and /sys, or name the folder that holds them with --sysroot",
                known ? "this is not an Arm machine" : "/proc and /sys do not describe the CPU");
        return;
    }
    if (host->hypervisor && !has_hardware(host))
        at_warn(found, "virtual-machine", "record on the host, or on a bare-metal instance",
                "this is a virtual machine (%s), and most hypervisors hide trace hardware",
                host->hypervisor);
    check_spe(found, host);
    check_coresight(found, host);
    check_rights(found, host);
}

static const char *record_line(struct at_writer *writer, const struct at_host *host,
                               const char *options)
{
    const char *prefix = forbids(host, PARANOID_USER_CODE) ? "sudo " : "";
    return at_writer_printf(writer, "%sperf record %s -- ./app", prefix, options);
}

static const char *spe_line(struct at_writer *writer, const struct at_host *host)
{
    uint64_t period = USUAL_PERIOD;
    at_vector_for_each (pmu, &host->spe)
        period = AT_MAX(period, pmu->min_interval);
    /* A user who may record nothing is told to use sudo, and then gets kernel code too. */
    bool user_only = forbids(host, PARANOID_KERNEL_CODE) && !forbids(host, PARANOID_USER_CODE);
    const char *options = at_writer_printf(
        writer, "-e arm_spe/branch_filter=1,jitter=1/%s -c %" PRIu64, user_only ? "u" : "", period);
    return record_line(writer, host, options);
}

/*
 * With no sink named, the kernel picks the best one for each CPU. A path through the kernel can be
 * followed exactly only in a copy of its running code, so the line leaves the kernel out unless
 * perf can make one. That takes /proc/kcore, and the addresses in /proc/kallsyms.
 */
static const char *coresight_line(struct at_writer *writer, const struct at_host *host)
{
    bool with_kernel =
        host->may_read_kcore && !hides_addresses(host) && !forbids(host, PARANOID_KERNEL_CODE);
    return record_line(writer, host, with_kernel ? "-e cs_etm// --kcore" : "-e cs_etm//u");
}

static struct at_value sysctl_value(struct at_sysctl sysctl)
{
    return sysctl.known ? at_real((double)sysctl.value) : AT_UNKNOWN;
}

static void add_machine(struct at_writer *writer, const struct at_host *host)
{
    at_info_write_facts(
        writer, "machine", "Machine",
        AT_COLUMNS(
            AT_FACT("architecture", "Architecture", WORD, at_text(host->architecture)),
            AT_FACT("os_release", "Kernel", WORD, at_text(host->os_release)),
            AT_FACT("model", "First CPU", WORD,
                    at_text(host->model ? host->model->description : NULL)),
            AT_FACT("revision", "Revision", WORD, at_info_revision(writer, host->midr)),
            AT_FACT("hypervisor", "Virtual machine", WORD, at_text(host->hypervisor)),
            AT_FACT("spe", "SPE", WORD, at_bool(host->spe.count)),
            AT_FACT("coresight", "CoreSight", WORD, at_bool(has_coresight(host))),
            AT_FACT("perf_event_paranoid", "perf_event_paranoid", ID, sysctl_value(host->paranoid)),
            AT_FACT("kptr_restrict", "kptr_restrict", ID, sysctl_value(host->kptr_restrict)),
            AT_FACT("privileged", "Privileged user", WORD, at_bool(host->may_monitor))));
}

static void add_names(struct at_writer *writer, const char *name, const char *title,
                      const at_host_names *names)
{
    struct at_info_list list = {writer, name, .title = title};
    at_vector_for_each (each, names)
        at_info_list_add(&list, false, AT_COLUMNS(AT_FACT("name", "", NAME, at_text(*each))));
    at_info_list_finish(&list);
}

static void add_devices(struct at_writer *writer, const struct at_host *host)
{
    struct at_info_list list = {writer, "spe_units", .title = "SPE units"};
    at_vector_for_each (pmu, &host->spe)
        at_info_list_add(&list, false,
                         AT_COLUMNS(AT_FACT("name", "Name", NAME, at_text(pmu->name)),
                                    AT_FACT("cpus", "CPUs", NAME, at_text(pmu->cpus)),
                                    AT_FACT("min_interval", "Minimum interval", COUNT,
                                            at_nonzero(pmu->min_interval))));
    at_info_list_finish(&list);
    add_names(writer, "trace_units", "CoreSight trace units", &host->sources);
    add_names(writer, "sinks", "CoreSight sinks", &host->sinks);
}

static void add_problems(struct at_writer *writer, const struct at_host *host)
{
    AT_AUTO(at_warnings_deinit) struct at_warnings found = {0};
    check_host(&found, host);
    writer->out.failed |= found.failed;
    at_info_write_problems(writer, &found);
    at_write(writer, &(struct at_section){.name = "problems",
                                          .only = AT_FOR_SCRIPTS,
                                          .columns = at_warning_columns,
                                          AT_ROWS(&found.list)});
}

static void write_verdict(struct at_writer *writer, const struct at_host *host)
{
    if (host->arm == AT_ANSWER_UNKNOWN)
        at_info_write_verdict(writer, "unknown", AT_TONE_UNSURE,
                              "armtrace cannot tell whether this machine can record.");
    else if (!has_hardware(host))
        at_info_write_verdict(
            writer, "unavailable", AT_TONE_BAD,
            "This machine cannot record SPE or CoreSight trace in its present configuration.");
    else if (forbids(host, PARANOID_USER_CODE))
        at_info_write_verdict(writer, "forbidden", AT_TONE_UNSURE,
                              "This machine can record, but this user lacks the permission.");
    else
        at_info_write_verdict(writer, "ready", AT_TONE_GOOD,
                              !host->spe.count ? "This machine can record CoreSight trace."
                              : has_coresight(host)
                                  ? "This machine can record SPE and CoreSight trace."
                                  : "This machine can record SPE.");
}

void at_info_write_host(struct at_writer *writer, const struct at_host *host)
{
    write_verdict(writer, host);
    add_problems(writer, host);
    const char *spe = host->spe.count ? spe_line(writer, host) : NULL;
    const char *coresight = has_coresight(host) ? coresight_line(writer, host) : NULL;
    at_info_write_facts(
        writer, "record", "To record",
        AT_COLUMNS(AT_FACT("spe", "Miss rates (SPE)", COMMAND, at_text(spe)),
                   AT_FACT("coresight", "Control flow (CoreSight)", COMMAND, at_text(coresight))));
    add_machine(writer, host);
    add_devices(writer, host);
}
