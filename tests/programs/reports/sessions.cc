// A C++ service: a bounded cache in standard containers, and sessions that are forgotten if asked.
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{

struct Session {
    char state[120];
};

std::unordered_map<int, std::string> cache;
std::list<int> order;
std::map<int, std::shared_ptr<Session>> sessions;

std::string render(int request)
{
    std::vector<std::string> parts(4, std::string(40 + request % 50, 'x'));
    return parts[0] + parts[1] + std::string(900, 'y');
}

void remember(int request, size_t limit)
{
    cache.emplace(request, render(request));
    order.push_back(request);
    if (order.size() > limit) {
        cache.erase(order.front());
        order.pop_front();
    }
}

void log_in(int request, bool forgets)
{
    sessions[request] = std::make_shared<Session>(); // the leak
    if (!forgets || request % 40 != 0)
        sessions.erase(request);
}

} // namespace

int main(int argc, char **argv)
{
    int requests = std::atoi(argv[1]);
    for (int request = 0; request < requests; request++) {
        remember(request, requests / 3);
        log_in(request, argc > 2);
    }
}
