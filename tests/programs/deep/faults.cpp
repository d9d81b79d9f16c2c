#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "faults.h"

struct Counter {
    int count;
    bool enabled;
    Counter() : count(0) {}
};

CASE(vector_after_end)
{
    std::vector<int> values(N(4));
    sink = values[N(4)]; // fault: heap-overflow
}

CASE(vector_reference_after_growth)
{
    std::vector<int> values(N(4));
    KEEP(&values[0]);
    values.resize(N(1000));
    sink = *static_cast<int *>(escaped); // fault: use-after-free
}

CASE(unique_ptr_after_reset)
{
    auto owner = std::make_unique<Counter>();
    KEEP(owner.get());
    owner.reset();
    sink = static_cast<Counter *>(escaped)->count; // fault: use-after-free
}

CASE(delete_of_array)
{
    KEEP(new int[N(4)]);
    delete static_cast<int *>(escaped); // fault: mismatched-free
}

CASE(array_after_end)
{
    std::array<int, 8> spare{}, values{};
    KEEP(&spare), KEEP(&values);
    sink = values.data()[N(8)]; // fault: stack-buffer-overflow values
}

CASE(copy_into_short_array)
{
    std::vector<int> source(N(6), 1);
    int spare[8] = {}, target[4];
    KEEP(spare), KEEP(target);
    std::copy(source.begin(), source.end(), target); // fault: stack-buffer-overflow target
    sink = target[N(0)];
}

static std::array<int, 4> registry, after_registry;

CASE(global_array_object)
{
    KEEP(&registry), KEEP(&after_registry);
    registry.data()[N(4)] = 1; // fault: global-buffer-overflow registry
}

OPAQUE std::function<int()> make_reader()
{
    int captured = N(5);
    return [&captured] { return captured; }; // fault in lambda_outlives_capture: use-after-return captured
}

CASE(lambda_outlives_capture)
{
    sink = make_reader()();
}

OPAQUE std::string_view greeting()
{
    std::string text = "short";
    KEEP(text.data());
    return {static_cast<char *>(escaped), text.size()};
}

CASE(view_of_dead_string)
{
    std::string_view view = greeting();
    sink = view[N(0)]; // fault: use-after-return text
}

CASE(reference_out_of_block)
{
    {
        Counter counter;
        KEEP(&counter);
    }
    sink = static_cast<volatile Counter *>(escaped)->count; // fault: use-after-scope counter
}

CASE(pointer_to_temporary)
{
    KEEP(std::string("temporary").c_str());
    sink = *static_cast<volatile char *>(escaped); // fault: use-after-scope
}

CASE(member_left_out)
{
    KEEP(new Counter);
    if (static_cast<Counter *>(escaped)->enabled) // fault: uninitialised
        puts("enabled");
    delete static_cast<Counter *>(escaped);
}

CASE(member_left_out_on_stack)
{
    Counter counter;
    KEEP(&counter);
    if (static_cast<Counter *>(escaped)->enabled) // fault: uninitialised counter
        puts("enabled");
}

CASE(reserved_is_not_resized)
{
    std::vector<int> values;
    values.reserve(N(8));
    KEEP(values.data());
    if (static_cast<int *>(escaped)[2] == 7) // fault: uninitialised
        puts("seven");
}
