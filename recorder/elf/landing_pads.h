/* Where the unwinder may enter a function: the table of calls in its exception table (LSDA). */
#ifndef RECORDER_ELF_LANDING_PADS_H
#define RECORDER_ELF_LANDING_PADS_H

#include "recorder/elf/reader.h"

struct landing_pads {
    struct reader calls; /* has failed if the table is malformed */
    uintptr_t base, function_size;
    uint8_t encoding;
    uintptr_t address; /* of the present one */
    bool catches;      /* it does more than clean up */
};

struct landing_pads landing_pads_of(const struct loaded_module *module, uintptr_t table, uintptr_t function,
                                    uintptr_t function_size);

/* False after the last. One may come several times. */
bool landing_pads_next(struct landing_pads *pads);

#endif
