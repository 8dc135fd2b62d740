#include "decoder/attach/target.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cpu.h"
#include "decoder/attach/stack_reader.h"
#include "decoder/ptrace/refusal.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/preloadable.h"
#include "recorder/format/control_word.h"

enum { STARTING_US = 300000, STARTING_POLL_US = 10000 };

static const struct remote_module *module_at(const GArray *modules, unsigned index)
{
    return &g_array_index(modules, struct remote_module, index);
}

static const struct remote_module *module_with(const struct target *target, const GArray *modules,
                                               const char *name)
{
    for (unsigned i = 0; i < modules->len; i++)
        if (remote_symbol_address(target->tid, module_at(modules, i), name))
            return module_at(modules, i);
    return NULL;
}

static bool find_living_thread(struct target *target, struct error *error)
{
    g_autoptr(GArray) threads = proc_threads(target->pid);
    for (unsigned i = 0; i < threads->len; i++)
        if (!proc_has_ended(target->tid = g_array_index(threads, pid_t, i)))
            return true;
    return error_set(error, threads->len ? "process %d has ended" : "there is no process %d", target->pid);
}

/* Reading memory takes the same rights as tracing. */
static bool check_rights(const struct target *target, struct error *error)
{
    char byte;
    struct ptrace_rights rights = ptrace_rights_over(target->tid);
    bool is_refused = !proc_read(target->tid, 0, &byte, 1) && errno == EPERM;
    return !(is_refused || rights.tracer) || ptrace_explain_refusal(target->pid, EPERM, &rights, error);
}

static bool check_program(const struct target *target, struct error *error)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", target->tid),
                    *name = g_file_read_link(link, NULL);
    if (!name)
        return error_set(error, "process %d runs no program: it is the kernel's, or has ended", target->pid);
    g_autoptr(GMappedFile) file = g_mapped_file_new(link, false, NULL);
    enum program_kind kind =
        file ? preloadable_kind(name, g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
             : PROGRAM_ORDINARY;
    if (kind == PROGRAM_STATIC)
        return error_set(error,
                         "process %d is linked statically, so it cannot load a library; link %s dynamically",
                         target->pid, name);
    if (kind == PROGRAM_FOREIGN)
        return error_set(error, "process %d is not an " CPU_NAME " program for glibc; build %s for that",
                         target->pid, name);
    g_autofree char *status = proc_file_text(target->tid, "status");
    if (strstr(status, "Thread_features:\tshstk"))
        return error_set(error,
                         "process %d has a shadow stack, which forbids calls from outside; start it with "
                         "`libtrace record`",
                         target->pid);
    return true;
}

/* The C library describes its own structures for debuggers, as {bits, count, offset}. */
static bool find_thread_variables(struct target *target, const struct remote_module *libc)
{
    pid_t tid = target->tid;
    uint32_t field[3];
    uint64_t block;
    Elf64_Sym error_number, loader_error;
    if (!proc_read(tid, remote_symbol_address(tid, libc, "_thread_db_link_map_l_tls_offset"), field,
                   sizeof field) ||
        !proc_read(tid, libc->map + field[2], &block, sizeof block) ||
        !remote_symbol_find(tid, libc, "errno", &error_number) ||
        !remote_symbol_find(tid, libc, "__libc_dlerror_result", &loader_error))
        return false;
    target->libc.errno_offset = registers_thread_variable_offset(block, error_number.st_value);
    target->libc.dlerror_offset = registers_thread_variable_offset(block, loader_error.st_value);
    return block != 0;
}

static struct code_span span_of(pid_t tid, const struct remote_module *module, const char *name)
{
    Elf64_Sym symbol;
    return remote_symbol_find(tid, module, name, &symbol)
               ? (struct code_span){module->bias + symbol.st_value, symbol.st_size}
               : (struct code_span){0};
}

static bool find_c_library(struct target *target, const GArray *modules, struct error *error)
{
    pid_t tid = target->tid;
    const struct remote_module *libc = module_with(target, modules, "gnu_get_libc_version");
    const struct remote_module *loader = module_with(target, modules, "__rseq_size");
    struct c_library *found = &target->libc;
    if (!libc)
        return error_set(error, "process %d does not use glibc, which libtrace needs", target->pid);
    /* An executable can hold a copy of that variable. */
    loader = loader ? module_with(target, modules, "__tls_get_addr") : NULL;
    if (!loader || !find_thread_variables(target, libc))
        return error_set(error,
                         "process %d has a glibc before 2.35, which is too old; run it on a newer system",
                         target->pid);
    found->dlopen = remote_symbol_address(tid, libc, "dlopen");
    found->dlsym = remote_symbol_address(tid, libc, "dlsym");
    found->dladdr = remote_symbol_address(tid, libc, "dladdr");
    found->bcopy = remote_symbol_address(tid, libc, "bcopy");
    found->syscall = span_of(tid, libc, "syscall");
    static const char *const plain_calls[] = {PLAIN_CALLS};
    for (size_t i = 0; i < PLAIN_CALL_COUNT; i++)
        found->plain_calls[i] = span_of(tid, libc, plain_calls[i]);
    target->in_c_library = libc->dynamic;
    target->in_loader = loader->dynamic;
    return borrowed_code_find(tid, &found->code, error);
}

