#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/preload_obstacle.h"
#include "decoder/base/terminal.h"
#include "decoder/cli/command.h"
#include "decoder/cli/record_child.h"
#include "decoder/cli/record_settings.h"
#include "decoder/cli/record_warnings.h"
#include "decoder/control/gather.h"

struct launch {
    struct settings settings;
    const char *program;
    char *preload;     /* NULL if the program is not to be offered the library */
    char *link_folder; /* temporary */
    char *project;     /* absolute, or NULL */
    char *cache;       /* the usual one, or NULL */
};

static bool locate_project(struct launch *launch, struct error *error)
{
    const char *given = launch->settings.text[SETTING_PROJECT];
    if (!given)
        return true;
    if (!(launch->project = realpath(given, NULL)))
        return error_set(error, "--project %s: %s", given, g_strerror(errno));
    launch->settings.text[SETTING_PROJECT] = launch->project;
    return g_file_test(given, G_FILE_TEST_IS_DIR) ||
           error_set(error, "--project %s: not a folder; give the one that holds the sources", given);
}

/* Under sudo, the home may be another user's. */
static bool make_own_folder(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    if (stat(parent, &status) == 0 && status.st_uid == geteuid())
        mkdir(path, 0700);
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* The library picks no folder by itself: a test suite may give its processes a home whose contents it checks.
 * Whoever limits the recording's size expects no other large files. */
static bool choose_cache(struct launch *launch, struct error *error)
{
    struct settings *settings = &launch->settings;
    const char *given = settings->text[SETTING_CACHE];
    if (given)
        return g_mkdir_with_parents(given, 0700) == 0 ||
               error_set(error, "--cache %s: %s", given, g_strerror(errno));
    if (settings->refuses_cache) {
        settings->text[SETTING_CACHE] = "off";
    } else if (settings->recorded & (RECORDED_COVERAGE | RECORDED_CALLS) && !settings->max_size) {
        launch->cache = g_build_filename(g_get_user_cache_dir(), "libtrace", NULL);
        if (make_own_folder(g_get_user_cache_dir()) && make_own_folder(launch->cache))
            settings->text[SETTING_CACHE] = launch->cache;
    }
    return true;
}

/* LD_PRELOAD has no way to quote a blank or a colon, so such a path goes through a link. */
static bool choose_preload(struct launch *launch, struct error *error)
{
    g_autofree char *library = record_find_library(error);
    if (!library || !strpbrk(library, " :"))
        return (launch->preload = g_steal_pointer(&library)) != NULL;
    char folder[] = "/tmp/libtrace-XXXXXX";
    if (g_mkdtemp_full(folder, 0755)) {
        launch->link_folder = g_strdup(folder);
        launch->preload = g_build_filename(folder, "libtrace.so", NULL);
        if (symlink(library, launch->preload) == 0)
            return true;
    }
    return error_set(error, "LD_PRELOAD cannot name %s, and a link in /tmp failed: %s", library,
                     g_strerror(errno));
}

static void launch_deinit(struct launch *launch)
{
    if (launch->link_folder) {
        unlink(launch->preload);
        rmdir(launch->link_folder);
    }
    g_free(launch->link_folder);
    g_free(launch->preload);
    free(launch->project);
    g_free(launch->cache);
}

static void set_environment(void *context)
{
    const struct launch *launch = context;
    if (!launch->preload)
        return;
    g_autofree char *given = record_settings_directory(&launch->settings, launch->program, getpid());
    g_autofree char *here = g_get_current_dir();
    g_autofree char *directory =
        g_path_is_absolute(given) ? g_strdup(given) : g_build_filename(here, given, NULL);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting == SETTING_DIR || launch->settings.text[setting])
            g_setenv(setting_variable(setting),
                     setting == SETTING_DIR ? directory : launch->settings.text[setting], true);
    g_unsetenv(RUN_VARIABLE);
    const char *others = g_getenv("LD_PRELOAD");
    g_autofree char *preloads = g_strjoin(":", launch->preload, others && *others ? others : NULL, NULL);
    if (!others || !strstr(others, "libtrace.so"))
        g_setenv("LD_PRELOAD", preloads, true);
}

static bool prepare(struct launch *launch, struct error *error)
{
    g_autofree char *path = g_find_program_in_path(launch->program);
    bool is_foreign = false;
    g_autofree char *obstacle = path ? preload_obstacle_find(path, &is_foreign) : NULL;
    if (obstacle)
        terminal_complain("%s", obstacle);
    else
        record_warn(&launch->settings, path);
    return is_foreign || choose_preload(launch, error);
}

static void finish(const struct launch *launch, const struct record_child *child)
{
    g_autofree char *directory = record_settings_directory(&launch->settings, launch->program, child->pid);
    record_child_note_signal(child, directory);
    if (launch->settings.recorded & (RECORDED_COVERAGE | RECORDED_HITS))
        gather_ended_processes(directory, (uint32_t)child->pid);
    if (!isatty(STDERR_FILENO) || !g_file_test(directory, G_FILE_TEST_IS_DIR))
        return;
    g_autofree char *quoted = record_quote_directory(directory);
    terminal_complain("next: libtrace report %s", quoted);
}

static int run(const struct arguments *arguments, struct error *error)
{
    if (arguments->operand_count == 0) {
        error_set(error, "name a program to run, such as: libtrace record -- ./app");
        return STATUS_USAGE;
    }
    struct launch launch = {.program = arguments->operands[0]};
    struct record_child child = {
        .command = arguments->operands, .prepare = set_environment, .context = &launch};
    bool has_run = record_settings_read(arguments, &launch.settings, error) &&
                   locate_project(&launch, error) && choose_cache(&launch, error) &&
                   prepare(&launch, error) && record_child_run(&child, error);
    if (has_run)
        finish(&launch, &child);
    launch_deinit(&launch);
    return has_run ? record_child_pass_on_status(&child) : STATUS_USAGE;
}

const struct command command_record = {
    .name = "record",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program and record it",
    .description =
        "Runs the program with libtrace.so preloaded, passes signals on to it, and ends as it does. "
        "Its children are recorded too. Each flag sets the variable that its help names.",
    .flags = {setting_flags},
    .operands_end_flags = true,
    .run = run,
};
