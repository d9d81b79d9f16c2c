// Functions whose names are hard to give. The C function `area` never runs.
namespace geo {
int area(int side)
{
    return side * side;
}

template <class T> struct Scale {
    int operator()(int size) const
    {
        return 2 * size;
    }
};
} // namespace geo

extern "C" int area(int side)
{
    return 3 * side;
}

namespace {
alignas(16) char pool[64];

void *take(int size)
{
    return size <= 64 ? pool : nullptr;
}
} // namespace

int main()
{
    volatile int side = 1;
    int size = side > 1 ? area(side) : geo::area(side);
    return !take(geo::Scale<geo::Scale<int>>()(12 * size));
}
