#include "preload/hooks/process/child_environment.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/base/lookup.h"
#include "preload/hooks/process/foreign_program.h"
#include "recorder/os/environment.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/os/seccomp_copies.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/descriptor.h"
#include "recorder/store/file/directory.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"
#include "recorder/store/process_notes.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define PRELOAD_SEPARATORS " :"

enum { ADDED_ENTRIES = SETTING_COUNT + 4, NAMES_SIZE = 512 };

/* Memory for one environment. It is never given back, as another thread may still be reading one that popen
 * lent out. A vfork child that execs cannot release its own, so the thread that made the child does, later.
 */
struct workspace {
    struct workspace *next;
    _Atomic bool is_taken;
    size_t size;
    char *entries[];
};

struct builder {
    char **next_entry;
    char *next_text;
};

static struct workspace *_Atomic workspaces;
static __thread struct workspace *left_by_vfork;
static char library_path[PATH_MAX];
static _Atomic bool is_confined;

void child_environment_locate_library(void)
{
    const struct link_map *own = lookup_own_module();
    const char *name = own ? own->l_name : "";
    name += image_library_is_late ? strlen(ATTACH_PATH_START) - 1 : 0;
    if (directory_make_absolute(name, library_path) != 0 || strpbrk(library_path, PRELOAD_SEPARATORS))
        snprintf(library_path, sizeof library_path, "%s", name);
}

void child_environment_note_confinement(void)
{
    is_confined = true;
}

static void release_left_by_vfork(void)
{
    if (left_by_vfork)
        left_by_vfork->is_taken = false;
    left_by_vfork = NULL;
}

const struct observer child_environment_observer = {.thread_ended = release_left_by_vfork};

static struct workspace *take_workspace(size_t size, char *const *given)
{
    release_left_by_vfork();
    struct workspace *workspace = workspaces;
    for (; workspace; workspace = workspace->next)
        if (workspace->size >= size && workspace->entries != given &&
            !atomic_exchange(&workspace->is_taken, true))
            return workspace;
    size = (size_t)2 << (63 - __builtin_clzl(sizeof *workspace + size));
    if (!(workspace = memory_allocate(size)))
        return NULL;
    *workspace = (struct workspace){workspaces, true, size - sizeof *workspace};
    while (!atomic_compare_exchange_weak(&workspaces, &workspace->next, workspace))
        continue;
    return workspace;
}

/* Finds this library in a list of preloads by its file name, as the directory may be spelled in any way. */
static const char *find_library(const char *list, size_t *size)
{
    const char *name = basename(library_path);
    size_t name_size = strlen(name);
    for (; list && *list; list += *size + (list[*size] != 0)) {
        *size = strcspn(list, PRELOAD_SEPARATORS);
        if (*size >= name_size && memcmp(list + *size - name_size, name, name_size) == 0 &&
            (*size == name_size || list[*size - name_size - 1] == '/'))
            return list;
    }
    return NULL;
}

/* As the child will be, for which privileges that an exec drops do not count. True where we may not ask. */
static bool child_may(const char *path, int mode)
{
    if (!os_allows(SYS_faccessat, AT_FDCWD, path, mode))
        return true;
    if (os_call(SYS_faccessat, AT_FDCWD, path, mode) != 0)
        return false;
    return os_call(SYS_geteuid) == os_call(SYS_getuid) ||
           os_call(SYS_faccessat2, AT_FDCWD, path, mode, AT_EACCESS) != -EACCES;
}

static bool child_may_load_library(void)
{
    char start[2];
    bool is_in_doubt = is_confined || !descriptor_has_path();
    return child_may(library_path, R_OK) &&
           !(is_in_doubt && os_read_file(library_path, start, sizeof start) == -EACCES);
}

/* Also where a descriptor of its own would cost the child one of the few that it is allowed. */
static bool child_needs_our_file(void)
{
    return is_confined || !descriptor_has_path() || descriptor_is_beyond_reach() || !output_is_allowed() ||
           !child_may(image_directory, W_OK | X_OK);
}

static bool has_own_recording(char *const *given)
{
    const char *directory = environment_find(given, setting_variable(SETTING_DIR));
    const char *ours = image_settings.text[SETTING_DIR];
    size_t size;
    return directory && *directory && !(ours && strcmp(directory, ours) == 0) &&
           strcmp(directory, image_top_directory) != 0 &&
           find_library(environment_find(given, PRELOAD_VARIABLE), &size);
}

static char *begin_entry(struct builder *builder, const char *name)
{
    *builder->next_entry++ = builder->next_text;
    return stpcpy(stpcpy(builder->next_text, name), "=");
}

static void add_entry(struct builder *builder, const char *name, const char *value)
{
    builder->next_text = stpcpy(begin_entry(builder, name), value) + 1;
}

/* The library keeps its position in the list, or else comes first, ahead of any other allocator. */
static void add_preload(struct builder *builder, const char *list, bool with_library)
{
    size_t size = 0;
    const char *found = find_library(list, &size);
    const char *rest = found ? found + size : list;
    size_t lead = found ? (size_t)(found - list) : 0;
    if (!with_library)
        rest += strspn(rest, PRELOAD_SEPARATORS);
    if (!with_library && lead == 0 && !*rest)
        return;
    char *next = mempcpy(begin_entry(builder, PRELOAD_VARIABLE), list, lead);
    if (with_library)
        next = stpcpy(stpcpy(next, library_path), !found && *rest ? ":" : "");
    builder->next_text = stpcpy(next, rest) + 1;
}

