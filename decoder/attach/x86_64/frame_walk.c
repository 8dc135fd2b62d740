#include "decoder/attach/frame_walk.h"

bool frame_walk_attach(Dwfl *dwfl, pid_t pid)
{
    return dwfl_linux_proc_attach(dwfl, pid, true) == 0;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    const struct frame_walk *walk = context;
    Dwarf_Addr pc;
    bool is_interrupted;
    return dwfl_frame_pc(frame, &pc, &is_interrupted) && walk->take(walk->context, pc, is_interrupted)
               ? DWARF_CB_OK
               : DWARF_CB_ABORT;
}

bool frame_walk_run(struct frame_walk *walk, Dwfl *dwfl, pid_t tid)
{
    dwfl_getthread_frames(dwfl, tid, take_frame, walk);
    return true;
}
