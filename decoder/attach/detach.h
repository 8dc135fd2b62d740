/* Takes the library's hooks and descriptors out of processes whose recording has been detached. Call these in
 * a worker. */
#ifndef DECODER_ATTACH_DETACH_H
#define DECODER_ATTACH_DETACH_H

#include "decoder/attach/target.h"

/* From whatever phase an earlier command has left it in. It must not be recording, unless into the image
 * `own_image_id`, which may be 0. */
bool detach_target(struct target *target, uint64_t own_image_id, struct error *error);

/* Whether the newest run in `path` began with an attach. */
bool detach_is_needed(const char *path);

bool detach_has_running_process(const char *path);

/* Whether a process runs binaries that cannot be found by their paths: they are in a container, or replaced.
 */
bool detach_hides_binaries(const char *path);

/* Each such process of that run, or only `pid` if that is above 0. Goes on after a failure. */
bool detach_run(const char *path, uint32_t pid, unsigned *count, struct error *error);

#endif
