#ifndef TESTS_PROGRAMS_HITS_INLINE_CALLS_H
#define TESTS_PROGRAMS_HITS_INLINE_CALLS_H

long inline_call(long number, long first, long second, long third);
long inline_mprotect(long address, long size, long protection);
long inline_getpid(void);

#endif
