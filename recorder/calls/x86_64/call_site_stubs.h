/* What rewritten code calls around its own calls and tail calls. Each stub keeps what those of call_stubs.h
 * do and %rdi, and all but the first two keep the status flags.
 *
 * Before a library call, and where it returns. The first word stands in for the return address. The two stubs
 * are the boundaries of waits.h, and come inside the call's records so that its wait does too:
 *
 *     push   $0
 *     push   %rdi
 *     movabs $key, %rdi
 *     call   call_stub_enter               or call_stub_library_ends
 *     call   call_stub_library_begins      or call_stub_exit
 *
 * Under --functions a chosen function has the same boundaries: call_stub_library_begins after its entry, and
 * call_stub_function_ends before its exit.
 *
 * Before a call or tail call that may be open-ended (open_ended.h):
 *
 *     push   %rdi
 *     push   target
 *     lea    original(%rip), %rdi          of the call, or for a tail call of the function
 *     call   call_stub_open_call           or call_stub_tail_call, call_stub_onward_tail_call
 *
 * After a call that may have left one open, and before the return of a function that continues one:
 *
 *     call   call_stub_returned            or call_stub_returning */
#ifndef RECORDER_CALLS_X86_64_CALL_SITE_STUBS_H
#define RECORDER_CALLS_X86_64_CALL_SITE_STUBS_H

void call_stub_library_begins(void);
void call_stub_library_ends(void);
void call_stub_function_ends(void);
void call_stub_open_call(void);
void call_stub_tail_call(void);
void call_stub_onward_tail_call(void);
void call_stub_returned(void);
void call_stub_returning(void);

#endif
