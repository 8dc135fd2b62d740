/* Unwinds by the whole of a frame's rules, with every register that they name. It caches nothing, and serves
 * the few frames that unwind_rule.h cannot describe. Takes no lock and never faults. */
#ifndef RECORDER_STACKS_UNWIND_REGISTERS_H
#define RECORDER_STACKS_UNWIND_REGISTERS_H

#include "recorder/elf/module.h"
#include "recorder/elf/registers.h"
#include "recorder/stacks/stack_bounds.h"
#include "recorder/stacks/stacks.h"

/* The cursor is at a frame of the calling thread. `is_exact` says that its address is no return address, and
 * `*interrupted` the same of the caller's. */
bool unwind_registers_step(struct stack_window *window, struct unwind_cursor *cursor, bool is_exact,
                           bool *interrupted);

/* Whether `address` lies in the frame of a function that the caller would return to, or that a signal
 * handler on the way has interrupted. Memory of another coroutine's stack does not. */
bool unwind_registers_reach(uintptr_t address);

/* Leaves the calling thread's frames for as long as `is_passed` says so of their module, which may be NULL,
 * and never a signal's frame. Gives the registers that calls preserve, as the next frame has them; the rest
 * are 0. */
typedef bool frame_test(void *context, const struct loaded_module *module);
void unwind_registers_past(frame_test *is_passed, void *context, struct registers *registers);

#endif
