#include "decoder/cli/input.h"

#include <sys/stat.h>

#include "decoder/cli/scan_input.h"
#include "decoder/ptrace/proc_files.h"
#include "decoder/symbols/pack_checksums.h"
#include "decoder/symbols/symbols.h"
#include "recorder/format/file.h"

const struct flag input_flags[] = {
    {"pid", FLAG_NUMBER, "N", "Only this process of the tree", 0},
    {"all-runs", FLAG_SWITCH, NULL, "Add up every run in a directory, instead of reading its newest", 0},
    {"running", FLAG_SWITCH, NULL, "Only the processes that are still running", 0},
    {"symbols", FLAG_LIST, "PATH", "Also find binaries and debug files here: a directory or a file", 0},
    {"sysroot", FLAG_TEXT, "DIR", "The recorded system's root, such as a container's", 0},
    {0},
};

const struct flag scan_flags[] = {
    {"scan", FLAG_SWITCH, NULL, "Scan the running processes for leaks, which stops each for a moment", 0},
    {0},
};

const struct flag json_flags[] = {
    {"json", FLAG_SWITCH, NULL, "Print one JSON object", 0},
    {0},
};

const struct flag top_flags[] = {
    {"top", FLAG_NUMBER, "N", "Show the first N rows; 0 shows all", 0},
    {0},
};

/* When a process image in this directory or a later run of it was last written, or 0 if it holds none. */
static int64_t last_written(const char *path, bool with_later_runs)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    int64_t latest = 0;
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        bool is_later_run = with_later_runs && g_str_has_prefix(name, LATER_RUN_PREFIX);
        if (!is_later_run && !g_str_has_suffix(name, IMAGE_FILE_SUFFIX))
            continue;
        g_autofree char *entry = g_build_filename(path, name, NULL);
        struct stat status;
        int64_t written = is_later_run ? last_written(entry, false) : 0;
        if (!is_later_run && stat(entry, &status) == 0)
            written = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec + 1;
        latest = MAX(latest, written);
    }
    return latest;
}

static char *newest_recording(void)
{
    g_autoptr(GDir) directory = g_dir_open(".", 0, NULL);
    char *newest = NULL;
    int64_t newest_time = 0;
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        int64_t written = last_written(name, true);
        if (written > newest_time) {
            newest_time = written;
            g_free(newest);
            newest = g_strdup(name);
        }
    }
    return newest || !last_written(".", false) ? newest : g_strdup(".");
}

char *input_newest_recording(struct error *error)
{
    char *newest = newest_recording();
    if (!newest)
        error_set(error, "no recording in the current directory; name one, or make one with: "
                         "libtrace record -- ./app");
    return newest;
}

/* People try `libtrace leaks 1234`. */
static bool check_is_no_process(const struct arguments *arguments, struct error *error)
{
    static const struct {
        const char *command, *flags;
    } attaches[] = {
        {"leaks", " --record leaks"}, {"calls", " --functions '*'"}, {"coverage", " --record hits"}};
    const char *operand = arguments->operands[0], *flags = "";
    uint64_t pid;
    if (!g_ascii_string_to_unsigned(operand, 10, 1, INT_MAX, &pid, NULL) ||
        g_file_test(operand, G_FILE_TEST_EXISTS) || proc_has_ended((pid_t)pid))
        return true;
    for (size_t index = 0; index < G_N_ELEMENTS(attaches); index++)
        if (strcmp(arguments->command->name, attaches[index].command) == 0)
            flags = attaches[index].flags;
    return error_set(error,
                     "%s is a process, not a recording. To record it: libtrace attach --duration 30s%s %s",
                     operand, flags, operand);
}

bool input_open(struct input *input, const struct arguments *arguments, struct error *error)
{
    *input = (struct input){0};
    if (arguments->operand_count > 0)
        return check_is_no_process(arguments, error) &&
               input_open_paths(input, arguments->operands, arguments->operand_count, arguments, error);
    g_autofree char *newest = input_newest_recording(error);
    return newest && input_open_paths(input, (const char *const[]){newest, NULL}, 1, arguments, error);
}

static bool check_symbol_paths(const struct symbols_options *options, struct error *error)
{
    for (const char *const *path = options->symbol_paths; *path; path++) {
        if (!g_file_test(*path, G_FILE_TEST_EXISTS))
            return error_set(error, "--symbols %s: no such file or directory", *path);
    }
    if (options->sysroot && !g_file_test(options->sysroot, G_FILE_TEST_IS_DIR))
        return error_set(error, "--sysroot %s: no such directory", options->sysroot);
    return true;
}

static void check_pack(struct recording *recording, const char *directory)
{
    g_autoptr(GPtrArray) faults = pack_checksums_check(directory);
    for (unsigned index = 0; index < faults->len; index++)
        recording_add_damage(recording, "%s", (char *)faults->pdata[index]);
}

bool input_open_paths(struct input *input, const char *const *paths, size_t path_count,
                      const struct arguments *arguments, struct error *error)
{
    return input_open_from(input, paths, path_count, NULL, arguments, error);
}

bool input_open_from(struct input *input, const char *const *paths, size_t path_count,
                     struct bookmark *bookmark, const struct arguments *arguments, struct error *error)
{
    *input = (struct input){0};
    struct symbols_options symbols_options = {
        .symbol_paths = arguments_list(arguments, "symbols"),
        .sysroot = arguments_text(arguments, "sysroot", NULL),
    };
    const struct recording_options recording_options = {
        .pid = (uint32_t)arguments_number(arguments, "pid", 0),
        .wants_all_runs = arguments_has(arguments, "all-runs"),
        .only_running = arguments_has(arguments, "running"),
        .with_fork_parents = arguments->command->always_scans,
        .symbol_paths = symbols_options.symbol_paths,
        .bookmark = bookmark,
    };
    bool scans = arguments->command->always_scans || arguments_has(arguments, "scan");
    if (!check_symbol_paths(&symbols_options, error) ||
        !(input->recording =
              (scans ? scan_input_open : recording_open)(paths, path_count, &recording_options, error)))
        return false;

    const GPtrArray *directories = input->recording->directories;
    g_autofree const char **packs = g_new0(const char *, directories->len + 1);
    for (unsigned index = 0; index < directories->len; index++) {
        packs[index] = g_ptr_array_index(directories, index);
        check_pack(input->recording, packs[index]);
    }
    symbols_options.pack_directories = packs;
    symbols_options.start_wall_ns = input->recording->start_wall_ns;
    input->symbols = symbols_open(&symbols_options, &input->recording->problems);
    for (uint32_t index = 0; index < input->recording->processes->len; index++) {
        const struct process *process = recording_process(input->recording, index);
        if (process->ended == ENDED_RUNNING)
            symbols_add_process(input->symbols, process->pid);
    }
    return true;
}

void input_close(struct input *input)
{
    g_clear_pointer(&input->symbols, symbols_close);
    g_clear_pointer(&input->recording, recording_close);
}

int input_run(input_work *work, const struct arguments *arguments, struct error *error)
{
    struct input input;
    if (!input_open(&input, arguments, error))
        return STATUS_USAGE;
    int status = work(&input, arguments, error);
    input_close(&input);
    return status;
}

size_t input_row_limit(const struct arguments *arguments, size_t text_rows)
{
    uint64_t limit = arguments_number(arguments, "top", arguments_has(arguments, "json") ? 0 : text_rows);
    return limit ? limit : SIZE_MAX;
}
