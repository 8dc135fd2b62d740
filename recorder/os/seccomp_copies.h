/* Makes the copies that seccomp.h obeys: from the target's programs, and across an exec. */
#ifndef RECORDER_OS_SECCOMP_COPIES_H
#define RECORDER_OS_SECCOMP_COPIES_H

#include "recorder/os/seccomp.h"

/* Obeys a copy of the program from now on. With no memory for one, it forbids everything and returns NULL. */
struct seccomp_filter *seccomp_add(const struct sock_filter *program, size_t length);

/* Filters outlive an exec, so they travel in the environment. seccomp_encode needs seccomp_encoded_size bytes
 * and returns the end of the text; it leaves out filters added since `size` was asked for by forbidding all.
 */
size_t seccomp_encoded_size(void);
char *seccomp_encode(char *text, size_t size);
void seccomp_decode(const char *text);

#endif
