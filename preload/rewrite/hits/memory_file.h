/* /proc/self/mem, which writes code in one system call where mprotect takes two slower ones. The kernel does
 * not copy in one store, so it is kept open only while the process has one thread, and has no seccomp filter:
 * a sandbox must not be left a way to write code. */
#ifndef PRELOAD_REWRITE_HITS_MEMORY_FILE_H
#define PRELOAD_REWRITE_HITS_MEMORY_FILE_H

#include "recorder/os/os.h"

/* Whether no other thread can be running. */
bool memory_file_is_alone(void);
void memory_file_note_thread(void);

/* Whether it is open and may be used; the target may have closed it unseen. Works with signals open. */
bool memory_file_is_ready(void);

/* Opens it if it may be kept, or with `is_last_resort` in any case. `code` is a byte to try it on. */
bool memory_file_open(const uint8_t *code, bool is_last_resort);

bool memory_file_write(uint8_t *address, const uint8_t *bytes, size_t size);

/* The first closes it if it may not be kept, the second if it has this number, the third for good. */
void memory_file_settle(void);
void memory_file_vacate(int number);
void memory_file_give_up(void);

/* In a forked child, where it leads to the parent's memory. */
void memory_file_close(void);

#endif
