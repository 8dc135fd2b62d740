#include "recorder/libcalls/waits.h"

#include <sys/resource.h>

#include "recorder/libcalls/libcall_events.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"

/* Less time than this off the processor is an interrupt, or the two clocks' disagreement. */
enum { LEAST_WAIT_NS = 5000 };

/* A thread that has blocked after less work than this was preempted, if at all, as it took a sample. */
enum { LEAST_PREEMPTED_WORK_NS = 1000000 };

enum { NS_PER_US = 1000, MOST_TICKS_PER_US = 8000 };

struct sample {
    uint64_t ticks; /* 0: there is none */
    uint64_t wall_ns, cpu_ns;
    long blocks, preemptions; /* context switches; negative if they could not be read */
    uint64_t image_id;
};

__thread struct wait_times wait_times;
static __thread volatile struct sample latest;

/* A signal handler may sample in the middle of this, so the ticks guard the rest. */
static struct sample load_latest(void)
{
    uint64_t ticks = latest.ticks;
    struct sample sample = latest;
    return latest.ticks == ticks && sample.image_id == image_id() ? sample : (struct sample){0};
}

static void store_latest(struct sample sample)
{
    uint64_t ticks = sample.ticks;
    latest.ticks = sample.ticks = 0;
    latest = sample;
    latest.ticks = ticks;
}

/* Not through the vDSO, which would make the system call whatever the target's filter says. */
static uint64_t read_cpu_ns(void)
{
    struct timespec used;
    if (os_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

static struct sample take_sample(const struct sample *earlier)
{
    struct sample sample = *earlier;
    sample.image_id = image_id();
    sample.wall_ns = clock_monotonic_ns();
    sample.ticks = clock_ticks();
    sample.cpu_ns = read_cpu_ns();
    bool has_run_throughout =
        sample.wall_ns - earlier->wall_ns < sample.cpu_ns - earlier->cpu_ns + LEAST_WAIT_NS;
    if (sample.cpu_ns && !has_run_throughout) {
        struct rusage usage;
        bool is_known = os_call(SYS_getrusage, RUSAGE_THREAD, &usage) == 0;
        sample.blocks = is_known ? usage.ru_nvcsw : -1;
        sample.preemptions = is_known ? usage.ru_nivcsw : -1;
    }
    return sample;
}

static unsigned signs_between(const struct sample *earlier, const struct sample *sample)
{
    if (earlier->blocks < 0 || sample->blocks < 0)
        return WAIT_SIGN_BLOCKED | WAIT_SIGN_PREEMPTED;
    if (sample->blocks == earlier->blocks)
        return WAIT_SIGN_PREEMPTED;
    bool has_worked = sample->cpu_ns - earlier->cpu_ns >= LEAST_PREEMPTED_WORK_NS;
    return WAIT_SIGN_BLOCKED |
           (has_worked && sample->preemptions != earlier->preemptions ? WAIT_SIGN_PREEMPTED : 0);
}

/* No clock is slower than a tick a nanosecond, which serves until two samples tell its rate. Not in floating
 * point, where the target may have asked for traps. */
static uint64_t ticks_per_us(const struct sample *earlier, const struct sample *sample)
{
    if (!earlier->ticks || sample->wall_ns <= earlier->wall_ns)
        return NS_PER_US;
    uint64_t rate = (sample->ticks - earlier->ticks) * NS_PER_US / (sample->wall_ns - earlier->wall_ns);
    return rate < NS_PER_US || rate > MOST_TICKS_PER_US ? NS_PER_US : rate;
}

static bool is_worth_a_record(uint64_t stretch_ns)
{
    return stretch_ns >= WAIT_GRAIN_NS && stretch_ns >= image_settings.min_time_ns;
}

static void record_stretch(const struct sample *earlier, const struct sample *sample, uintptr_t function)
{
    uint64_t start = wait_times.boundary > earlier->ticks ? wait_times.boundary : earlier->ticks;
    if (!earlier->ticks || start >= sample->ticks)
        return;
    uint64_t before_ns = (start - earlier->ticks) * NS_PER_US / ticks_per_us(earlier, sample);
    uint64_t between_ns = sample->wall_ns - earlier->wall_ns;
    uint64_t stretch_ns = between_ns > before_ns ? between_ns - before_ns : 0;
    if (!is_worth_a_record(stretch_ns))
        return;
    uint64_t cpu_ns = sample->cpu_ns - earlier->cpu_ns;
    if (!sample->cpu_ns || !earlier->cpu_ns) {
        if (function)
            libcall_events_wait(start, 0, WAIT_SIGN_UNMEASURED, function);
    } else if (cpu_ns <= stretch_ns - LEAST_WAIT_NS) {
        libcall_events_wait(start, stretch_ns - cpu_ns, signs_between(earlier, sample), function);
    }
}

void waits_sample(uintptr_t function)
{
    struct sample earlier = {0}, sample = {0};
    if (recording_of(RECORDED_LIBCALLS) == RECORDING_ON) {
        earlier = load_latest();
        sample = take_sample(&earlier);
        /* Reading the CPU time is where the kernel sees that a time slice is over, so most preemptions come
         * there. */
        uint64_t sampling_ns = clock_monotonic_ns() - sample.wall_ns;
        record_stretch(&earlier, &sample, function);
        if (is_worth_a_record(sampling_ns))
            libcall_events_wait(sample.ticks, sampling_ns - LEAST_WAIT_NS, WAIT_SIGN_PREEMPTED, function);
    }
    store_latest(sample);
    wait_times.boundary = clock_ticks();
    wait_times.due = wait_times.boundary + WAIT_GRAIN_NS / NS_PER_US * ticks_per_us(&earlier, &sample);
}

void waits_skip(void)
{
    if (waits_pass_boundary())
        return;
    wait_times.boundary = clock_ticks();
    waits_sample(0);
}

void waits_forget_parent(void)
{
    wait_times.due = 0;
}
