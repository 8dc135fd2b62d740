/* The process's arguments and environment, also before libc has started. */
#ifndef RECORDER_OS_ENVIRONMENT_H
#define RECORDER_OS_ENVIRONMENT_H

/* The arguments and environment that the kernel gave this image. */
char **environment_arguments(void);
char **environment_variables(void);

/* The value in an entry "NAME=value" if it has this name, else NULL. */
const char *environment_value_of(const char *entry, const char *name);

/* Not getenv: shells bring their own, and libc's finds nothing before it has started. */
const char *environment_find(char *const *environment, const char *name);

#endif
