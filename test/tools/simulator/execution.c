#include "execution.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "support/a64.h"
#include "support/file.h"
#include "support/text.h"

#define HOW_TO_LOG "record it with: qemu-aarch64 -singlestep -d exec,nochain -D LOG PROGRAM"

static const uint64_t page_mask = 0xfff;

struct program {
    struct at_file file;
    Elf64_Ehdr header;
    AT_VECTOR(Elf64_Phdr) code;
};

static void program_deinit(struct program *program)
{
    at_file_deinit(&program->file);
    at_vector_deinit(&program->code);
}

static uint64_t note_padded(uint64_t size)
{
    return (size + 3) & ~(uint64_t)3;
}

static void find_build_id(struct at_span notes, struct at_build_id *ret)
{
    Elf64_Nhdr note;
    for (uint64_t at = 0; at_fits(at, sizeof(note), notes.size);) {
        memcpy(&note, notes.data + at, sizeof(note));
        uint64_t name = at + sizeof(note), value = name + note_padded(note.n_namesz);
        if (!at_fits(value, note.n_descsz, notes.size))
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(notes.data + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
            *ret = at_build_id_from(notes.data + value, note.n_descsz);
        at = value + note_padded(note.n_descsz);
    }
}

static struct at_error *read_segment(struct program *program, const Elf64_Phdr *segment,
                                     struct at_build_id *ret_id)
{
    struct at_span bytes = program->file.bytes;
    if (segment->p_type == PT_INTERP)
        return at_error_with_hint(at_error_create("the program is dynamically linked"),
                                  "link it with -static or -static-pie");
    if (segment->p_filesz && !at_fits(segment->p_offset, segment->p_filesz, bytes.size))
        return at_error_create("a segment ends after the file");
    if (segment->p_type == PT_NOTE && segment->p_filesz)
        find_build_id((struct at_span){bytes.data + segment->p_offset, segment->p_filesz}, ret_id);
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
        AT_TRY_ALLOC(at_vector_push(&program->code, *segment));
    return NULL;
}

static struct at_error *read_program(struct program *program, struct at_build_id *ret_id)
{
    struct at_span bytes = program->file.bytes;
    Elf64_Ehdr *header = &program->header;
    if (bytes.size >= sizeof(*header))
        memcpy(header, bytes.data, sizeof(*header));
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_AARCH64)
        return at_error_create("not a little-endian AArch64 ELF file");
    if (!at_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), bytes.size))
        return at_error_create("the program headers end after the file");
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, bytes.data + header->e_phoff + i * sizeof(segment), sizeof(segment));
        AT_TRY(read_segment(program, &segment, ret_id));
    }
    return NULL;
}

/* `address` is the file's own. */
static bool fetch(const struct program *program, uint64_t address, uint32_t *ret)
{
    at_vector_for_each (segment, &program->code) {
        uint64_t offset = address - segment->p_vaddr;
        if (at_fits(offset, sizeof(*ret), segment->p_filesz)) {
            *ret = at_load32(program->file.bytes.data + segment->p_offset + offset);
            return true;
        }
    }
    return false;
}

static bool can_follow(const struct at_sim_step *step, uint64_t address)
{
    struct at_a64_instruction instruction = at_a64_classify(step->opcode);
    bool falls_through = address == step->address + 4;
    /* A system call may deliver a signal, or return from one. */
    if (instruction.type == AT_A64_SVC)
        return true;
    if (!at_a64_is_branch(instruction.type))
        return falls_through;
    if (!at_a64_is_direct(instruction.type))
        return true;
    return address == step->address + (uint64_t)(int64_t)instruction.displacement ||
           (falls_through && instruction.type == AT_A64_CONDITIONAL);
}

struct reader {
    struct at_sim_execution *execution;
    const struct program *program;
    const uint64_t *wanted_bias;
    uint64_t qemu_bias;
};

