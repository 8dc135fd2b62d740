#include "decoder/read/native/native_source.h"

#include <inttypes.h>

#include "decoder/base/units.h"
#include "decoder/read/bookmark.h"
#include "decoder/read/calls/short_calls.h"
#include "decoder/read/native/block_reader.h"
#include "decoder/read/native/families.h"
#include "decoder/read/native/image_report.h"
#include "decoder/read/native/lanes.h"
#include "decoder/read/native/native_inspect.h"
#include "decoder/read/native/project_tools.h"
#include "decoder/read/native/resumption.h"
#include "decoder/read/native/ring_summary.h"
#include "decoder/read/process/process_decode.h"
#include "decoder/read/process/process_tree.h"
#include "decoder/read/store/corrections.h"
#include "decoder/read/store/counters.h"
#include "decoder/read/store/deleted_counts.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run.h"
#include "decoder/read/store/run_open.h"

/* A daemon's parent may still write a pid file or a message. With more, it goes on with work of its own. */
enum { MAX_ALLOCATIONS_ON_LEAVING = 32 };

static bool recognises(const uint8_t *head, size_t size)
{
    return size >= strlen(FILE_MAGIC) && memcmp(head, FILE_MAGIC, strlen(FILE_MAGIC)) == 0;
}

static unsigned contents_of(uint32_t recorded)
{
#define OR_CONTENT(id, ...) | (recorded & RECORDED_##id ? CONTENT_##id : 0)
    /* Hits are read as coverage. */
    return (recorded & RECORDED_HITS ? CONTENT_COVERAGE : 0) KINDS(OR_CONTENT);
#undef OR_CONTENT
}

static void read_definitions(struct run_image *image)
{
    struct timebase *timebase = &image->run->timebase;
    struct clock_anchor start = image->image.identity.start;
    if (image->image.identity.pid)
        timebase_learn(timebase, start, start);
    families_open(&image->image);
    block_reader_read_definitions(image);
}

static void add_threads(struct run_image *image)
{
    struct recording *recording = image->image.recording;
    const struct process_facts *facts = process_facts_of(image);
    for (unsigned index = 0, own = 0; index < image->all_blocks->len; index++) {
        struct block *block = block_at(image->all_blocks, index);
        const struct block_header *header = &block->header;
        if (index > 0 && header->thread == block[-1].header.thread)
            block->thread = block[-1].thread;
        else
            block->thread =
                resumption_add_thread(image, header->thread,
                                      &(struct thread){image->image.process, header->tid,
                                                       process_thread_name(facts, header->thread), 0});
        if (block->is_kept)
            continue;
        block_at(image->blocks, own++)->thread = block->thread;
        image->run->source.total_bytes += resumption_has_read(image, block) ? 0 : block->record_bytes;
        g_array_index(recording->threads, struct thread, block->thread).record_bytes += block->record_bytes;
    }
    image->first_thread =
        image->all_blocks->len > 0
            ? block_at(image->all_blocks, 0)->thread
            : resumption_add_thread(image, 0,
                                    &(struct thread){image->image.process, image->process.pid, NULL, 0});
}

static void add_marks(struct run_image *image)
{
    for (unsigned index = 0; index < image->marks->len; index++) {
        const struct image_mark *given = &g_array_index(image->marks, struct image_mark, index);
        struct mark mark = {given->name, image_time(&image->image, given->ticks)};
        g_array_append_val(image->image.recording->marks, mark);
        image->process.end_time = MAX(image->process.end_time, mark.time);
    }
}

static void select_image(struct run_image *image)
{
    struct recording *recording = image->image.recording;
    struct process *process = &image->process;
    if (image->parent)
        process->parent = image->parent->image.process;
    image->image.process = recording_add_process(recording, process);
    recording->contents |= contents_of(image->image.identity.recorded);
    resumption_begin(image);
    add_threads(image);
    families_finish_definitions(&image->image);
    add_marks(image);
    if (!image->is_resumed)
        ring_summarise(image);
    short_calls_load(image);
    counters_check_corrections(image);
    uint64_t last_time = MAX(lanes_last_time(image), process->events_from);
    process->end_time = MAX(process->end_time, last_time);

    process_tree_check(image);
}

static bool is_asked_for(const struct process *process, const struct recording_options *options)
{
    return (!options->pid || process->pid == options->pid) &&
           (!options->only_running || process->ended == ENDED_RUNNING);
}

static void select_images(struct run *run, const struct recording_options *options)
{
    for (unsigned index = run->images->len; options->with_fork_parents && index-- > 0;) {
        const struct run_image *image = run_image_at(run, index);
        if (image->parent && image->process.is_forked &&
            (image->process.is_background || is_asked_for(&image->process, options)))
            image->parent->process.is_background = !is_asked_for(&image->parent->process, options);
    }
    for (unsigned index = 0; index < run->images->len; index++) {
        struct run_image *image = run_image_at(run, index);
        if (image->process.is_background || is_asked_for(&image->process, options))
            select_image(image);
    }
}

