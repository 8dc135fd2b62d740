/* What the programs of the call tests share. */
#ifndef TESTS_PROGRAMS_CALLS_CALLS_H
#define TESTS_PROGRAMS_CALLS_CALLS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps a function whole, under its own name. */
#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

static volatile long sink __attribute__((unused));

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

#endif