static struct at_error *add_step(struct reader *reader, uint64_t logged)
{
    struct at_sim_execution *execution = reader->execution;
    if (!execution->steps.count) {
        /* A static program starts at its entry point, which shows where qemu loaded it. */
        if (reader->program->header.e_type == ET_DYN)
            reader->qemu_bias = logged - reader->program->header.e_entry;
        execution->bias = reader->wanted_bias ? *reader->wanted_bias : reader->qemu_bias;
    }
    uint64_t address = logged - reader->qemu_bias;
    struct at_sim_step step = {.address = address + execution->bias};
    if (!fetch(reader->program, address, &step.opcode))
        return at_error_with_hint(at_error_create("%#" PRIx64 " is outside the program", logged),
                                  "give the log of this very file");
    if (execution->steps.count && !can_follow(at_vector_last(&execution->steps), step.address))
        return at_error_with_hint(
            at_error_create("the previous instruction cannot lead to %#" PRIx64, logged),
            "for a program without threads or signals, " HOW_TO_LOG);
    AT_TRY_ALLOC(at_vector_push(&execution->steps, step));
    return NULL;
}

/* An instruction's line is "Trace 0: HOST [BASE/ADDRESS/FLAGS/FLAGS] SYMBOL". */
static struct at_error *read_line(struct reader *reader, const char *line)
{
    /* qemu logged the last instruction, then put it off. It is logged again when it runs. */
    if (at_starts_with(line, "Stopped execution") && reader->execution->steps.count)
        reader->execution->steps.count--;
    if (!at_starts_with(line, "Trace "))
        return NULL;
    const char *slash = strchr(line, '/');
    char *end = NULL;
    uint64_t address = slash ? strtoull(slash + 1, &end, 16) : 0;
    if (!end || *end != '/')
        return at_error_create("the line has no address");
    return add_step(reader, address);
}

static void close_log(FILE **file)
{
    if (*file && *file != stdin)
        fclose(*file);
}

static struct at_error *read_log(struct reader *reader, const char *path)
{
    AT_AUTO(close_log) FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return at_error_from_errno(errno, "%s", path);
    AT_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (size_t number = 1; getline(&line, &capacity, file) >= 0; number++) {
        struct at_error *error = read_line(reader, line);
        if (error)
            return at_error_with_place(error, "%s:%zu", path, number);
    }
    if (ferror(file))
        return at_error_from_errno(errno, "%s", path);
    if (!reader->execution->steps.count)
        return at_error_with_hint(at_error_create("%s: no instruction is logged", path),
                                  HOW_TO_LOG);
    return NULL;
}

static struct at_error *map_code(struct at_sim_execution *execution, const struct program *program)
{
    at_vector_for_each (segment, &program->code) {
        uint64_t skew = segment->p_vaddr & page_mask;
        struct at_sim_mapping mapping = {
            .start = execution->bias + segment->p_vaddr - skew,
            .size = (skew + segment->p_filesz + page_mask) & ~page_mask,
            .offset = segment->p_offset - skew,
            .path = execution->path,
            .build_id = execution->build_id,
        };
        AT_TRY_ALLOC(at_vector_push(&execution->mappings, mapping));
    }
    return NULL;
}

struct at_error *at_sim_execution_init(struct at_sim_execution *execution, const char *elf,
                                       const char *log, const uint64_t *bias)
{
    *execution = (struct at_sim_execution){0};
    AT_AUTO(program_deinit) struct program program = {0};
    AT_TRY(at_file_init(&program.file, elf));
    struct at_error *error = read_program(&program, &execution->build_id);
    if (error)
        return at_error_with_place(error, "%s", elf);
    if (bias && *bias && program.header.e_type != ET_DYN)
        return at_error_with_hint(at_error_create("%s: its addresses are fixed", elf),
                                  "leave out the bias, or link it with -static-pie");
    if (bias && *bias & page_mask)
        return at_error_create("the bias %#" PRIx64 " is not a multiple of the page size", *bias);
    execution->path = realpath(elf, NULL);
    if (!execution->path)
        return at_error_from_errno(errno, "%s", elf);

    struct reader reader = {.execution = execution, .program = &program, .wanted_bias = bias};
    AT_TRY(read_log(&reader, log));
    return map_code(execution, &program);
}

void at_sim_execution_deinit(struct at_sim_execution *execution)
{
    free(AT_TAKE(execution->path));
    at_vector_deinit(&execution->mappings);
    at_vector_deinit(&execution->steps);
}

void at_sim_start_process(struct at_sim_perf *perf, struct at_sim_stamp stamp,
                          const struct at_sim_execution *execution)
{
    at_sim_comm(perf, stamp, at_basename(execution->path), true);
    at_vector_for_each (mapping, &execution->mappings)
        at_sim_mmap(perf, stamp, mapping);
    if (execution->build_id.size)
        at_sim_build_id(perf, execution->path, &execution->build_id, false);
    at_sim_itrace_start(perf, stamp);
}
