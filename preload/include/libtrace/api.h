/* Talks to libtrace from inside a program. For C and C++, with nothing to link: every call does nothing, and
 * returns 0, when the library is not loaded. Define LIBTRACE_DISABLE to compile the calls away.
 *
 * All of them keep errno and may be called from any thread. All but libtrace_snapshot may be called from a
 * signal handler. */
#ifndef LIBTRACE_API_H
#define LIBTRACE_API_H

#include <stddef.h>
#include <stdint.h>

/* A longer payload or name is cut to this, and reports say so. */
#define LIBTRACE_MAX_PAYLOAD 4096

/* The one way into the library. New requests get new numbers; an older library answers them with 0. */
enum libtrace_request {
    LIBTRACE_REQUEST_IS_RECORDING,
    LIBTRACE_REQUEST_STOP,
    LIBTRACE_REQUEST_START,
    LIBTRACE_REQUEST_RESET,
    LIBTRACE_REQUEST_DETACH,
    LIBTRACE_REQUEST_SNAPSHOT,
    LIBTRACE_REQUEST_MARK,
    LIBTRACE_REQUEST_EVENT,
    LIBTRACE_REQUEST_TYPED_EVENT,
    LIBTRACE_REQUEST_POOL_ALLOCATED,
    LIBTRACE_REQUEST_POOL_FREED
};

typedef int libtrace_entry(enum libtrace_request request, const volatile void *data, size_t size,
                           unsigned type);

#if defined(__cplusplus) && __cplusplus >= 201103L
#define LIBTRACE_NULL nullptr
#else
#define LIBTRACE_NULL NULL
#endif

/* Always inlined and never instrumented, so that no report shows these functions. */
#define LIBTRACE_INLINE \
    static __inline__ __attribute__((__always_inline__, __no_instrument_function__, __unused__))

LIBTRACE_INLINE libtrace_entry *libtrace_find_entry(void)
{
    libtrace_entry *entry = LIBTRACE_NULL;
#if defined(__x86_64__) && defined(__linux__) && !defined(LIBTRACE_DISABLE)
    /* Through the GOT by hand: without PIE, the linker would settle a plain weak reference as null. */
    __asm__(
        ".weak libtrace_request_v1\n\t"
        "{movq libtrace_request_v1@GOTPCREL(%%rip), %0|mov %0, QWORD PTR libtrace_request_v1@GOTPCREL[rip]}"
        : "=r"(entry));
#elif defined(__aarch64__) && defined(__linux__) && !defined(LIBTRACE_DISABLE)
    __asm__(".weak libtrace_request_v1\n\t"
            "adrp %0, :got:libtrace_request_v1\n\t"
            "ldr %0, [%0, :got_lo12:libtrace_request_v1]"
            : "=r"(entry));
#endif
    return entry;
}

LIBTRACE_INLINE int libtrace_ask(enum libtrace_request request, const volatile void *data, size_t size,
                                 unsigned type)
{
    libtrace_entry *entry = libtrace_find_entry();
    return entry ? entry(request, data, size, type) : 0;
}

/* A macro, and no tail call, so that the innermost frame of the stack is the user's own line. */
#define LIBTRACE_ASK_HERE(request, data, size)                        \
    do {                                                              \
        const volatile void *const libtrace_data = (data);            \
        const size_t libtrace_size = (size);                          \
        libtrace_entry *const libtrace_found = libtrace_find_entry(); \
        if (libtrace_found) {                                         \
            libtrace_found(request, libtrace_data, libtrace_size, 0); \
            __asm__ __volatile__("");                                 \
        }                                                             \
    } while (0)

/* Whether this process is being recorded, and not stopped. */
LIBTRACE_INLINE int libtrace_is_recording(void)
{
    return libtrace_ask(LIBTRACE_REQUEST_IS_RECORDING, LIBTRACE_NULL, 0, 0);
}

/* The life cycle of this process's recording, as in `libtrace control`. Each returns 1 once it has taken
 * effect, and 0 if the process is not recorded or has detached. */

LIBTRACE_INLINE int libtrace_stop(void)
{
    return libtrace_ask(LIBTRACE_REQUEST_STOP, LIBTRACE_NULL, 0, 0);
}

LIBTRACE_INLINE int libtrace_start(void)
{
    return libtrace_ask(LIBTRACE_REQUEST_START, LIBTRACE_NULL, 0, 0);
}

/* Zeroes the counts. */
LIBTRACE_INLINE int libtrace_reset(void)
{
    return libtrace_ask(LIBTRACE_REQUEST_RESET, LIBTRACE_NULL, 0, 0);
}

/* Ends recording for good. */
LIBTRACE_INLINE int libtrace_detach(void)
{
    return libtrace_ask(LIBTRACE_REQUEST_DETACH, LIBTRACE_NULL, 0, 0);
}

/* Writes an independent recording of this process so far into a new directory. */
LIBTRACE_INLINE int libtrace_snapshot(const char *directory)
{
    return libtrace_ask(LIBTRACE_REQUEST_SNAPSHOT, directory, 0, 0);
}

/* Names this moment, for --from and --to. */
LIBTRACE_INLINE void libtrace_mark(const char *name)
{
    libtrace_ask(LIBTRACE_REQUEST_MARK, name, 0, 0);
}

/* Puts any bytes on this thread's timeline, as XRay's custom and typed events do. */
LIBTRACE_INLINE void libtrace_event(const void *payload, size_t size)
{
    libtrace_ask(LIBTRACE_REQUEST_EVENT, payload, size, 0);
}

LIBTRACE_INLINE void libtrace_typed_event(uint16_t type, const void *payload, size_t size)
{
    libtrace_ask(LIBTRACE_REQUEST_TYPED_EVENT, payload, size, type);
}

/* Report a block of the program's own allocator: after it has been taken, and before it is given back. */
#define libtrace_pool_allocated(block, size) LIBTRACE_ASK_HERE(LIBTRACE_REQUEST_POOL_ALLOCATED, block, size)
#define libtrace_pool_freed(block) LIBTRACE_ASK_HERE(LIBTRACE_REQUEST_POOL_FREED, block, 0)

#endif
