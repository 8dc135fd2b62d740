/* Runs a seccomp filter, which is a classic BPF program, as the kernel would. */
#ifndef RECORDER_BASE_BPF_H
#define RECORDER_BASE_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether the program returns "allow" or "log". False for anything that the kernel would not accept. */
bool bpf_allows(const struct sock_filter *program, size_t length, const struct seccomp_data *call);

#endif
