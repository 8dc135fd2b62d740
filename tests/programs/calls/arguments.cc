// Classes that go in registers, by address and nowhere; test_arguments.py has the values.
#include <string>
#include <string_view>

#define APART __attribute__((noinline))

static volatile long sink;
static volatile int one = 1;

enum class Colour : unsigned char { red = 1, blue = 200 };
struct Empty {
};
struct Base {
    int id;
};
struct Plain : Base {
    Plain(int number) : Base{number}, extra(number + 1)
    {
    }
    Plain(const Plain &) = default;
    int extra;
};
struct Owner {
    ~Owner()
    {
        sink = id;
    }
    int id;
};
struct Holder {
    Owner owner;
};
struct Copied {
    Copied(int number) : id(number)
    {
    }
    Copied(const Copied &other) : id(other.id + one)
    {
    }
    int id;
};

struct Shape {
    APART int scale(int factor, const int &offset, Colour colour)
    {
        return sink = (long)colour, size * factor + offset;
    }
    int size;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): by value is the point.
APART int classes(Empty, Plain plain, Holder holder, Copied copied, int last)
{
    return sink = plain.id, sink = plain.extra, sink = holder.owner.id, sink = copied.id, last;
}

APART Owner make(int id)
{
    return Owner{id};
}

APART std::string library(std::string text, std::string_view view, int last)
{
    return sink = last, text.append(view);
}

template <typename... Numbers> APART long pack(Numbers... numbers)
{
    return (numbers + ...);
}

int main()
{
    Shape shape{2 * one};
    sink = shape.scale(3 * one, 4 * one, Colour(200 * one));
    sink = classes({}, Plain(5 * one), Holder{{one}}, Copied(one), 8 * one);
    sink = make(9 * one).id;
    sink = (long)library("a", std::string_view("bc", 2 * one), 10 * one).size();
    sink = pack(11 * one, 12L * one);
}
