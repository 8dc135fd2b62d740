/* For the scanner's parts: which words point into the heap. */
#ifndef RECORDER_BASE_SCAN_SCAN_POINTERS_H
#define RECORDER_BASE_SCAN_SCAN_POINTERS_H

#include "recorder/base/scan/scanner.h"

enum { SCAN_MAX_LIST_LENGTH = 1 << 20 }; /* the program may have bent one of our lists into a circle */

/* The address in a word, without any tag in its top bits, or 0 if that is not where the heap may lie. */
uint64_t scan_pointer_in(struct scanner *scanner, uint64_t word);

#endif