static void find_recorder(struct target *target, const GArray *modules)
{
    const struct remote_module *recorder = module_with(target, modules, "libtrace_request_v1");
    target->in_recorder = recorder ? recorder->dynamic : 0;
    target->mailbox = recorder ? remote_symbol_address(target->tid, recorder, ATTACH_MAILBOX_SYMBOL) : 0;
    struct attach_mailbox mailbox;
    if (target_read_mailbox(target, &mailbox))
        target->passing =
            (struct code_span){(uintptr_t)mailbox.passing_start,
                               (uintptr_t)mailbox.passing_end - (uintptr_t)mailbox.passing_start};
}

static void find_allocators(struct target *target, const GArray *modules)
{
    for (unsigned i = 0; i < modules->len; i++) {
        const struct remote_module *module = module_at(modules, i);
        if (module->dynamic == target->in_c_library || module->dynamic == target->in_recorder ||
            !remote_symbol_address(target->tid, module, "malloc"))
            continue;
        if (i == 0)
            target->executable_has_allocator = true;
        else
            g_array_append_val(target->in_allocators, module->dynamic);
    }
}

static bool check_modules(const struct target *target, const GArray *modules, struct error *error)
{
    struct attach_mailbox mailbox;
    if (module_with(target, modules, "__sanitizer_print_stack_trace"))
        return error_set(error,
                         "process %d has a sanitizer, which must be met at its start; use `libtrace record`",
                         target->pid);
    if (target->in_recorder && (!target_read_mailbox(target, &mailbox) || mailbox.version != ATTACH_VERSION))
        return error_set(error,
                         "process %d holds another version of libtrace.so; use that version, or restart it",
                         target->pid);
    return true;
}

static GArray *list_modules(const struct target *target)
{
    g_autoptr(GArray) mappings = proc_mappings(target->tid);
    return remote_modules_list(target->tid, mappings);
}

static bool study(struct target *target, struct error *error)
{
    g_autoptr(GArray) modules = list_modules(target);
    find_recorder(target, modules);
    if (!check_modules(target, modules, error) || !find_c_library(target, modules, error))
        return false;
    find_allocators(target, modules);
    return true;
}

bool target_open(struct target *target, pid_t pid, struct error *error)
{
    *target = (struct target){.pid = (pid_t)proc_status_number(pid, "Tgid", pid),
                              .in_allocators = g_array_new(false, false, sizeof(uint64_t))};
    /* One that has only just been started may not have loaded its libraries yet. */
    for (int64_t deadline = g_get_monotonic_time() + STARTING_US;; g_usleep(STARTING_POLL_US)) {
        if (!find_living_thread(target, error) || !check_rights(target, error) ||
            !check_program(target, error))
            return false;
        if (study(target, error))
            return true;
        if (g_get_monotonic_time() > deadline)
            return false;
    }
}

void target_close(struct target *target)
{
    g_clear_pointer(&target->in_allocators, g_array_unref);
    g_clear_pointer(&target->stacks, stack_reader_free);
}

void target_find_library(struct target *target)
{
    g_autoptr(GArray) modules = list_modules(target);
    find_recorder(target, modules);
}

bool target_read_mailbox(const struct target *target, struct attach_mailbox *mailbox)
{
    return target->mailbox && proc_read(target->tid, target->mailbox, mailbox, sizeof *mailbox);
}

uint64_t target_image_id(const struct target *target)
{
    struct attach_mailbox mailbox;
    uint64_t id;
    return target_read_mailbox(target, &mailbox) &&
                   proc_read(target->tid, (uintptr_t)mailbox.image_id, &id, sizeof id)
               ? id
               : 0;
}

bool target_is_recorded(const struct target *target)
{
    struct attach_mailbox mailbox;
    uint32_t kinds;
    uint64_t address, control;
    return target_read_mailbox(target, &mailbox) &&
           proc_read(target->tid, (uintptr_t)mailbox.kinds, &kinds, sizeof kinds) && kinds &&
           proc_read(target->tid, (uintptr_t)mailbox.control, &address, sizeof address) &&
           proc_read(target->tid, address, &control, sizeof control) &&
           control_state_of(guarded_value(control)) != CONTROL_DETACHED;
}

bool target_sees(const struct target *target, const char *path)
{
    g_autofree char *its_path = g_strdup_printf("/proc/%d/root%s", target->tid, path);
    struct stat ours, its;
    return stat(path, &ours) == 0 && stat(its_path, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}

void target_note_pause(struct target *target, int64_t start)
{
    target->longest_pause_us = MAX(target->longest_pause_us, g_get_monotonic_time() - start);
}
