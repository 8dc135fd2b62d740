#include "decoder/read/memory/process_finder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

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

/* What getpid gives the process: the last number of "NSpid: 4711 1". 0 if it is gone. */
static uint32_t own_pid_of(int directory)
{
    g_autoptr(GString) status = process_read_file(directory, "status");
    char *line = status ? g_strrstr(status->str, "\nNSpid:") : NULL;
    if (!line)
        line = status ? g_strrstr(status->str, "\nPid:") : NULL;
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = 0;
    const char *last = strrchr(line, '\t');
    return last ? (uint32_t)g_ascii_strtoull(last, NULL, 10) : 0;
}

static GArray *list_nested(void)
{
    GArray *nested = g_array_new(false, false, sizeof(struct nested_process));
    g_autoptr(GDir) all = g_dir_open("/proc", 0, NULL);
    for (const char *name; all && (name = g_dir_read_name(all));) {
        struct nested_process process = {.pid = (uint32_t)g_ascii_strtoull(name, NULL, 10)};
        int directory = process.pid ? open_directory(process.pid) : -1;
        if (directory < 0)
            continue;
        process.own_pid = own_pid_of(directory);
        close(directory);
        if (process.own_pid != process.pid)
            g_array_append_val(nested, process);
    }
    return nested;
}

/* A process whose main thread has left shows its memory only in the directories of the others. */
static int open_living_thread(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRIu32 "/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        uint32_t tid = (uint32_t)g_ascii_strtoull(name, NULL, 10);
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
    if (own_pid_of(directory) == process->pid) {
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
    if (proof == PROOF_GIVEN)
        *found = (struct found_process){directory, pid};
    else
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

void process_finder_deinit(struct process_finder *finder)
{
    g_clear_pointer(&finder->nested, g_array_unref);
}
