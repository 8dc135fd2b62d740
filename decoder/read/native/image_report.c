#include "decoder/read/native/image_report.h"

#include <inttypes.h>

#include "decoder/base/units.h"
#include "decoder/read/native/process_decode.h"
#include "decoder/read/native/ring.h"

static struct short_text moment(const struct run_image *image, uint64_t microseconds)
{
    return units_duration((double)image->process.start_time + (double)microseconds * 1000);
}

static void report_stop(const struct run_image *image, struct problems *problems)
{
    static const char *const reasons[] = {
        [STOP_DISK_FULL] = "the disk was full",
        [STOP_WRITE_FAILED] = "a write failed",
        [STOP_FILE_SIZE_LIMIT] = "the file reached the process's size limit (RLIMIT_FSIZE)",
        [STOP_NO_MEMORY] = "there was no memory for the recorder",
        [STOP_DESCRIPTOR_LOST] = "the program took away the recording's descriptor",
        [STOP_DELETED] = "the recording was deleted",
        [STOP_SECCOMP] = "the program's seccomp filter forbids the recorder's system calls",
    };
    uint64_t reason = image->state.stop & 0xff;
    int error = (int)(image->state.stop >> 8 & 0xffff);
    if (reason == STOP_NONE)
        return;
    g_autofree char *cause = error ? g_strdup_printf(" (%s)", g_strerror(error)) : g_strdup("");
    problems_add_loss(
        problems, "process %" PRIu32 " was not recorded from %s on: %s%s; what it freed later shows as live",
        image->process.pid, moment(image, image->state.stop_us).text,
        reason < G_N_ELEMENTS(reasons) ? reasons[reason] : "for a reason unknown to this version", cause);
}

static void report_control(const struct run_image *image, struct problems *problems)
{
    const struct image_state *state = &image->state;
    uint32_t pid = image->process.pid;
    enum control_state now = control_state_of(state->control);
    if (control_resets_of(state->control) > 0)
        problems_add_note(problems, "process %" PRIu32 " is counted from its reset at %s", pid,
                          moment(image, state->reset_us).text);
    if (now == CONTROL_DETACHED)
        problems_add_note(problems, "process %" PRIu32 " was detached at %s; what it held then shows as live",
                          pid, moment(image, state->control_us).text);
    else if (now == CONTROL_STOPPED && control_changes_of(state->control) == 0)
        problems_add_note(problems,
                          "process %" PRIu32
                          " has been stopped from its start, and counted nothing; see `libtrace control`",
                          pid);
    else if (now == CONTROL_STOPPED)
        problems_add_note(problems, "process %" PRIu32 " was stopped at %s, and counted nothing new since",
                          pid, moment(image, state->control_us).text);
    else if (control_changes_of(state->control) > 0)
        problems_add_note(problems,
                          "process %" PRIu32 " counted nothing while it was stopped; it last started at %s",
                          pid, moment(image, state->control_us).text);
}

static void report_ring(const struct run_image *image, struct problems *problems)
{
    const struct ring_facts *facts = image->image.families[FAMILY_RING];
    if (facts->sampling_interval)
        problems_add_note(problems,
                          "process %" PRIu32
                          " is sampled (one in %s) from %s on: its live blocks outgrew LIBTRACE_MAX_SIZE",
                          image->process.pid, units_size((double)facts->sampling_interval).text,
                          units_duration((double)image_time(&image->image, facts->sampling_ticks)).text);
    if (image->process.events_from == 0)
        return;
    problems_add_note(
        problems,
        "process %" PRIu32 " has single events from %s on (LIBTRACE_MAX_SIZE): totals cover the whole "
        "run; percentiles, temporaries, shares of the peak%s cover those events alone",
        image->process.pid, units_duration((double)image->process.events_from).text,
        image->image.identity.recorded & RECORDED_MAPPINGS ? ", threads and mappings" : " and threads");
}

void image_report_problems(const struct run_image *image)
{
    struct problems *problems = &image->image.recording->problems;
    uint32_t pid = image->process.pid;
    report_stop(image, problems);
    uint64_t lost = image->state.lost_events;
    if (lost > 0)
        problems_add_loss(problems, "process %" PRIu32 " lost %s event%s", pid,
                          units_count((double)lost).text, units_plural((double)lost));
    const GArray *noted = process_facts_of(image)->problems;
    for (unsigned index = 0; noted && index < noted->len; index++) {
        const struct noted_problem *problem = &g_array_index(noted, struct noted_problem, index);
        (problem->is_loss ? problems_add_loss : problems_add_note)(problems, "process %" PRIu32 ": %s", pid,
                                                                   problem->text);
    }
    report_control(image, problems);
    report_ring(image, problems);
}
