// One misuse of new, delete or libc for each argument.
#include <cstdlib>
#include <cstring>
#include <string_view>

struct Shape {
    int kind;
};
struct Polygon : Shape {
    double corners[6];
};
struct alignas(64) Line {
    char bytes[64];
};

template <typename T> __attribute__((noinline)) static T hide(T value)
{
    static volatile T place;
    place = value;
    value = place;
    place = T();
    return value;
}

int main(int argc, char **argv)
{
    std::string_view which = argc > 1 ? argv[1] : "";
    delete hide(new Polygon);
    delete[] hide(new short[hide(0)]);
    delete hide(new Line);
    char *text = hide(strdup("some words to copy"));
    if (which == "array")
        delete hide(new short[5]);
    if (which == "malloc")
        delete hide(static_cast<Shape *>(malloc(sizeof(Shape))));
    if (which == "free")
        free(hide(new Shape));
    if (which == "base")
        delete hide<Shape *>(new Polygon);
    if (which == "alignment")
        operator delete(hide(new Line));
    if (which == "memcpy")
        memcpy(text, hide(text + 2), hide(8));
    if (which == "strcpy")
        strcpy(text, hide(text + 5));
    if (which == "literal")
        hide(const_cast<char *>("fixed"))[1] = 'a';
    if (which == "literal-fill")
        memset(hide(const_cast<char *>("fixed too")), 0, hide(4));
    if (which == "large-leak")
        hide(malloc(hide(4 << 20)));
    free(text);
}
