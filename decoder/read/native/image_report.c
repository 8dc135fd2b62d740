#include "decoder/read/native/image_report.h"

#include <inttypes.h>

#include "decoder/base/units.h"
#include "decoder/read/process/process_decode.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run.h"

/* One thing to say, in the words and with the times of the first process that it holds for. */
struct remark {
    bool is_loss;
    uint32_t pid;
    const struct run_image *last_image;
    uint64_t other_processes;
    char *text;
};

struct remarks {
    GPtrArray *in_order; /* struct remark * */
    GHashTable *by_topic;
    const struct run_image *image; /* the one at hand */
};

static void add_text(struct remarks *remarks, bool is_loss, const char *topic, const char *text)
{
    struct remark *remark = g_hash_table_lookup(remarks->by_topic, topic);
    if (!remark) {
        remark = g_new(struct remark, 1);
        *remark = (struct remark){is_loss, remarks->image->process.pid, remarks->image, 0, g_strdup(text)};
        g_ptr_array_add(remarks->in_order, remark);
        g_hash_table_insert(remarks->by_topic, g_strdup(topic), remark);
    }
    remark->is_loss |= is_loss;
    remark->other_processes += remark->last_image != remarks->image;
    remark->last_image = remarks->image;
}

/* Remarks with the same format are on the same topic. */
static G_GNUC_PRINTF(3, 4) void add(struct remarks *remarks, bool is_loss, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    add_text(remarks, is_loss, format, text);
}

static struct short_text moment(const struct run_image *image, uint64_t microseconds)
{
    return units_duration((double)image->process.start_time + (double)microseconds * 1000);
}

static bool has_memory(const struct run_image *image)
{
    return image->image.identity.recorded & (RECORDED_HEAP | RECORDED_MAPPINGS);
}

static void remark_on_stop(struct remarks *remarks, const struct run_image *image)
{
    static const char *const reasons[] = {
        [STOP_DISK_FULL] = "the disk was full",
        [STOP_WRITE_FAILED] = "a write failed",
        [STOP_FILE_SIZE_LIMIT] = "the file reached its size limit",
        [STOP_NO_MEMORY] = "there was no memory for the recorder",
        [STOP_DESCRIPTOR_LOST] = "the program took away the recording's descriptor",
        [STOP_DELETED] = "the recording was deleted",
        [STOP_SECCOMP] = "the program's seccomp filter forbids the recorder's system calls",
    };
    uint64_t number = image->state.stop & 0xff;
    int error = (int)(image->state.stop >> 8 & 0xffff);
    if (number == STOP_NONE)
        return;
    const char *reason =
        number < G_N_ELEMENTS(reasons) ? reasons[number] : "for a reason unknown to this version";
    g_autofree char *cause = error ? g_strdup_printf(" (%s)", g_strerror(error)) : g_strdup("");
    g_autofree char *text =
        g_strdup_printf("not recorded from %s on: %s%s%s", moment(image, image->state.stop_us).text, reason,
                        cause, has_memory(image) ? "; what it freed later shows as live" : "");
    add_text(remarks, true, reason, text);
}

static void remark_on_control(struct remarks *remarks, const struct run_image *image)
{
    const struct image_state *state = &image->state;
    enum control_state now = control_state_of(state->control);
    struct short_text changed = moment(image, state->control_us);
    if (control_resets_of(state->control) > 0)
        add(remarks, false, "counted from the reset at %s", moment(image, state->reset_us).text);
    if (now == CONTROL_DETACHED && process_facts_of(image)->was_attached)
        return;
    if (now == CONTROL_DETACHED)
        add(remarks, false, "detached at %s%s", changed.text,
            has_memory(image) ? "; what it held then shows as live" : "");
    else if (now == CONTROL_STOPPED && control_changes_of(state->control) == 0)
        add(remarks, false, "stopped from its start, so nothing is counted; see `libtrace control`");
    else if (now == CONTROL_STOPPED)
        add(remarks, false, "stopped at %s; nothing new is counted since", changed.text);
    else if (control_changes_of(state->control) > 0)
        add(remarks, false, "nothing was counted while it was stopped; last started at %s", changed.text);
}

