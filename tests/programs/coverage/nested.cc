/* Functions inside and between others, of which only some run. With an argument, the others do. */
#include <functional>

static int before_the_global(int value)
{
    return value + 1;
}

static auto global = [](int value) { return value * 2; };

static int brace_on_its_own_line()
{
    return 0;
}

int main(int argc, char **)
{
    auto on_one_line = [&](int value) { return value + argc; };
    std::function<int(int)> on_several = [&](int value) {
        value += argc;
        return before_the_global(value);
    };
    struct local {
        static int method(int value)
        {
            return value - 1;
        }
    };
    int sum = global(argc);
    if (argc > 1)
        sum += on_one_line(1) + on_several(2) + local::method(3);
    return sum > 0 ? brace_on_its_own_line() : 1;
}
