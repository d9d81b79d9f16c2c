// Holds the standard library's types while it calls stop().
#include <string>
#include <string_view>
#include <vector>

namespace shapes {
struct Base {
    int id = 7;
};
struct Circle : Base {
    double radius = 1.5;
    static int made;
};
int Circle::made = 3;
} // namespace shapes

static void stop()
{
    __builtin_trap();
}

int main()
{
    std::string brief = "short", lengthy = "a string that needs the heap";
    std::string_view view = "viewed";
    std::vector<int> numbers = {1, 2, 3};
    std::vector<std::string> words = {"one", "two"};
    shapes::Circle circle;
    int &alias = numbers[1];
    long double wide = -2.5L;
    stop();
    return alias + shapes::Circle::made;
}
