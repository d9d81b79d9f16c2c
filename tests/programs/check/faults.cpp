// One fault for each argument, marked as in faults.c.
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#define APART __attribute__((noinline, disable_tail_calls))

static volatile long sink;
static void *volatile kept;

template <class T> APART static T *hide(T *pointer)
{
    kept = (void *)pointer;
    pointer = (T *)kept;
    kept = nullptr;
    return pointer;
}

struct Shape {
    long sides = 4;
    virtual ~Shape() = default; // @released freed
};

struct alignas(128) Wide {
    char bytes[128];
};

APART static void array_end()
{
    volatile short *numbers = hide(new short[7]); // @array_end allocated
    numbers[7] = 1;                               // @array_end heap-overflow
    delete[] numbers;
}

APART static void wide_end()
{
    Wide *wide = hide(new Wide);              // @wide_end allocated
    sink = *(volatile char *)hide(wide + 1); // @wide_end heap-overflow
    delete wide;
}

APART static void invalidated()
{
    std::vector<int> numbers(4); // @invalidated allocated
    volatile int *first = hide(numbers.data());
    numbers.push_back(5); // @invalidated freed
    hide(numbers.data());
    sink = *first; // @invalidated use-after-free
}

APART static void released()
{
    auto shape = std::make_unique<Shape>();
    Shape *seen = hide(shape.get());
    shape.reset();
    sink = *(volatile long *)&seen->sides; // @released use-after-free
}

APART static void deleted_twice()
{
    int *number = hide(new int(3));
    delete hide(number); // @deleted_twice freed
    delete hide(number); // @deleted_twice double-free
}

APART static void never_deleted()
{
    hide(new Shape); // @never_deleted leak
}

APART static void wipe_stack()
{
    volatile char junk[2048];
    for (auto &byte : junk)
        byte = 0;
}

int main(int argc, char **argv)
{
#define CASE(name) if (argc > 1 && std::strcmp(argv[1], #name) == 0) name()
    CASE(array_end);
    CASE(wide_end);
    CASE(invalidated);
    CASE(released);
    CASE(deleted_twice);
    CASE(never_deleted);
    wipe_stack();
}
