/* The locations of an XRay log's function ids: from the binary's xray_instr_map section, or else "#7". Each
 * keeps its id in `trace`. */
#ifndef DECODER_READ_XRAY_XRAY_NAMES_H
#define DECODER_READ_XRAY_XRAY_NAMES_H

#include "decoder/read/recording.h"

struct xray_names {
    struct recording *recording;
    const struct module *module; /* NULL without a binary */
    GArray *addresses;           /* uint64_t: of the function with id 1, and so on */
    struct number_map locations;
};

/* Takes the first of the paths that is a binary with a map. The list ends with NULL, and may be NULL. */
void xray_names_init(struct xray_names *names, struct recording *recording, const char *const *paths);
void xray_names_deinit(struct xray_names *names);

uint32_t xray_names_location(struct xray_names *names, uint32_t id);

#endif
