/* A command that the overview suggests: `libtrace COMMAND RECORDING FLAGS  # PURPOSE`. */
#ifndef DECODER_REPORT_NEXT_STEP_H
#define DECODER_REPORT_NEXT_STEP_H

struct next_step {
    const char *command, *flags, *purpose;
};

#endif
