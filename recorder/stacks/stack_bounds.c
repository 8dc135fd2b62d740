#include "recorder/stacks/stack_bounds.h"

#include <stdatomic.h>

#include "recorder/store/problems.h"
#include "thread_record.h"

enum {
    /* What is deeper counts as foreign. */
    OWN_STACK_MAX = 64 << 20,
    WORD_TAIL = sizeof(uintptr_t) - 1
};

extern void *__libc_stack_end;

__thread struct own_stack own_stack;
static uintptr_t first_thread;

static uintptr_t page_of(uintptr_t address)
{
    return address & ~(uintptr_t)(CPU_LEAST_PAGE_SIZE - 1);
}

static bool probe(const void *address)
{
    static _Atomic bool was_forbidden;
    if (os_is_readable(address))
        return true;
    if (!was_forbidden && !os_is_readable(&was_forbidden) && !atomic_exchange(&was_forbidden, true))
        problem_note(false, "some stacks are cut short: the program's seccomp filter forbids the "
                            "rt_sigprocmask call that checks stack memory");
    return false;
}

/* A stack with no guard page may border on memory that is unmapped later. pthread_getattr_np locks and
 * allocates, but what it would say is in the control block: a start and a size that end just past that block.
 */
static uintptr_t stated_bottom(const uintptr_t *control_block)
{
    uintptr_t thread = (uintptr_t)control_block;
    for (const uintptr_t *word = control_block; word < control_block + THREAD_RECORD_WORDS - 1; word++)
        if (word[0] && word[0] < thread && word[1] < thread &&
            word[0] + word[1] - thread < THREAD_RECORD_TO_STACK_END)
            return word[0];
    return 0;
}

/* The C library puts each later thread's control block at the top of its stack. */
static void find_top(struct own_stack *own)
{
    uintptr_t thread = (uintptr_t)__builtin_thread_pointer();
    uintptr_t top_page = page_of(thread == first_thread ? (uintptr_t)__libc_stack_end : thread);
    own->low = top_page;
    own->floor = top_page > OWN_STACK_MAX ? top_page - OWN_STACK_MAX : 0;
    uintptr_t bottom =
        thread == first_thread ? 0 : stated_bottom((const uintptr_t *)(thread - THREAD_RECORD_BEFORE));
    own->floor = bottom > own->floor ? bottom : own->floor;
    atomic_signal_fence(memory_order_seq_cst);
    own->high = top_page + CPU_LEAST_PAGE_SIZE;
}

/* Upwards, so that another stack soon meets a guard page or a hole. */
static void try_to_deepen(struct own_stack *own, uintptr_t stack_pointer)
{
    for (uintptr_t page = page_of(stack_pointer) + CPU_LEAST_PAGE_SIZE; page < own->low;
         page += CPU_LEAST_PAGE_SIZE) {
        if (!probe((const void *)page)) {
            own->floor = page;
            return;
        }
    }
    own->low = page_of(stack_pointer);
}

static bool take_own_stack(struct stack_window *window, uintptr_t address)
{
    const struct own_stack *own = &own_stack;
    if (address < own->low || address >= own->high - WORD_TAIL)
        return false;
    window->low = own->low;
    window->span = own->high - WORD_TAIL - own->low;
    return true;
}

static void take_page(struct stack_window *window, uintptr_t address)
{
    window->low = page_of(address);
    window->span = CPU_LEAST_PAGE_SIZE - WORD_TAIL;
    window->left_own_stack = true;
}

void stack_window_open(struct stack_window *window, uintptr_t stack_pointer)
{
    struct own_stack *own = &own_stack;
    window->signal_frame = 0;
    window->left_own_stack = false;
    if (unlikely(!own->high))
        find_top(own);
    if (unlikely(stack_pointer < own->low && stack_pointer > own->floor))
        try_to_deepen(own, stack_pointer);
    if (unlikely(!take_own_stack(window, stack_pointer)))
        take_page(window, stack_pointer);
}

bool stack_window_move(struct stack_window *window, uintptr_t address)
{
    if (take_own_stack(window, address))
        return true;
    if (address < CPU_LEAST_PAGE_SIZE || !probe((const void *)address))
        return false;
    take_page(window, address);
    return true;
}

void stack_bounds_start(uintptr_t main_thread_pointer)
{
    first_thread = main_thread_pointer;
}
