/* A plugin with an operator new of its own, which must stay the one that it calls. */
#include <cstdlib>

static int calls;

void *operator new(size_t size)
{
    calls++;
    return malloc(size);
}

void operator delete(void *block) noexcept
{
    free(block);
}

extern "C" int count_calls()
{
    operator delete(operator new(3031));
    return calls;
}
