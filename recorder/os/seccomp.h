/* Copies of the seccomp filters that the target has installed. Each system call of the recorder is run
 * through them first, and made only if the kernel would allow it: a filter may answer any other with death.
 */
#ifndef RECORDER_OS_SECCOMP_H
#define RECORDER_OS_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>

struct seccomp_filter;

/* Whether the program returns "allow" or "log". False for anything that the kernel would not accept. */
bool seccomp_program_allows(const struct sock_filter *program, size_t length,
                            const struct seccomp_data *call);

/* Obeys a copy of the program from now on. With no memory for one, it forbids everything and returns NULL. */
struct seccomp_filter *seccomp_add(const struct sock_filter *program, size_t length);

/* For a program that is not installed yet, or that the kernel refused. */
void seccomp_set_obeyed(struct seccomp_filter *filter, bool is_obeyed);

void seccomp_forbid_everything(void);

bool seccomp_is_present(void);
bool seccomp_allows(const struct seccomp_data *call);

/* Filters outlive an exec, so they travel in the environment. seccomp_encode needs seccomp_encoded_size bytes
 * and returns the end of the text; it leaves out filters added since `size` was asked for by forbidding all.
 */
size_t seccomp_encoded_size(void);
char *seccomp_encode(char *text, size_t size);
void seccomp_decode(const char *text);

#endif