static bool is_replaced(const char *entry)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting_is_made_absolute(setting) && image_settings.text[setting] &&
            environment_value_of(entry, setting_variable(setting)))
            return true;
    return environment_value_of(entry, setting_variable(SETTING_DIR)) ||
           environment_value_of(entry, setting_variable(SETTING_START)) ||
           environment_value_of(entry, RUN_VARIABLE) || environment_value_of(entry, FILTER_VARIABLE);
}

static void add_settings(struct builder *builder, char *const *given, struct inherited_run inherited,
                         size_t filter_size)
{
    add_entry(builder, setting_variable(SETTING_DIR), image_top_directory);
    if (recording_control_state() == CONTROL_STOPPED)
        add_entry(builder, setting_variable(SETTING_START), "stopped");
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting != SETTING_DIR && setting != SETTING_START && image_settings.text[setting] &&
            (setting_is_made_absolute(setting) || !environment_find(given, setting_variable(setting))))
            add_entry(builder, setting_variable(setting), image_settings.text[setting]);
    builder->next_text =
        inherited_run_write(begin_entry(builder, RUN_VARIABLE), inherited, image_top_directory) + 1;
    if (seccomp_is_present())
        builder->next_text = seccomp_encode(begin_entry(builder, FILTER_VARIABLE), filter_size) + 1;
}

static size_t text_size(const char *preloads)
{
    size_t size = NAMES_SIZE + INHERITED_RUN_TEXT_SIZE + strlen(preloads) + strlen(library_path) +
                  strlen(image_top_directory);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        size += image_settings.text[setting] ? strlen(image_settings.text[setting]) : 0;
    return size;
}

static void build(struct child_environment *child, const struct inherited_run *inherited)
{
    char *const *given = child->entries;
    const char *preloads = environment_find(given, PRELOAD_VARIABLE);
    size_t count = 0, filter_size = seccomp_encoded_size();
    while (given && given[count])
        count++;
    preloads = preloads ? preloads : "";
    child->workspace =
        take_workspace((count + ADDED_ENTRIES) * sizeof(char *) + text_size(preloads) + filter_size, given);
    if (!child->workspace)
        return;
    char **entries = child->workspace->entries;
    struct builder builder = {entries, (char *)(entries + count + ADDED_ENTRIES)};
    bool has_preloads = false;
    for (size_t i = 0; i < count; i++) {
        if (environment_value_of(given[i], PRELOAD_VARIABLE)) {
            if (!has_preloads)
                add_preload(&builder, preloads, inherited != NULL);
            has_preloads = true;
        } else if (!inherited || !is_replaced(given[i])) {
            *builder.next_entry++ = given[i];
        }
    }
    if (inherited && !has_preloads)
        add_preload(&builder, "", true);
    if (inherited)
        add_settings(&builder, given, *inherited, filter_size);
    *builder.next_entry = NULL;
    child->entries = entries;
    if (!image_is_this_process())
        left_by_vfork = child->workspace;
}

static void bring_into_run(struct child_environment *child, const char *program, enum image_origin origin)
{
    child->launch = process_new_launch();
    bool may_load = child_may_load_library();
    enum program_kind kind = may_load && program ? foreign_program_kind(program) : PROGRAM_ORDINARY;
    if (!may_load && image_library_is_late)
        problem_note(false,
                     "the programs that it executes cannot read %s; copy it there to have them recorded",
                     library_path);
    if (kind != PROGRAM_ORDINARY)
        process_note_launch_unrecordable(child->launch);
    /* The loader would complain on the child's stderr, as after a chroot or a change of user. So would
     * valgrind. */
    if (!may_load || kind == PROGRAM_FOREIGN ||
        (kind == PROGRAM_STATIC && foreign_program_is_valgrind(program, child->entries))) {
        build(child, NULL);
        return;
    }
    struct inherited_run inherited = session_inherited_run(origin, child->launch);
    if (image_is_writable() && child_needs_our_file()) {
        uint64_t signals = os_block_signals();
        child->descriptor = inherited.descriptor = descriptor_lend();
        os_restore_signals(signals);
    }
    build(child, &inherited);
}

void child_environment_init(struct child_environment *child, const char *program, char *const *given,
                            enum image_origin origin)
{
    *child = (struct child_environment){.entries = given, .descriptor = -1};
    if (given && !os_may_be_read(given, sizeof *given))
        return;
    bool is_recorded = session_passes_on(origin);
    size_t size;
    if (has_own_recording(given)) {
        if (is_recorded)
            problem_note(false, "a child was given a recording of its own, %s",
                         environment_find(given, setting_variable(SETTING_DIR)));
    } else if (is_recorded) {
        bring_into_run(child, program, origin);
    } else if (find_library(environment_find(given, PRELOAD_VARIABLE), &size)) {
        build(child, NULL);
    }
}

void child_environment_deinit(struct child_environment *child)
{
    if (child->descriptor >= 0) {
        uint64_t signals = os_block_signals();
        descriptor_take_back(child->descriptor);
        os_restore_signals(signals);
    }
    if (child->workspace) {
        left_by_vfork = NULL;
        child->workspace->is_taken = false;
    }
}
