#include <algorithm>
#include <cstdio>
#include <vector>

namespace geo {
struct Point {
    int x, y;
    int dot(const Point &other) const { return x * other.x + y * other.y; }
};

template <class T> __attribute__((noinline)) T largest(std::vector<T> &items)
{
    std::sort(items.begin(), items.end(), [](T a, T b) { return a > b; });
    return items[0];
}
} // namespace geo

int main(int argc, char **)
{
    std::vector<int> lengths;
    for (int i = 0; i < 100 * argc; i++)
        lengths.push_back(geo::Point{i, argc}.dot({argc, i % 7}));
    std::printf("%d\n", geo::largest(lengths));
}
