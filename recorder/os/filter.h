/* Copies of the seccomp filters that the target has installed. Each system call of the recorder is run
 * through them first, and made only if the kernel would allow it: a filter may answer any other with death.
 */
#ifndef RECORDER_OS_FILTER_H
#define RECORDER_OS_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>

struct filter;

/* Whether the program returns "allow" or "log". False for anything that the kernel would not accept. */
bool filter_program_allows(const struct sock_filter *program, size_t length, const struct seccomp_data *call);

/* Obeys a copy of the program from now on. With no memory for one, it forbids everything and returns NULL. */
struct filter *filter_add(const struct sock_filter *program, size_t length);

/* For a program that is not installed yet, or that the kernel refused. */
void filter_set_obeyed(struct filter *filter, bool is_obeyed);

void filter_forbid_everything(void);

bool filter_is_present(void);
bool filter_allows(const struct seccomp_data *call);

/* Filters outlive an exec, so they travel in the environment. filter_encode needs filter_encoded_size bytes
 * and returns the end of the text; it leaves out filters added since `size` was asked for by forbidding all.
 */
size_t filter_encoded_size(void);
char *filter_encode(char *text, size_t size);
void filter_decode(const char *text);

#endif