static void remark_on_ring(struct remarks *remarks, const struct run_image *image)
{
    const struct ring_facts *facts = image->image.families[FAMILY_RING];
    if (facts->sampling_interval)
        add(remarks, false, "sampled (one in %s) from %s on: its live blocks outgrew LIBTRACE_MAX_SIZE",
            units_size((double)facts->sampling_interval).text,
            units_duration((double)image_time(&image->image, facts->sampling_ticks)).text);
    uint64_t limit = image->image.identity.max_size;
    if (limit && image->file->images->len == 1 && image->file->size > limit + limit / 10)
        add(remarks, false, "its file of %s passed LIBTRACE_MAX_SIZE, which is too small for its threads%s",
            units_size((double)image->file->size).text,
            image->image.identity.recorded & (RECORDED_COVERAGE | RECORDED_CALLS) ? " or its rewritten code"
                                                                                  : "");
    if (image->process.events_from == 0)
        return;
    add(remarks, false,
        "single events from %s on (LIBTRACE_MAX_SIZE). Totals cover the whole run; percentiles, temporaries, "
        "shares of the peak and of threads%s cover those events alone",
        units_duration((double)image->process.events_from).text,
        image->image.identity.recorded & RECORDED_MAPPINGS ? ", and mappings" : "");
}

static void remark_on_attach(struct remarks *remarks, const struct run_image *image)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_detached = control_state_of(image->state.control) == CONTROL_DETACHED;
    g_string_printf(text, "recording began %s after its start",
                    units_duration((double)image->process.earlier_ns).text);
    if (is_detached)
        g_string_append_printf(text, "; detached %s into the recording",
                               moment(image, image->state.control_us).text);
    if (has_memory(image))
        g_string_append_printf(text, "; the %s that it had before is in no figure of the heap%s",
                               units_size((double)image->process.earlier_bytes).text,
                               is_detached ? ", and what it held at the end shows as live" : "");
    add_text(remarks, false, is_detached ? "attached and detached" : "attached", text->str);
}

static void remark_on_image(struct remarks *remarks, const struct run_image *image)
{
    remarks->image = image;
    if (process_facts_of(image)->was_attached)
        remark_on_attach(remarks, image);
    remark_on_stop(remarks, image);
    double lost = (double)image->state.lost_events;
    if (lost > 0)
        add(remarks, true, "lost %s event%s", units_count(lost).text, units_plural(lost));
    const GArray *noted = process_facts_of(image)->problems;
    for (unsigned index = 0; noted && index < noted->len; index++) {
        const struct noted_problem *problem = &g_array_index(noted, struct noted_problem, index);
        add_text(remarks, problem->is_loss, problem->text, problem->text);
    }
    remark_on_control(remarks, image);
    remark_on_ring(remarks, image);
}

enum { LEFT_OUT_MAX_SIZE = 1 << 16 };

static void report_left_out(const struct run *run)
{
    g_autofree char *path = run->directory ? g_build_filename(run->directory, ATTACHED_FILE, NULL) : NULL;
    g_autoptr(GMappedFile) file =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    if (!file || g_mapped_file_get_length(file) == 0)
        return;
    g_autofree char *text =
        g_strndup(g_mapped_file_get_contents(file), MIN(g_mapped_file_get_length(file), LEFT_OUT_MAX_SIZE));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
    for (char **line = lines; *line; line++)
        problems_add_loss(&run->source.recording->problems, "attach left out a child: %s", *line);
}

static void report_unfinished_attach(const struct run *run)
{
    g_autofree char *path = run->directory ? g_build_filename(run->directory, ATTACHING_FILE, NULL) : NULL;
    if (path && g_file_test(path, G_FILE_TEST_EXISTS))
        problems_add_loss(&run->source.recording->problems,
                          "attach has not finished, so anything may be missing; detach, and attach again");
}

void image_report_problems(const struct run *run)
{
    report_left_out(run);
    report_unfinished_attach(run);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_topic = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct remarks remarks = {in_order, by_topic, NULL};
    for (unsigned index = 0; index < run->images->len; index++) {
        if (image_is_selected(run_image_at(run, index)))
            remark_on_image(&remarks, run_image_at(run, index));
    }
    for (unsigned index = 0; index < in_order->len; index++) {
        const struct remark *remark = g_ptr_array_index(in_order, index);
        double count = (double)remark->other_processes;
        g_autofree char *text = remark->text;
        g_autofree char *others =
            count ? g_strdup_printf(" (and %s other%s)", units_count(count).text, units_plural(count)) : NULL;
        (remark->is_loss ? problems_add_loss : problems_add_note)(&run->source.recording->problems,
                                                                  "process %" PRIu32 "%s: %s", remark->pid,
                                                                  others ? others : "", text);
    }
}
