#include "decoder/attach/library_load.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decoder/attach/visit.h"

#define MEMORY_FILE_NAME "libtrace.so"

/* Where glibc's struct dl_action_result points to the message. */
enum { LOADER_MESSAGE_OFFSET = 24 };

/* Debug information is most of the file, and the loader reads none of it. */
static size_t loaded_size(GMappedFile *library)
{
    const char *bytes = g_mapped_file_get_contents(library);
    size_t size = g_mapped_file_get_length(library), end = 0;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    if (size < sizeof *header || header->e_phoff > size ||
        header->e_phnum * sizeof(Elf64_Phdr) > size - header->e_phoff)
        return size;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(bytes + header->e_phoff);
    for (unsigned i = 0; i < header->e_phnum; i++)
        end = MAX(end, segments[i].p_offset + segments[i].p_filesz);
    return MIN(end, size);
}

/* The loader's openat becomes a memfd_create, whose file is filled before the loader reads it. So the process
 * needs no path at all, not even /proc, and closes the descriptor by itself. */
static enum call_stop open_copy(struct borrowed_call *call, uint64_t name, GMappedFile *library)
{
    pid_t tid = call->thread->tracee->tid;
    struct thread_registers before = call->registers;
    registers_replace_syscall(&call->registers,
                              &(struct syscall_request){SYS_memfd_create, {name, MFD_CLOEXEC}});
    registers_set(tid, &call->registers);
    enum call_stop stop = call_advance(call, INT64_MAX);
    if (stop != CALL_LEAVES_SYSCALL)
        return stop;
    long result = registers_syscall_result(&call->registers);
    registers_set_syscall_result(&before, result);
    registers_set(tid, &before);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%ld", tid, result);
    int copy = open(path, O_WRONLY | O_CLOEXEC);
    if (copy < 0)
        return stop;
    /* The loader refuses an empty file, but would fault in a short one. */
    size_t size = loaded_size(library);
    if (write(copy, g_mapped_file_get_contents(library), size) != (ssize_t)size && ftruncate(copy, 0) != 0)
        stop = CALL_LOST;
    close(copy);
    return stop;
}

static bool explain(const struct target *target, uint64_t loader_error, struct error *error)
{
    uint64_t address = 0;
    proc_read(target->tid, loader_error + LOADER_MESSAGE_OFFSET, &address, sizeof address);
    g_autofree char *message = remote_text(target->tid, address);
    return error_set(error, "process %d could not load libtrace.so: %s. Start it with `libtrace record`",
                     target->pid, *message ? message : "it has ended, or its loader is stuck");
}

/* With `library`, from a copy of that. `may_retry` says whether only the loader refused. */
static bool try_loading(struct target *target, const char *path, GMappedFile *library, bool *may_retry,
                        struct error *error)
{
    struct visit visit;
    *may_retry = false;
    if (!visit_begin(&visit, target, error))
        return false;
    struct borrowed_call call = visit_new_call(&visit);
    g_autofree char *marked = g_strconcat(ATTACH_PATH_START, path + 1, NULL);
    uint64_t name = call_push(&call, MEMORY_FILE_NAME, sizeof MEMORY_FILE_NAME);
    uint64_t marked_path = call_push(&call, marked, strlen(marked) + 1);
    /* Global, so that the modules that come later find __gmon_start__. Every other name is found earlier. */
    enum call_stop stop = call_begin(&call, target->libc.dlopen, marked_path, RTLD_NOW | RTLD_GLOBAL)
                              ? CALL_LEAVES_SYSCALL
                              : CALL_LOST;
    for (int64_t deadline = g_get_monotonic_time() + VISIT_PATIENCE_US; stop < CALL_RETURNED;) {
        stop = call_advance(&call, deadline);
        if (!library || stop != CALL_ENTERS_SYSCALL ||
            registers_syscall_number(&call.registers) != SYS_openat)
            continue;
        g_autofree char *opened =
            remote_text(visit.tracee.tid, registers_syscall_argument(&call.registers, 1));
        if (strcmp(opened, marked) == 0)
            stop = open_copy(&call, name, library);
    }
    uint64_t loader_error = stop == CALL_RETURNED ? call.kept[1].value : 0;
    call_end(&call);
    visit_end(&visit);
    target_find_library(target);
    *may_retry = stop == CALL_RETURNED;
    return (stop == CALL_RETURNED && target->mailbox) || explain(target, loader_error, error);
}

bool library_load(struct target *target, const char *path, struct error *error)
{
    bool may_retry = true;
    if (target_sees(target, path) && try_loading(target, path, NULL, &may_retry, error))
        return true;
    if (!may_retry)
        return false;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GMappedFile) library = g_mapped_file_new(path, false, &failure);
    return library ? try_loading(target, path, library, &may_retry, error)
                   : error_set(error, "%s", failure->message);
}
