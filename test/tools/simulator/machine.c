/* Schedules the threads, and traces their user code as `perf record -e cs_etm//u` would. */
#include "machine.h"

#include <inttypes.h>

#include "support/a64_access.h"
#include "support/random.h"

enum {
    KERNEL_NS = 200, /* untraced, after each exception */
    MOST_LOST_STEPS = 100,
};

/* A thread's time on a CPU, between two exceptions or gaps. */
struct stint {
    struct at_sim_machine *machine;
    struct at_sim_cpu *cpu;
    struct at_sim_thread *thread;
    uint64_t range_step;       /* the first of the open range */
    uint64_t stamped, counted; /* when the last timestamp and cycle count were sent */
};

static const struct at_sim_step *step_at(const struct at_sim_thread *thread, uint64_t step)
{
    return &thread->execution->steps.items[step % thread->execution->steps.count];
}

static bool happens(struct at_sim_machine *machine, uint64_t mean_interval)
{
    return mean_interval && !at_random_below(&machine->random, mean_interval);
}

static void note(struct stint *stint, const char *event, uint64_t start, uint64_t count, bool taken)
{
    struct at_sim_machine *machine = stint->machine;
    if (machine->settings->ranges)
        at_buffer_printf(&machine->truth,
                         "%s\t%d\t%u\t%d\t%" PRIu64 "\t%" PRIu64 "\t%#" PRIx64 "\t%#" PRIx64
                         "\t%" PRIu64 "\t%s\n",
                         event, stint->cpu->number, stint->cpu->trace_id, stint->thread->tid,
                         stint->range_step, machine->time, start, start + 4 * count, count,
                         taken ? "true" : "false");
}

static void end_range(struct stint *stint, bool taken)
{
    uint64_t count = stint->thread->step - stint->range_step;
    if (count)
        note(stint, "range", step_at(stint->thread, stint->range_step)->address, count, taken);
    stint->machine->ranges += count != 0;
    stint->machine->instructions += count;
    stint->range_step = stint->thread->step;
}

static void drain(struct at_sim_cpu *cpu)
{
    struct at_buffer *bytes = &cpu->tracer.etm.bytes;
    at_sim_formatter_put(&cpu->sink->formatter, cpu->trace_id,
                         (struct at_span){(uint8_t *)bytes->data, bytes->size});
    cpu->since_sync += bytes->size;
    bytes->size = 0;
}

static void stamp(struct stint *stint)
{
    if (stint->machine->config.timestamps)
        at_sim_tracer_timestamp(&stint->cpu->tracer, stint->machine->time);
    stint->stamped = stint->machine->time;
}

static const char *event_of(unsigned exception)
{
    if (exception == AT_SIM_EXCEPTION_CALL)
        return "syscall";
    return exception == AT_SIM_EXCEPTION_IRQ ? "interrupt" : "fault";
}

static void take_exception(struct stint *stint, unsigned number, uint64_t preferred_return)
{
    end_range(stint, true);
    note(stint, event_of(number), preferred_return, 0, true);
    at_sim_tracer_exception(&stint->cpu->tracer, number, preferred_return);
    stamp(stint);
    stint->machine->time += KERNEL_NS;
}

static void overflow(struct stint *stint)
{
    struct at_sim_thread *thread = stint->thread;
    uint64_t lost = 1 + at_random_below(&stint->machine->random, MOST_LOST_STEPS);
    lost = AT_MIN(lost, thread->steps - thread->step);
    note(stint, "overflow", step_at(thread, thread->step)->address, 0, false);
    at_sim_tracer_overflow(&stint->cpu->tracer);
    thread->step += lost;
    stint->machine->time += lost;
}

static void send_periodic(struct stint *stint)
{
    const struct at_sim_settings *settings = stint->machine->settings;
    struct at_sim_cpu *cpu = stint->cpu;
    uint64_t now = stint->machine->time;
    if (settings->cycles && now - stint->counted >= settings->cycles) {
        at_sim_tracer_cycles(&cpu->tracer, (uint32_t)(now - stint->counted));
        stint->counted = now;
    }
    bool syncs = settings->sync && cpu->since_sync >= settings->sync;
    if (syncs) {
        at_sim_tracer_sync(&cpu->tracer);
        cpu->since_sync = 0;
    }
    if (syncs || now - stint->stamped >= settings->timestamps)
        stamp(stint);
    drain(cpu);
}

