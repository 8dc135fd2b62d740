/* Has its own definitions of functions that it never calls. Each ends the program with its name. */
#include <stddef.h>

long write(int descriptor, const void *bytes, size_t size);
int system(const char *command);
void *malloc(size_t size);
void free(void *block);

#define REPLACE(name)                          \
    void replaced_##name(void) __asm__(#name); \
    void replaced_##name(void)                 \
    {                                          \
        write(2, #name "\n", sizeof #name);    \
        __builtin_trap();                      \
    }

REPLACE(memcpy)
REPLACE(memmove)
REPLACE(memset)
REPLACE(memcmp)
REPLACE(strlen)
REPLACE(strcmp)
REPLACE(strchr)
REPLACE(snprintf)
REPLACE(fnmatch)
REPLACE(getauxval)
REPLACE(dl_iterate_phdr)
REPLACE(pthread_key_create)
REPLACE(pthread_mutex_lock)
REPLACE(on_exit)
REPLACE(sigaction)
REPLACE(waitpid)
REPLACE(__sigsetjmp)
REPLACE(ZSTD_trace_compress_begin)

int main(void)
{
    for (size_t i = 0; i < 100000; i++)
        free(malloc(1 + i % 999));
    return system("echo ran");
}