static bool has_own_work(struct run_image *image)
{
    if (resumption_has_ended(image) && (image->marked->has_own_work || image->marked->process.daemonised))
        return image->marked->has_own_work;
    bool has = lanes_allocate_after(image, image->process.daemon_fork_time, MAX_ALLOCATIONS_ON_LEAVING);
    if (image->marked)
        image->marked->has_own_work = has;
    return has;
}

static void finish_processes(struct run *run)
{
    struct recording *recording = run->source.recording;
    process_tree_find_daemons(run);
    for (unsigned index = 0; index < run->images->len; index++) {
        struct run_image *image = run_image_at(run, index);
        if (image->process.daemonised && has_own_work(image))
            image->process.daemonised = false;
        run->source.duration_ns = MAX(run->source.duration_ns, image->process.end_time);
        if (image_is_selected(image))
            g_array_index(recording->processes, struct process, image->image.process) = image->process;
    }
}

static void take_deleted_processes(struct run *run)
{
    struct recording *recording = run->source.recording;
    if (!run->is_partial)
        deleted_counts_load(run);
    if (run->deleted_processes == 0)
        return;
    bool keeps_counts = run->deleted_counts && run->deleted_counts->is_whole;
    g_autofree char *text = g_strdup_printf(
        "the files of at least %s ended process%s were deleted to keep within LIBTRACE_MAX_SIZE%s",
        units_count((double)run->deleted_processes).text, run->deleted_processes == 1 ? "" : "es",
        keeps_counts ? "; their coverage is kept, as one total" : "");
    if (!keeps_counts)
        problems_add_loss(&recording->problems, "%s", text);
    else if (recording->contents == CONTENT_COVERAGE)
        problems_add_note(&recording->problems, "%s", text);
    else
        problems_add_loss_in(&recording->problems, CONTENT_ALL & ~CONTENT_COVERAGE, "%s", text);
}

static bool open_run(struct source *source, const struct recording_options *options, struct error *error)
{
    struct run *run = (struct run *)source;
    struct recording *recording = source->recording;
    run->is_as_named = options->wants_all_runs;
    if (!run_index(run, error))
        return false;
    g_ptr_array_add(recording->directories, g_strdup(run->directory));
    for (unsigned index = 0; index < run->images->len; index++)
        read_definitions(run_image_at(run, index));
    process_tree_build(run);
    if (!options->pid && !options->only_running && !options->bookmark)
        project_tools_mark(run);
    select_images(run, options);
    finish_processes(run);
    image_report_problems(run);

    /* What cannot be told must not be called "not recorded": the report is to show the damage instead. */
    if (run->has_unknown_image || run->images->len == 0)
        recording->contents |=
            CONTENT_ALL & ~(CONTENT_MAPPINGS | CONTENT_HITS | CONTENT_LEAKS | CONTENT_LIBCALLS);
    if (!options->pid && !options->only_running)
        take_deleted_processes(run);
    source->start_wall_ns = run->timebase.start.wall_ns;
    source->has_times = true;
    return true;
}

static bool is_read(const struct run_image *image)
{
    return image_is_selected(image) && recording_reads_process(image->image.recording, image->image.process);
}

static void add_lanes(struct source *source, struct merge *merge)
{
    const struct run *run = (struct run *)source;
    for (unsigned index = 0; index < run->images->len; index++) {
        if (is_read(run_image_at(run, index)))
            lanes_add(run_image_at(run, index), merge);
    }
}

static void collect(struct source *source, enum kind_row kind, void *collection)
{
    const struct run *run = (struct run *)source;
    for (unsigned index = 0; index < run->images->len; index++) {
        const struct run_image *image = run_image_at(run, index);
        if (is_read(image))
            families_collect(&image->image, kind, collection);
    }
    if (run->deleted_counts && !source->recording->focus)
        families_collect_deleted(run, kind, collection);
}

static void close_run(struct source *source)
{
    struct run *run = (struct run *)source;
    for (unsigned index = 0; index < run->images->len; index++) {
        families_close(&run_image_at(run, index)->image);
        short_calls_free(run_image_at(run, index));
        g_clear_pointer(&run_image_at(run, index)->corrections, corrections_free);
    }
    g_clear_pointer(&run->deleted_counts, deleted_counts_free);
    run_deinit(run);
}

const struct source_format native_format = {
    .name = "libtrace",
    .size = sizeof(struct run),
    .recognises = recognises,
    .open = open_run,
    .add_lanes = add_lanes,
    .collect = collect,
    .inspect = native_inspect,
    .close = close_run,
};
