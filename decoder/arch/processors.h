/* The processors whose files can be read. */
#ifndef DECODER_ARCH_PROCESSORS_H
#define DECODER_ARCH_PROCESSORS_H

#include "decoder/base/processor.h"

/* By the e_machine of an ELF header. NULL for any other. */
const struct processor *processor_find(unsigned elf_machine);
const struct processor *processor_named(const char *name);

#endif
