/* The library's own memcpy, strcmp and kin. The target may replace the C library's, and every sanitizer does.
 * These have the standard names and are hidden, so the linker binds to them our calls, those that the
 * compiler makes up, and zstd's. Callers include <string.h> as usual. */
#ifndef RECORDER_BASE_OWN_H
#define RECORDER_BASE_OWN_H

#include <stddef.h>

/* The unit test gives them other names, to compare them with the C library's. */
#ifndef OWN
#define OWN(name) name
#endif

void *OWN(memcpy)(void *restrict to, const void *restrict from, size_t size);
void *OWN(mempcpy)(void *restrict to, const void *restrict from, size_t size);
void *OWN(memmove)(void *to, const void *from, size_t size);
void *OWN(memset)(void *to, int byte, size_t size);
int OWN(memcmp)(const void *left, const void *right, size_t size);
int OWN(bcmp)(const void *left, const void *right, size_t size);
void *OWN(memchr)(const void *bytes, int byte, size_t size);
void *OWN(memrchr)(const void *bytes, int byte, size_t size);
void *OWN(memmem)(const void *bytes, size_t size, const void *wanted, size_t wanted_size);

size_t OWN(strlen)(const char *text);
size_t OWN(strnlen)(const char *text, size_t limit);
int OWN(strcmp)(const char *left, const char *right);
int OWN(strncmp)(const char *left, const char *right, size_t limit);
char *OWN(strcpy)(char *restrict to, const char *restrict from);
char *OWN(stpcpy)(char *restrict to, const char *restrict from);
char *OWN(strchr)(const char *text, int letter);
char *OWN(strrchr)(const char *text, int letter);
char *OWN(strstr)(const char *text, const char *wanted);
size_t OWN(strspn)(const char *text, const char *letters);
size_t OWN(strcspn)(const char *text, const char *letters);
char *OWN(strpbrk)(const char *text, const char *letters);
char *OWN(basename)(const char *path);

#endif
