// The markers are those of braces.cc.
#include <coroutine>
#include <string>

template <typename Start> struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        Start initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        std::suspend_always yield_value(int)
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<promise_type> handle;

    void resume(int times)
    {
        while (times-- > 0 && !handle.done())
            handle.resume();
        handle.destroy();
    }
};

using Lazy = Task<std::suspend_always>;
using Eager = Task<std::suspend_never>;

struct Seven : std::suspend_always {
    int await_resume()
    {
        return 7;
    }
};

volatile int sink;

Lazy generate(int n)              // is 1
{                                 // is 1
    sink = 1;                     // is 1
    for (int i = 0; i < n; i++) { // is 6
        co_yield i;               // is 5
        sink = 2;                 // is 5
    }
    if (n > 100)     // is 1
        co_yield -1; // is 0
    co_return;       // is 1
} // ran

Eager starts_at_once()             // is 2
{                                  // is 2
    int first = co_await Seven{};  // is 2
    sink = first;                  // is 2
    sink = co_await Seven{};       // is 2
    co_await std::suspend_never{}; // is 2
} // ran

Eager loops()
{
    for (char letter : std::string("abc")) { // ran
        co_yield letter;                     // is 3
    }
    int left = 3;
    while (co_await Seven{} && left-- > 0) { // is 4
        sink = left;                         // is 3
    }
    std::string text = "a line too long to be joined with the next one by any formatter, whatever its width";
    co_yield text.find("a word that does not occur in that text, and which needs a line to itself", // is 1
                       text.size() / 2);
}

Lazy abandoned(std::string text)
{
    text += "more"; // is 1
    co_yield 1;     // is 1
    co_yield 2;     // is 1
    co_yield 3;     // is 0
    sink = 3;       // is 0
}

Lazy never_resumed() // is 1
{
    co_yield 1; // is 0
    sink = 4;   // is 0
}

Lazy never_called() // is 0
{
    co_yield 1; // is 0
} // idle

int main()
{
    generate(5).resume(100);
    starts_at_once().resume(100);
    starts_at_once().resume(100);
    loops().resume(100);
    abandoned("text").resume(2);
    never_resumed().resume(0);
    auto lambda = []() -> Lazy {
        co_yield 1; // is 1
        sink = 5;   // is 1
    };
    lambda().resume(100); // is 1
}
