#include "decoder/read/memory/process_finder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"

struct nested_process {
    uint32_t pid, own_pid;
};

enum proof { PROOF_NONE, PROOF_FORBIDDEN, PROOF_GIVEN };

GString *process_read_file(int directory, const char *name)
{
    int descriptor = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    char part[16384];
    ssize_t size;
    while ((size = read(descriptor, part, sizeof part)) > 0)
        g_string_append_len(text, part, size);
    int error = errno;
    close(descriptor);
    if (size < 0)
        g_string_free(g_steal_pointer(&text), true);
    errno = error;
    return text;
}

static int open_directory(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRIu32, pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static GArray *list_nested(void)
{
    GArray *nested = g_array_new(false, false, sizeof(struct nested_process));
    g_autoptr(GArray) all = proc_processes();
    for (guint index = 0; index < all->len; index++) {
        pid_t pid = g_array_index(all, pid_t, index);
        struct nested_process process = {(uint32_t)pid, (uint32_t)proc_innermost_pid(pid)};
        if (process.own_pid != process.pid)
            g_array_append_val(nested, process);
    }
    return nested;
}

/* A process whose main thread has left shows its memory only in the directories of the others. */
static int open_living_thread(uint32_t pid)
{
    g_autoptr(GArray) threads = proc_threads((pid_t)pid);
    for (guint index = 0; index < threads->len; index++) {
        uint32_t tid = (uint32_t)g_array_index(threads, pid_t, index);
        if (tid != pid)
            return open_directory(tid);
    }
    return -1;
}

/* The file's name holds 64 random bits, and unlike its path or device is the same inside a container. */
static enum proof try_pid(uint32_t pid, const struct process *process, struct found_process *found)
{
    int directory = open_directory(pid);
    if (directory < 0)
        return PROOF_NONE;
    enum proof proof = PROOF_NONE;
    if ((uint32_t)proc_innermost_pid((pid_t)pid) == process->pid) {
        g_autofree char *name = g_path_get_basename(process->open_file);
        g_autoptr(GString) maps = process_read_file(directory, "maps");
        if (maps && maps->len == 0) {
            close(directory);
            if ((directory = open_living_thread(pid)) < 0)
                return PROOF_NONE;
            g_string_free(maps, true);
            maps = process_read_file(directory, "maps");
        }
        if (maps ? strstr(maps->str, name) != NULL : errno == EACCES || errno == EPERM)
            proof = maps ? PROOF_GIVEN : PROOF_FORBIDDEN;
    }
    if (proof != PROOF_NONE)
        *found = (struct found_process){directory, pid};
    if (proof != PROOF_GIVEN)
        close(directory);
    return proof;
}

const char *process_finder_find(struct process_finder *finder, const struct process *process,
                                struct found_process *found)
{
    if (!process->open_file)
        return "this is a snapshot, and the process may have changed since";
    enum proof best = try_pid(process->pid, process, found);
    if (best != PROOF_GIVEN && !finder->nested)
        finder->nested = list_nested();
    for (guint index = 0; best != PROOF_GIVEN && index < finder->nested->len; index++) {
        struct nested_process nested = g_array_index(finder->nested, struct nested_process, index);
        enum proof proof = nested.own_pid == process->pid ? try_pid(nested.pid, process, found) : PROOF_NONE;
        best = MAX(best, proof);
    }
    if (best == PROOF_GIVEN)
        return NULL;
    if (best == PROOF_FORBIDDEN)
        return "permission denied: it is another user's, or not dumpable. Run libtrace as root";
    return "it is not in this /proc: it runs on another machine or outside this pid namespace, or has just "
           "ended";
}

pid_t process_finder_find_pid(uint32_t recorded_pid, const char *file, const char **reason)
{
    const struct process process = {.pid = recorded_pid, .open_file = file};
    struct process_finder finder = {0};
    struct found_process found = {0};
    if (!(*reason = process_finder_find(&finder, &process, &found)))
        close(found.directory);
    process_finder_deinit(&finder);
    return (pid_t)found.pid;
}

void process_finder_deinit(struct process_finder *finder)
{
    g_clear_pointer(&finder->nested, g_array_unref);
}
