#include "decoder/ptrace/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

char *proc_file_text(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static const char *find_field(const char *status, const char *field)
{
    g_autofree char *label = g_strdup_printf("\n%s:\t", field);
    const char *found = strstr(status, label);
    return found ? found + strlen(label) : NULL;
}

long proc_status_number(pid_t pid, const char *field, long otherwise)
{
    g_autofree char *status = proc_file_text(pid, "status");
    const char *value = find_field(status, field);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static uint64_t signal_set(const char *status, const char *field)
{
    const char *value = find_field(status, field);
    return value ? strtoull(value, NULL, 16) : 0;
}

uint64_t proc_signals_for_handlers(pid_t tid)
{
    g_autofree char *status = proc_file_text(tid, "status");
    return (signal_set(status, "SigPnd") | signal_set(status, "ShdPnd")) & signal_set(status, "SigCgt");
}

pid_t proc_innermost_pid(pid_t pid)
{
    g_autofree char *status = proc_file_text(pid, "status");
    char *ids = (char *)find_field(status, "NSpid");
    long id = 0;
    while (ids && (*ids == '\t' || g_ascii_isdigit(*ids)))
        id = strtol(ids, &ids, 10);
    return (pid_t)id;
}

bool proc_has_ended(pid_t pid)
{
    g_autofree char *status = proc_file_text(pid, "status");
    const char *state = find_field(status, "State");
    return !state || *state == 'Z' || *state == 'X';
}

static GArray *list_ids(const char *path)
{
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t id = (pid_t)strtol(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *proc_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return list_ids(path);
}

GArray *proc_processes(void)
{
    return list_ids("/proc");
}

char proc_state(pid_t pid)
{
    g_autofree char *status = proc_file_text(pid, "status");
    const char *state = find_field(status, "State");
    return (char)(state ? *state : 0);
}

static void clear_mapping(void *mapping)
{
    g_free((char *)((struct maps_line *)mapping)->path);
}

GArray *proc_mappings(pid_t pid)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct maps_line));
    g_array_set_clear_func(mappings, clear_mapping);
    g_autofree char *text = proc_file_text(pid, "maps");
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        struct maps_line mapping;
        if (!maps_line_parse(line, &mapping))
            continue;
        mapping.path = g_strdup(mapping.path);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

size_t proc_read_some(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)(uintptr_t)address, size};
    ssize_t copied = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

bool proc_read(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    return proc_read_some(pid, address, bytes, size) == size;
}

bool proc_write(pid_t pid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec here = {(void *)bytes, size}, there = {(void *)(uintptr_t)address, size};
    return process_vm_writev(pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

int proc_open_memory(pid_t pid, struct error *error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        error_set(error, "%s: %s", path, g_strerror(errno));
    return memory;
}

const struct maps_line *proc_mapping_at(const GArray *mappings, uint64_t address)
{
    for (unsigned low = 0, high = mappings->len; low < high;) {
        const struct maps_line *mapping = &g_array_index(mappings, struct maps_line, (low + high) / 2);
        if (address < mapping->start)
            high = (low + high) / 2;
        else if (address >= mapping->end)
            low = (low + high) / 2 + 1;
        else
            return mapping;
    }
    return NULL;
}
