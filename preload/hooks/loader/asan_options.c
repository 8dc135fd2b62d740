/* AddressSanitizer asks for its default options as it starts. */
#include "preload/hooks/table/hook.h"
#include "preload/sanitizer/link_order.h"

EXPORT const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
    return LINK_ORDER_OPTION;
}
