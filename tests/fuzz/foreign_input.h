/* Runs the bytes of another tool's file through everything that reads one. */
#ifndef TESTS_FUZZ_FOREIGN_INPUT_H
#define TESTS_FUZZ_FOREIGN_INPUT_H

#include <stddef.h>
#include <stdint.h>

/* The file is `head` and then `data`, so that the fuzzer need not find the format's first bytes. */
void foreign_input_read(const void *head, size_t head_size, const uint8_t *data, size_t size);

#endif
