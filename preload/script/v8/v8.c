#include "preload/script/v8/v8.h"

#include <stdlib.h>
#include <string.h>

#include "preload/rewrite/entry_patch.h"
#include "recorder/os/environment.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/scripts/jit_files.h"
#include "recorder/scripts/script_frames.h"
#include "recorder/session/inherited_environment.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

enum { ARGUMENTS_SIZE = 1 << 17 };

/* V8 complains aloud of a flag that it does not know, so each version has those that it was tried with.
 * Code must not move, as the jitdump would not say so; and an inlined function would get its caller's name.
 */
#define COMMON_FLAGS "--perf-prof --no-compact-code-space --no-turbo-inlining --no-short-builtin-calls"

static const struct release {
    unsigned major, minor;
    const char *flags_before, *flags_after;
} releases[] = {
    {10, 2, "", COMMON_FLAGS " --no-write-protect-code-memory --no-wasm-write-protect-code-memory"},
    {11, 3, "--no-freeze-flags-after-init", COMMON_FLAGS " --no-write-protect-code-memory"},
    {12, 4, "--no-freeze-flags-after-init", COMMON_FLAGS " --no-maglev-inlining"},
    {13, 6, "--no-freeze-flags-after-init", COMMON_FLAGS " --no-maglev-inlining"},
};

static struct {
    struct v8_sighting symbols;
    const struct release *release;
    bool (*initialise)(int configuration);
    uint32_t (*hash_flags)(void);
    uint32_t own_hash, our_hash;
    struct jit_copy dump;
} v8;

static bool ends_with(const char *text, const char *end)
{
    size_t size = strlen(text), end_size = strlen(end);
    return size >= end_size && strcmp(text + size - end_size, end) == 0;
}

void v8_sighting_add(struct v8_sighting *sighting, const struct module_symbol *symbol)
{
    if (strncmp(symbol->name, "_ZN2v8", 6) != 0)
        return;
    const char *name = symbol->name + 6;
    void *address = (void *)symbol->address;
    if (strcmp(name, "2V810GetVersionEv") == 0)
        sighting->version = address;
    else if (strcmp(name, "2V818SetFlagsFromStringEPKc") == 0)
        sighting->set_flags = address;
    else if (strcmp(name, "2V810InitializeEi") == 0)
        sighting->initialise = address;
    else if (strcmp(name, "8internal8FlagList4HashEv") == 0)
        sighting->hash_flags = address;
    else if (!symbol->is_function && ends_with(name, "PerfJitLogger19perf_output_handle_E"))
        sighting->dump_stream = address;
    else if (!symbol->is_function && ends_with(name, "PerfJitLogger16reference_count_E"))
        sighting->dump_user_count = address;
}

/* The arguments and NODE_OPTIONS as words between blanks, with V8's two spellings made one. */
static void read_options(char *text, size_t size)
{
    long used = os_read_file("/proc/self/cmdline", text, size);
    used = used > 0 ? used : 0;
    snprintf(text + used, size - (size_t)used, " %s ",
             environment_find(environment_variables(), "NODE_OPTIONS") ?: "");
    for (char *at = text; at < text + used || *at; at++)
        *at = *at == '_' ? '-' : *at == 0 || *at == '=' ? ' ' : *at;
}

static ssize_t write_dump(void *cookie, const char *bytes, size_t size)
{
    if (recording_of(RECORDED_SCRIPTS) >= RECORDING_PAUSED)
        jit_copy_add(cookie, bytes, size);
    return (ssize_t)size;
}

/* V8 opens and closes its file only for the first and last user, and writes the header then. */
static bool divert_dump(void)
{
    FILE *stream = fopencookie(&v8.dump, "w", (cookie_io_functions_t){.write = write_dump});
    if (!stream)
        return false;
    setvbuf(stream, NULL, _IONBF, 0);
    struct jitdump_header header = {.magic = JITDUMP_MAGIC, .version = 1, .size = sizeof header};
    jit_copy_init(&v8.dump, PIECE_JITDUMP);
    jit_copy_add(&v8.dump, &header, sizeof header);
    *v8.symbols.dump_stream = stream;
    *v8.symbols.dump_user_count = 1;
    return true;
}

/* Cached code is refused if it was made under other flags. Ours do not change it, so they are left out. */
static uint32_t hash_own_flags(void)
{
    uint32_t hash = v8.hash_flags();
    return hash == v8.our_hash ? v8.own_hash : hash;
}

static void set_flags(const char *options)
{
    if (!strstr(options, " --perf-prof ") && !divert_dump())
        return;
    v8.own_hash = v8.hash_flags();
    v8.symbols.set_flags(v8.release->flags_after);
    /* Gives each interpreted function a frame of its own, which takes executable memory. */
    if (!strstr(options, " --jitless ") && !strstr(options, " --lite-mode "))
        v8.symbols.set_flags("--interpreted-frames-native-stack");
    v8.our_hash = v8.hash_flags();
}

/* Set before this, --perf-prof would also make V8 open a log file. */
static bool on_initialise(int configuration)
{
    recording_hide_begin();
    v8.symbols.set_flags(v8.release->flags_before);
    recording_hide_end();
    bool result = v8.initialise(configuration);
    char *options =
        recording_of(RECORDED_SCRIPTS) >= RECORDING_PAUSED ? memory_allocate(ARGUMENTS_SIZE) : NULL;
    if (options) {
        recording_hide_begin();
        read_options(options, ARGUMENTS_SIZE);
        set_flags(options);
        recording_hide_end();
        memory_free(options, ARGUMENTS_SIZE);
    }
    return result;
}

static const char *take_up(const struct v8_sighting *sighting, unsigned major, unsigned minor)
{
    if (v8.release)
        return "the process has two";
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (releases[i].major == major && releases[i].minor == minor)
            v8.release = &releases[i];
    if (!v8.release)
        return "that version is not known; run it with --perf-basic-prof to get names";
    if (!sighting->set_flags || !sighting->initialise || !sighting->hash_flags || !sighting->dump_stream ||
        !sighting->dump_user_count)
        return "the file lacks some of its symbols";
    v8.symbols = *sighting;
    return entry_patch(sighting->hash_flags, hash_own_flags, (void **)&v8.hash_flags)
               ?: entry_patch(sighting->initialise, on_initialise, (void **)&v8.initialise);
}

void v8_attach(const struct loaded_module *module, const struct v8_sighting *sighting)
{
    char *rest;
    unsigned major = (unsigned)strtoul(sighting->version(), &rest, 10);
    unsigned minor = *rest ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    script_note_runtime(RUNTIME_V8, major, minor);
    const char *reason = image_settings.recorded & (RECORDED_HEAP | RECORDED_MAPPINGS)
                             ? take_up(sighting, major, minor)
                             : NULL;
    if (reason)
        problem_note(false, "V8 %u.%u in %s was left alone: %s", major, minor, module->path, reason);
    if (image_settings.recorded & RECORDED_COVERAGE)
        problem_note(false, "the lines of JavaScript are not counted; NODE_V8_COVERAGE does that");
}