static bool accesses_memory(uint32_t opcode)
{
    const unsigned any_vector_bytes = 16;
    bool is_load_or_store = (opcode & 0x0a000000) == 0x08000000;
    return is_load_or_store || at_a64_access_bytes(opcode, any_vector_bytes) ||
           at_a64_zeroes_block(opcode);
}

/*
 * qemu logs an instruction before it runs, so a program that did not exit ended at the last one.
 * If that cannot fault, the program was killed or its log cut short, as if by an interrupt.
 */
static unsigned fatal_exception(uint32_t opcode)
{
    bool is_brk = (opcode & 0xffe0001f) == 0xd4200000;
    if (is_brk)
        return AT_SIM_EXCEPTION_BREAKPOINT;
    if (at_a64_is_undefined(opcode))
        return AT_SIM_EXCEPTION_TRAP;
    return accesses_memory(opcode) ? AT_SIM_EXCEPTION_DATA_FAULT : AT_SIM_EXCEPTION_IRQ;
}

/* Returns whether trace is still on. */
static bool run_instruction(struct stint *stint)
{
    struct at_sim_thread *thread = stint->thread;
    const struct at_sim_step *step = step_at(thread, thread->step);
    enum at_a64_class type = at_a64_classify(step->opcode).type;
    if (step == at_vector_last(&thread->execution->steps) && type != AT_A64_SVC) {
        /* The instruction does not retire, so no range holds it. */
        take_exception(stint, fatal_exception(step->opcode), step->address);
        thread->step++;
        return false;
    }
    thread->step++;
    stint->machine->time++;
    if (type == AT_A64_SVC) {
        take_exception(stint, AT_SIM_EXCEPTION_CALL, step->address + 4);
        return false;
    }
    if (!at_sim_is_waypoint(type))
        return true;
    uint64_t next = step_at(thread, thread->step)->address;
    bool taken = type != AT_A64_CONDITIONAL || next != step->address + 4;
    at_sim_tracer_waypoint(&stint->cpu->tracer, type, step->address, taken, next);
    end_range(stint, taken);
    send_periodic(stint);
    if (!happens(stint->machine, stint->machine->settings->overflows))
        return true;
    overflow(stint);
    return false;
}

static bool is_full(const struct at_sim_machine *machine, const struct at_sim_sink *sink)
{
    return machine->perf && sink->formatter.bytes.size >= machine->settings->block;
}

static void run_stint(struct at_sim_machine *machine, struct at_sim_cpu *cpu,
                      struct at_sim_thread *thread, uint64_t until)
{
    struct stint stint = {machine, cpu, thread, thread->step, machine->time, machine->time};
    struct at_sim_etm_context context = {.context_id = (uint32_t)thread->tid,
                                         .vmid = (uint32_t)thread->tid};
    at_sim_tracer_start(&cpu->tracer, step_at(thread, thread->step)->address, &context);
    stamp(&stint);
    while (run_instruction(&stint)) {
        if (thread->step >= until || is_full(machine, cpu->sink) ||
            happens(machine, machine->settings->interrupts)) {
            take_exception(&stint, AT_SIM_EXCEPTION_IRQ, step_at(thread, thread->step)->address);
            break;
        }
    }
    drain(cpu);
}

static void run_turn(struct at_sim_machine *machine, struct at_sim_cpu *cpu,
                     struct at_sim_thread *thread)
{
    uint64_t until = AT_MIN(thread->steps, thread->step + machine->settings->quantum);
    while (thread->step < until) {
        run_stint(machine, cpu, thread, until);
        if (is_full(machine, cpu->sink))
            at_sim_capture_block(machine, cpu, thread);
    }
    if (machine->settings->per_thread)
        at_sim_capture_block(machine, cpu, thread);
}

/* One CPU runs at a time, so the whole run has one true order. */
void at_sim_machine_run(struct at_sim_machine *machine)
{
    at_buffer_text(&machine->truth,
                   "event\tcpu\ttrace_id\ttid\tstep\ttime\tstart\tend\tinstructions\ttaken\n");
    size_t turn = 0;
    for (bool busy = true; busy;) {
        busy = false;
        at_vector_for_each (thread, &machine->threads) {
            if (thread->step < thread->steps)
                run_turn(machine, &machine->cpus.items[turn++ % machine->cpus.count], thread);
            busy |= thread->step < thread->steps;
        }
    }
    at_vector_for_each (cpu, &machine->cpus)
        at_sim_capture_block(machine, cpu, machine->threads.items);
}
