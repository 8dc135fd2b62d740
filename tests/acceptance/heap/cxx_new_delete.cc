/* C++ code reaches the heap through eight forms of operator new and twelve of operator
 * delete, most of which call each other and then malloc. */
/* expect exit=0 */
#include "check.h"
#include <cstdint>
#include <new>
#include <vector>

struct Plain {
    char bytes[40];
};
struct alignas(128) Wide {
    char bytes[256];
};

static const std::align_val_t by64{64};

static void *aligned(void *p, size_t alignment)
{
    CHECK(p && reinterpret_cast<uintptr_t>(p) % alignment == 0);
    return p;
}

static void operators()
{
    void *p = operator new(11); /* expect allocs=10 bytes=110 live=0 */
    operator delete(p);
    p = operator new(12); /* expect allocs=10 bytes=120 live=0 */
    operator delete(p, 12);
    p = operator new(13, std::nothrow); /* expect allocs=10 bytes=130 live=0 */
    operator delete(p, std::nothrow);

    p = operator new[](21); /* expect allocs=10 bytes=210 live=0 */
    operator delete[](p);
    p = operator new[](22); /* expect allocs=10 bytes=220 live=0 */
    operator delete[](p, 22);
    p = operator new[](23, std::nothrow); /* expect allocs=10 bytes=230 live=0 */
    operator delete[](p, std::nothrow);

    p = operator new(64, by64); /* expect allocs=10 bytes=640 live=0 */
    operator delete(aligned(p, 64), by64);
    p = operator new(128, by64); /* expect allocs=10 bytes=1280 live=0 */
    operator delete(aligned(p, 64), 128, by64);
    p = operator new(192, by64, std::nothrow); /* expect allocs=10 bytes=1920 live=0 */
    operator delete(aligned(p, 64), by64, std::nothrow);

    p = operator new[](256, by64); /* expect allocs=10 bytes=2560 live=0 */
    operator delete[](aligned(p, 64), by64);
    p = operator new[](320, by64); /* expect allocs=10 bytes=3200 live=0 */
    operator delete[](aligned(p, 64), 320, by64);
    p = operator new[](384, by64, std::nothrow); /* expect allocs=10 bytes=3840 live=0 */
    operator delete[](aligned(p, 64), by64, std::nothrow);

    /* The C++ library rounds this up to 128 on its way to aligned_alloc. */
    p = operator new(100, by64); /* expect allocs=10 bytes=1000 live=0 */
    operator delete(aligned(p, 64), by64);
}

static void expressions(bool keep)
{
    Plain *one = new Plain;                   /* expect allocs=10 bytes=400 live=40 */
    Plain *many = new Plain[5];               /* expect allocs=10 bytes=2000 live=200 */
    Wide *wide = new Wide;                    /* expect allocs=10 bytes=2560 live=256 */
    Wide *wides = new (std::nothrow) Wide[3]; /* expect allocs=10 bytes=7680 live=768 */
    aligned(wide, 128);
    aligned(wides, 128);

    std::vector<int> numbers;
    numbers.reserve(100); /* expect allocs=10 bytes=4000 live=0 */

    if (keep)
        return;
    delete one;
    delete[] many;
    delete wide;
    delete[] wides;
}

int main()
{
    for (int i = 0; i < 10; i++) {
        operators();
        expressions(i == 9);
    }
    puts("all forms work");
}
