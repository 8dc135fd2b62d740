#include <cstdio>
#include <cstdlib>
#include <new>

static void handler()
{
    if (malloc(3021))
        std::set_new_handler(nullptr);
}

int main()
{
    std::set_new_handler(handler);
    puts(operator new (size_t{1} << 62, std::nothrow) ? "granted" : "refused");
}
