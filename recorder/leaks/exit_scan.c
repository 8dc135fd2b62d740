#include "recorder/leaks/exit_scan.h"

#include <errno.h>

#include "recorder/base/scan/scanner.h"
#include "recorder/leaks/anchor.h"
#include "recorder/leaks/other_threads.h"
#include "recorder/leaks/scan_writer.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/stacks/unwind_registers.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"

enum {
    STACK_SIZE = 64 << 10,
    EXIT_FRAMES = 2 /* exit or quick_exit, and the function that runs their handlers */
};

struct workspace {
    _Alignas(16) char stack[STACK_SIZE]; /* exit may be called with little stack left */
    struct scan_writer writer;
    struct registers registers;
    struct scanner scanner;
};

/* The frames of exit itself lie where the program's dead frames were, and still hold their words. */
static bool is_frame_of_exit(void *context, const struct loaded_module *module)
{
    unsigned *library_frames = context;
    enum module_role role = module ? anchor_role_of(module) : ROLE_ORDINARY;
    return role == ROLE_RECORDER || (role == ROLE_C_LIBRARY && ++*library_frames <= EXIT_FRAMES);
}

static void scan_while_stopped(void *context, const struct scan_thread *threads, size_t count)
{
    struct workspace *workspace = context;
    struct scanner *scanner = &workspace->scanner;
    workspace->writer.ticks = clock_ticks_after();
    scanner_list_mappings(scanner);
    scanner_aim(scanner, threads, count);
    scanner_visit_positions(scanner, scan_writer_keep_position, &workspace->writer);
    scanner_read_pointers(scanner, SCAN_ALL);
    scanner_finish(scanner);
}

static void scan(void *context)
{
    struct workspace *workspace = context;
    struct scanner *scanner = &workspace->scanner;
    scanner->system_call = os_system_call;
    scanner->store = scan_writer_keep;
    scanner->context = &workspace->writer;
    scanner->page_size = os_page_size();
    const struct scan_thread self = {
        .tid = (uint64_t)os_call(SYS_gettid),
        .stack_pointer = workspace->registers.values[DWARF_STACK_POINTER],
        .thread_pointer = (uintptr_t)__builtin_thread_pointer(),
        .registers = workspace->registers.values,
        .register_count = DWARF_REGISTER_COUNT,
    };
    /* The process's own files are empty once its main thread has ended. */
    scanner_open(scanner, "/proc/thread-self", (int)self.tid, (uintptr_t)anchor_address());
    struct scan_outcome outcome = {0};
    if (!scanner->refusal)
        outcome = other_threads_stop_for(scan_while_stopped, workspace, &self);
    if (!outcome.refusal)
        outcome = (struct scan_outcome){scanner->refusal, scanner->error};
    scanner_close(scanner);
    scan_writer_finish(&workspace->writer, outcome, scanner->flags);
}

static void scan_in_workspace(void)
{
    struct workspace *workspace = memory_allocate(sizeof *workspace);
    if (!workspace) {
        scan_writer_refuse((struct scan_outcome){SCAN_REFUSED_NO_MEMORY, 0});
        return;
    }
    unsigned library_frames = 0;
    unwind_registers_past(is_frame_of_exit, &library_frames, &workspace->registers);
    os_call_on_stack(scan, workspace, workspace->stack + sizeof workspace->stack);
    memory_free(workspace, sizeof *workspace);
}

/* A second thread that exits waits, or it would end the process in the middle of the scan. The gate's lock
 * serves, as it is unused once the image has started, and free in a forked child. */
void exit_scan(void)
{
    static uint64_t scanned_image;
    if (recording_of(RECORDED_LEAKS) < RECORDING_HIDDEN || !image_is_this_process() || !image_is_writable())
        return;
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    if (os_lock_take(&recording_gate.starting)) {
        if (scanned_image != image_id())
            scan_in_workspace();
        scanned_image = image_id();
        os_lock_release(&recording_gate.starting);
    }
    os_restore_signals(signals);
    errno = saved_errno;
}
