#include "recorder/store/problems.h"

#include <stdarg.h>
#include <stdio.h>

#include "recorder/format/process_records.h"
#include "recorder/os/clock.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"

enum { PROBLEM_SIZE = 512 };

void problem_note(bool is_loss, const char *format, ...)
{
    if (!image_is_writable())
        return;
    char text[PROBLEM_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    DEFINITIONS_WRITE_FIELDS(PROCESS_PROBLEM, text, is_loss, clock_ticks());
}
