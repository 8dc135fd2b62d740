/* A suite that is recorded with LIBTRACE_PROJECT also runs make, the shell and the compiler. These are its
 * tools: what they allocate and lose says nothing of the project. */
#ifndef DECODER_READ_NATIVE_PROJECT_TOOLS_H
#define DECODER_READ_NATIVE_PROJECT_TOOLS_H

#include "decoder/read/store/run.h"

/* Sets `is_tool` in the images that had none of the project's code; in none if that would be all. Where there
 * is doubt, an image is the project's. Needs the definitions and the process tree. */
void project_tools_mark(struct run *run);

#endif
