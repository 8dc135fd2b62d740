/* Takes the place of libunwind's shortcut, which on aarch64 can crash on signed return addresses, and gives
 * each address less one. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>

int unw_backtrace(void **addresses, int size)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    unw_word_t address;
    int depth = 0;
    while (depth < size && unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0)
        addresses[depth++] = (void *)address;
    return depth;
}
