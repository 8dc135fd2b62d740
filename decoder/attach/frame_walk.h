/* Has libdw unwind a stopped thread of another process. Each processor's folder has these functions. */
#ifndef DECODER_ATTACH_FRAME_WALK_H
#define DECODER_ATTACH_FRAME_WALK_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <sys/types.h>

struct frame_walk {
    /* Innermost first, until it returns false. Below a handler comes the code of sigreturn. */
    bool (*take)(void *context, uint64_t pc, bool is_interrupted);
    void *context;
};

/* Once for a session that has modules. */
bool frame_walk_attach(Dwfl *dwfl, pid_t pid);

/* As far as the rules lead. False if the frames that it took would mislead. */
bool frame_walk_run(struct frame_walk *walk, Dwfl *dwfl, pid_t tid);

#endif
