/* One function with hundreds of landing pads, most of them a single short jump. */
#include <string>

static volatile int left;

__attribute__((noinline)) std::string copy(const std::string &text)
{
    if (left-- == 0)
        throw 1;
    return text;
}

#define CASE(n)                                                   \
    case n:                                                       \
        size += copy(copy(copy(text) + "x") + copy(text)).size(); \
        break;
#define FIVE(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3) CASE(n + 4)

extern "C" __attribute__((noinline)) long choose(int which)
{
    std::string text = "y";
    long size = 0;
    switch (which) {
        FIVE(0) FIVE(5) FIVE(10) FIVE(15) FIVE(20) FIVE(25) FIVE(30) FIVE(35)
    }
    return size;
}

int main()
{
    for (int turn = 0; turn < 200; turn++) {
        try {
            left = turn % 5;
            choose(turn / 5);
        } catch (int) {
        }
    }
}
