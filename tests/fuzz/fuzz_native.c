/* A native recording, as recording_parts.h lays it out. All of it is read, and then one command shows it. */
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/heap/heap_profile.h"
#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/analysis/inventory.h"
#include "decoder/read/coverage/counts.h"
#include "decoder/read/inspector.h"
#include "decoder/read/open/recording_open.h"
#include "decoder/read/reader.h"
#include "tests/fuzz/recording_parts.h"
#include "tests/fuzz/scratch.h"

struct checker {
    const struct recording *recording;
    uint64_t time;
    unsigned ends;
};

/* What analyses rely on without looking. */
static void check_events(void *context, const struct event *events, size_t count)
{
    struct checker *checker = context;
    const struct recording *recording = checker->recording;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct event *event = events; event < events + count; event++) {
        bool has_stack = event->kind <= EVENT_UNMAP || event->kind == EVENT_HEAP_SUMMARY;
        bool is_of_lock = event->kind >= EVENT_LOCK_WAIT && event->kind <= EVENT_LOCK_RELEASED;
        if (event->time < checker->time || event->thread >= recording->threads->len ||
            recording_thread(recording, event->thread)->process != event->process ||
            event->stack >=
                (has_stack ? recording->interned.stacks->len : recording->interned.locations->len) ||
            event->origin >=
                (is_of_lock ? recording->interned.locations->len : recording->interned.stacks->len))
            abort();
        checker->time = event->time;
        checker->ends += event->kind == EVENT_PROCESS_END;
        event_describe(event, g_string_truncate(text, 0));
    }
}

static void ignore_block(struct inspector *inspector, const struct stored_block *block)
{
    (void)inspector, (void)block;
}

static void ignore_record(struct inspector *inspector, uint64_t offset, const char *text)
{
    (void)inspector, (void)offset, (void)text;
}

static void read_everything(struct recording *recording)
{
    struct checker checker = {.recording = recording};
    recording_stream(recording, check_events, &checker);
    if (checker.ends != recording->processes->len)
        abort();
    struct inventory inventory;
    inventory_take(&inventory, recording);
    inventory_deinit(&inventory);
    recording_inspect(recording, &(struct inspector){.block = ignore_block, .record = ignore_record});
    struct counts counts;
    counts_read(&counts, recording);
    counts_deinit(&counts);

    /* No module is to be looked for among this machine's files. */
    for (unsigned index = 0; index < recording->interned.modules->len; index++)
        *(struct module *)g_ptr_array_index(recording->interned.modules, index) = (struct module){.path = ""};
    const char *const none[] = {NULL};
    struct symbols_options options = {.symbol_paths = none, .pack_directories = none};
    struct symbols *symbols = symbols_open(&options, &recording->problems);
    struct error error;
    struct heap_profile *heap =
        heap_profile_build(recording, symbols, &(struct heap_options){.filters = none}, &error);
    g_clear_pointer(&heap, heap_profile_free);
    call_profile_free(call_profile_build(recording, symbols, &(struct call_options){.with_tree = true}));
    /* Without a tree, the calls come in runs. */
    call_profile_free(call_profile_build(recording, symbols, &(struct call_options){0}));
    symbols_close(symbols);
}

/* The seeds' program gets its lines and types, on which branches and arguments depend. */
static void add_symbols(const char *folder)
{
    glob_t found;
    if (glob(FIXTURES "/arguments/pack/*.debug", 0, NULL, &found) != 0)
        abort();
    g_autofree char *file = g_canonicalize_filename(found.gl_pathv[0], NULL);
    g_autofree char *pack = g_build_filename(folder, "pack", NULL);
    g_autofree char *link = g_strconcat(pack, strrchr(file, '/'), NULL);
    globfree(&found);
    if (g_mkdir_with_parents(pack, 0700) != 0 || symlink(file, link) != 0)
        abort();
}

/* make_seeds.py picks among these by number. */
static const char *const command_lines[] = {
    "report",
    "leaks",
    "coverage --listing",
    "calls --slowest *",
    "calls --waits",
    "calls --replay",
    "html -o -",
    "export --format perfetto -o -",
    "export --format pprof -o -",
    "export --format lcov -o -",
    "heap",
    "verify",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *folder = scratch_open();
    unsigned command = recording_parts_write(folder, data, size);
    struct error error;
    struct recording *recording =
        recording_open((const char *const[]){folder}, 1, &(struct recording_options){0}, &error);
    if (!recording)
        abort();
    /* A project's folder is searched, so it may only be one that is not there. */
    bool names_other_folder = false;
    for (guint index = 0; index < recording->projects->len; index++)
        names_other_folder |= strcmp(recording->projects->pdata[index], FIXTURE_FOLDER) != 0;
    read_everything(recording);
    recording_close(recording);
    add_symbols(folder);
    if (!names_other_folder)
        scratch_run_command("%s %s --sysroot %s", command_lines[command % G_N_ELEMENTS(command_lines)],
                            folder, folder);
    scratch_close(folder);
    return 0;
}
