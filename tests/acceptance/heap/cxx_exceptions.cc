/* Exceptions leave frames without returning, destructors allocate on the way out,
 * and std::bad_alloc is thrown from inside operator new after the new-handler has run. */
/* expect exit=0 */
#include "check.h"
#include <cstdint>
#include <memory>
#include <new>

struct ParseError {
    int code;
};

struct LogOnExit {
    ~LogOnExit()
    {
        free(malloc(24)); /* expect allocs=1000 bytes=24000 live=0 */
    }
};

__attribute__((noipa)) static void parse(int depth)
{
    LogOnExit log;
    std::unique_ptr<char[]> token(new char[50]); /* expect allocs=1000 bytes=50000 live=0 */
    if (depth == 1)
        throw ParseError{7}; /* expect allocs=200 live=0 */
    if (depth > 1)
        parse(depth - 1);
}

static char *reserve;
static char *warning;

static void on_out_of_memory()
{
    delete[] reserve;
    warning = new char[33]; /* expect allocs=1 bytes=33 live=33 */
    std::set_new_handler(nullptr);
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 200; i++) {
        try {
            parse(5);
        } catch (const ParseError &e) {
            free(malloc(16)); /* expect allocs=200 bytes=3200 live=0 */
            caught += e.code == 7;
        }
    }

    volatile size_t huge = SIZE_MAX / 4;
    reserve = new char[4096]; /* expect allocs=1 bytes=4096 live=0 */
    std::set_new_handler(on_out_of_memory);
    try {
        operator delete(operator new(huge));
    } catch (const std::bad_alloc &) {
        caught++;
    }
    CHECK(caught == 201 && warning);
    CHECK(operator new(huge, std::nothrow) == nullptr);

    long *after = new long[10]; /* expect allocs=1 bytes=80 live=80 */
    CHECK(after);
    printf("caught %d\n", caught);
}
