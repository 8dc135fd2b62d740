/* Makes a recording of a fuzzer's input. Checksums and compression would stop nearly every input at the door,
 * so the input is a list of parts that are given the right ones:
 *
 *   part := kind number size(2 bytes) bytes
 *
 * make_seeds.py writes the fixtures in this form. */
#ifndef TESTS_FUZZ_RECORDING_PARTS_H
#define TESTS_FUZZ_RECORDING_PARTS_H

#include <stddef.h>
#include <stdint.h>

/* Returns the number of the input's command part, or 0. */
unsigned recording_parts_write(const char *folder, const uint8_t *data, size_t size);

#endif
