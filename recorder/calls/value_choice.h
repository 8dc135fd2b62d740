/* What --arguments and --strings ask for, of one function. As function_choice.h. */
#ifndef RECORDER_CALLS_VALUE_CHOICE_H
#define RECORDER_CALLS_VALUE_CHOICE_H

#include "recorder/calls/function_choice.h"

enum value_choice { VALUES_NONE, VALUES_PLAIN, VALUES_WITH_STRINGS };

static inline enum value_choice value_choice_of(uintptr_t function)
{
    if (function_is_chosen(SETTING_STRINGS, function))
        return VALUES_WITH_STRINGS;
    return function_is_chosen(SETTING_ARGUMENTS, function) ? VALUES_PLAIN : VALUES_NONE;
}

#endif
