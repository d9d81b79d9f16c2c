// Correct C++ that looks like a fault to a careless checker. With no argument, all cases run.
#include <algorithm>
#include <deque>
#include <functional>
#include <iomanip>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "faults.h"

OPAQUE std::optional<int> maybe(int number)
{
    return number % 3 ? std::optional<int>(number) : std::nullopt;
}

OPAQUE void fill(std::optional<long> &out, int number)
{
    if (number % 2)
        out = number;
}

CASE(optionals_and_variants)
{
    std::vector<std::variant<char, double, std::string>> mixed;
    for (int i = 0; i < N(20); i++) {
        std::optional<long> a, b;
        fill(a, i), fill(b, i / 2);
        if (a == b || (a && *a > 7) || maybe(i).value_or(0) == 4 || maybe(i) < maybe(i + 1))
            sink = sink + 1;
        if (i % 3)
            mixed.push_back('c');
        else
            mixed.push_back(std::string(i * 2, 'x'));
    }
    std::sort(mixed.begin(), mixed.end());
    sink = mixed == std::vector(mixed);
}

CASE(containers)
{
    std::map<std::string, std::list<int>> ordered;
    std::unordered_map<int, std::shared_ptr<std::string>> hashed;
    std::deque<short> queue;
    std::vector<bool> bits;
    for (int i = 0; i < N(300); i++) {
        ordered[std::to_string(i % 17) + "key"].push_back(i);
        hashed[i * 31 % 101] = std::make_shared<std::string>(i % 40, 'y');
        queue.push_front(short(i)), bits.push_back(i & 1);
    }
    for (auto &[key, values] : ordered)
        sink = int(key.size() + values.size());
    sink = int(std::count(bits.begin(), bits.end(), true));
    int first[9] = {5, 3, 8, 1, 9, 2, 7, 4, 6}, second[4] = {4, 3, 2, 1};
    std::stable_sort(std::begin(first), std::end(first)), std::reverse(second, second + 4);
    std::copy_backward(second, second + 4, first + 9);
    sink = first[N(8)];
}

struct Guard {
    int &count;
    ~Guard() { count++; }
};

CASE(destructors_at_the_end_of_a_block)
{
    for (int i = 0; i < N(3); i++) {
        int count = 0;
        Guard guard{count}, more[2] = {{count}, {count}};
        std::function<int()> read = [&count] { return count; };
        std::map<int, int> pairs{{1, 2}};
        if (read() + pairs[1] == i)
            continue;
        sink = count;
    }
}

CASE(inlined_destructor)
{
    for (int i = 0; i < N(3); i++) {
        int count = i;
        Guard guard{count};
        KEEP(&guard);
        KEEP(&count);
    }
}

CASE(destructor_of_an_extended_temporary)
{
    for (int i = 0; i < N(3); i++) {
        int count = 0;
        const Guard &guard = Guard{count};
        KEEP(&guard), KEEP(&count);
    }
}

CASE(temporaries_in_time)
{
    for (int i = 0; i < N(3); i++) {
        const std::string &kept = std::to_string(i);
        const char *text = kept.c_str();
        sink = int(strlen(std::to_string(i).c_str()) + strlen((kept + "x").c_str())) + *text;
    }
    auto &&again = std::string("first");
    again.~basic_string();
    new (&again) std::string("second");
    sink = again[N(1)];
}

CASE(temporary_in_the_slot_of_a_later_array)
{
    char name[8];
    sink = int((std::ostringstream() << N(1)).str().size());
    snprintf(name, sizeof name, "%d", N(1));
    KEEP(name);
}

CASE(streams_and_patterns)
{
    std::ostringstream out;
    out << std::setw(12) << 3.25 << ' ' << std::hex << 255 << " words";
    std::istringstream in(out.str());
    double number;
    std::string word;
    in >> number >> word;
    sink = std::regex_search(out.str(), std::regex("[a-f]+ (wo|x)r")) + int(number);
}
