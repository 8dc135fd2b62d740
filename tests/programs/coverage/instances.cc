// Two instances of a template, a lambda, overloads, and code from system headers.
#include <vector>

volatile long sink;

template <typename Number, typename Other> static void keep(Number value, Other)
{
    sink = static_cast<long>(value); // in the template
}

static void note(int value)
{
    sink = value;
}

static void note(double value)
{
    sink = static_cast<long>(value);
}

int main()
{
    std::vector<int> values(3);
    auto visit = [](int value) {
        keep(value, 'x'); // in the lambda
    };
    for (int value : values)
        visit(value); // after the lambda
    keep(1.5, 2);
    note(1);
    note(1.5);
    return 0;
}
