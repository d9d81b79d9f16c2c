// A class and a function for embind.
#include <emscripten/bind.h>

static volatile int sink;

struct Counter {
    int count = 0;
    virtual ~Counter() = default;
    void add(int amount) { sink = count += amount; }
    int scaled(int factor) const { return count * factor + 3; }
    virtual int describe() const { return count - 7; }
    static int limit() { return sink + 11; }
};

static int twice(int number)
{
    return number * 2 + sink;
}

EMSCRIPTEN_BINDINGS(bound)
{
    emscripten::class_<Counter>("Counter")
        .constructor<>()
        .function("add", &Counter::add)
        .function("scaled", &Counter::scaled)
        .function("describe", &Counter::describe)
        .class_function("limit", &Counter::limit);
    emscripten::function("twice", &twice);
}
