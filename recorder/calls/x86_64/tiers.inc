/* All forms of the first tier, for a hook that has claimed the buffer. */
#include "first_tier.inc"

#include "deferred_tier.inc"
#include "tallied_tier.inc"

/* `record` is a macro that ends the hook, or goes to 8. Its last argument is the prefix of the form's macros.
 */
.macro  RECORD_IN_ANY_FORM record, arguments:vararg
        cmpq    $0, ASM_BUFFER_PLAIN_STACK(%rsi)
        je      5f
        \record \arguments
5:      IF_DEFERRING 7f
        IF_TALLYING 6f
        jmp     8f
6:      \record \arguments form=TALLIED_
7:      \record \arguments form=DEFERRED_
.endm
