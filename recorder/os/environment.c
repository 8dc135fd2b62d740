#include "recorder/os/environment.h"

#include <stddef.h>
#include <unistd.h>

extern void *__libc_stack_end;

char **environment_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

char **environment_variables(void)
{
    return environ ? environ : environment_arguments() + *(long *)__libc_stack_end + 1;
}

const char *environment_value_of(const char *entry, const char *name)
{
    while (*name && *entry == *name) {
        entry++;
        name++;
    }
    return !*name && *entry == '=' ? entry + 1 : NULL;
}

const char *environment_find(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = environment_value_of(*environment, name);
    return value;
}
