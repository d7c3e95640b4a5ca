/*
 * Choosing the configuration of a trace unit that nothing describes. The guess starts from a common
 * ETMv4. Up to 32 KiB of the unit's trace is decoded with each option that changes how trace is
 * read, and an option stays if it removes at least half of the bad packets or mismatches.
 *
 * The options are ETE, a later version, the other size of VMID, commits in cycle counts, atoms for
 * WFI and WFE, and the return stack. The last two show only when the code is at hand.
 */
#include "etm/etm.h"
#include "etm/reader.h"

enum {
    SAMPLE_BYTES = 32 << 10,
    MOST_SAMPLES = 64,   /* that are searched for a sync */
    VERSION_SHIFT = 4,   /* of the minor version, in TRCIDR1 */
    REVISION_SHIFT = 16, /* of ETE's, in TRCDEVARCH */
    VMID_SIZE_SHIFT = 10,
};

struct trial {
    struct at_etm_reader *reader;
    struct at_unit unit; /* as it is being tried */
    struct at_extent extent;
    struct at_span sample;
    uint8_t room[SAMPLE_BYTES];
};

struct faults {
    uint64_t bad_packets, mismatches;
};

static void require_version(struct at_unit_config *config, unsigned minor)
{
    uint32_t *id = &config->registers[AT_TRCIDR1];
    if ((*id >> VERSION_SHIFT & 15) < minor && config->protocol == AT_PROTOCOL_ETMV4)
        *id = (*id & ~(15U << VERSION_SHIFT)) | minor << VERSION_SHIFT;
}

static void use_ete(struct at_unit_config *config)
{
    struct at_unit_config ete = at_unit_common(AT_PROTOCOL_ETE);
    config->protocol = AT_PROTOCOL_ETE;
    config->registers[AT_TRCIDR1] = ete.registers[AT_TRCIDR1];
    config->registers[AT_TRCDEVARCH] |= ete.registers[AT_TRCDEVARCH];
}

/* ETE 1.3 adds instrumentation packets. */
static void use_latest_ete(struct at_unit_config *config)
{
    use_ete(config);
    config->registers[AT_TRCDEVARCH] |= 3 << REVISION_SHIFT;
}

/* ETMv4.6 adds timestamp markers. */
static void use_latest_etmv4(struct at_unit_config *config)
{
    require_version(config, 6);
}

/* Between 1 byte and 4, which ETMv4.0 does not have. */
static void change_vmid_size(struct at_unit_config *config)
{
    config->registers[AT_TRCIDR2] ^= (1 ^ 4) << VMID_SIZE_SHIFT;
    require_version(config, 1);
}

static void use_commits_in_cycle_counts(struct at_unit_config *config)
{
    config->registers[AT_TRCIDR0] &= ~AT_TRCIDR0_CYCLES_LACK_COMMITS;
}

static void use_return_stack(struct at_unit_config *config)
{
    config->registers[AT_TRCCONFIGR] |= AT_TRCCONFIGR_RETURN_STACK;
}

static void use_atoms_for_waits(struct at_unit_config *config)
{
    config->registers[AT_TRCIDR2] |= AT_TRCIDR2_WAITS_ARE_BRANCHES;
    require_version(config, 3);
}

static void (*const changes[])(struct at_unit_config *config) = {
    use_ete,
    use_latest_ete,
    use_latest_etmv4,
    change_vmid_size,
    use_commits_in_cycle_counts,
    use_atoms_for_waits,
    use_return_stack,
};

static size_t fill_room(struct trial *trial, struct at_deframer *frames)
{
    size_t size = 0;
    while (frames->at < frames->end && SAMPLE_BYTES - size >= AT_DEFRAME_ROOM) {
        struct at_span read =
            at_deframer_read(frames, trial->extent.id, trial->room + size, SAMPLE_BYTES - size);
        if (!read.size)
            break;
        size_t taken = AT_MIN(read.size, SAMPLE_BYTES - size);
        memmove(trial->room + size, read.data, taken);
        size += taken;
    }
    return size;
}

/* The first part of the source's bytes that has a sync. */
static void take_sample(struct trial *trial)
{
    static const uint8_t sync[] = {[11] = 0x80};
    struct at_deframer frames = trial->extent.frames;
    for (size_t i = 0; i < MOST_SAMPLES; i++) {
        trial->sample = (struct at_span){trial->room, fill_room(trial, &frames)};
        if (memmem(trial->room, trial->sample.size, sync, sizeof(sync)))
            return;
    }
}

static struct at_error *decode_sample(struct trial *trial, enum at_engine_type type)
{
    AT_TRY(at_etm_reader_start(trial->reader, &trial->extent, type, AT_WANT_SUMS));
    at_engine_feed(trial->reader->engine, trial->sample);
    for (size_t count = 1; count;) {
        const struct at_etm_event *events;
        AT_TRY(at_engine_next(trial->reader->engine, &events, &count));
    }
    return NULL;
}

static struct at_error *count_faults(struct trial *trial, const struct at_unit *unit,
                                     struct faults *ret)
{
    trial->unit = *unit;
    AT_TRY(decode_sample(trial, AT_ENGINE_FAST));
    if (at_engine_refusal(trial->reader->engine))
        AT_TRY(decode_sample(trial, AT_ENGINE_OPENCSD));
    const struct at_etm_totals *totals = at_engine_totals(trial->reader->engine);
    *ret = (struct faults){totals->gaps, totals->mismatches.count};
    return NULL;
}

/* A ring's seam or wrong code gives a few mismatches more or less, by chance. */
static bool is_clearly_better(struct faults found, struct faults best)
{
    if (found.bad_packets != best.bad_packets)
        return 2 * found.bad_packets <= best.bad_packets;
    return 2 * (found.mismatches + 1) <= best.mismatches;
}

static struct at_error *choose_config(struct trial *trial, struct at_unit *unit)
{
    struct faults best;
    AT_TRY(count_faults(trial, unit, &best));
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < AT_COUNT(changes) && (best.bad_packets || best.mismatches); i++) {
            struct at_unit candidate = *unit;
            changes[i](&candidate.config);
            struct faults found;
            AT_TRY(count_faults(trial, &candidate, &found));
            if (!is_clearly_better(found, best))
                continue;
            unit->config = candidate.config;
            best = found;
            has_changed = true;
        }
    }
    return NULL;
}

static struct at_error *try_units(struct trial *trial, struct at_capture *capture)
{
    const struct at_stream *stream = capture->streams.items;
    const struct at_block *block = stream->blocks.items;
    for (size_t i = capture->units.count - capture->sink_dump.guessed_units;
         i < capture->units.count; i++) {
        struct at_unit *unit = &capture->units.items[i];
        trial->extent = (struct at_extent){
            .frames = at_deframer_start(stream->framing, block->bytes),
            .id = stream->framing == AT_FRAMING_RAW ? 0 : unit->trace_id,
            .block = block,
            .unit = &trial->unit,
        };
        take_sample(trial);
        AT_TRY(choose_config(trial, unit));
    }
    return at_capture_describe_guess(capture);
}

struct at_error *at_etm_choose_units(struct at_session *session, struct at_capture *capture)
{
    struct trial trial = {0};
    AT_TRY(at_etm_reader_create(session, &trial.reader));
    struct at_error *error = try_units(&trial, capture);
    at_etm_reader_destroy(trial.reader);
    return error;
}
