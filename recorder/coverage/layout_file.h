/* The file in which all processes of a run share a layout (recorder/format/coverage_records.h). Several may
 * write it at once, as it comes out the same. Block signals first. */
#ifndef RECORDER_COVERAGE_LAYOUT_FILE_H
#define RECORDER_COVERAGE_LAYOUT_FILE_H

#include "recorder/coverage/layout.h"

/* Whether the run's directory has it, or has it now. False if this process cannot reach that directory. */
bool layout_file_store(const struct layout *layout);

bool layout_file_write(const struct layout *layout, long directory);

#endif
