// The standard containers, used correctly.
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <unordered_map>
#include <vector>

static std::map<std::string, int> destroyed_at_exit;

int main()
{
    std::unordered_map<int, std::shared_ptr<std::string>> names;
    std::deque<std::function<size_t()>> work;
    for (int i = 0; i < 500; i++) {
        std::ostringstream text;
        text << std::string(i % 40, 'x') << i * 1.5;
        auto name = names[i % 97] = std::make_shared<std::string>(text.str());
        destroyed_at_exit[*name] = i;
        work.push_back([name] { return name->find("5"); });
    }
    std::vector<size_t> found;
    for (; !work.empty(); work.pop_front())
        found.insert(found.begin(), work.front()());
    std::printf("%zu %zu\n", found.size(), destroyed_at_exit.size());
}
