#define EXPORT(name) __attribute__((export_name(#name), noinline)) name

struct pair { int a, b; };
struct wrapper { double value; };
struct empty {};

__attribute__((import_name("report"))) void report(const char *text);
volatile int sink;

static inline __attribute__((always_inline)) void twice(int n)
{
    sink = n;
    sink = n * 2;
}

/* The linker drops it. It is long, so that its rows would land on the code that is kept. */
void dropped(int n)
{
#define TEN(x) x x x x x x x x x x
    TEN(TEN(twice(n);))
}

int EXPORT(scalars)(const char *path, char *buffer, unsigned flags, long long at, void *data, _Bool on)
{
    twice(flags);
    return *path + *buffer + (int)at + !data + on;
}

struct pair EXPORT(structs)(struct empty nothing, struct pair both, struct wrapper one)
{
    return (struct pair){both.b, (int)one.value};
}

int EXPORT(variadic)(const char *format, ...) { return *format; }

int EXPORT(split)(__int128 wide, int after) { return (int)(wide >> 70) + after; }

static __attribute__((noinline)) void complain(int unused, int code)
{
    twice(code);
    report("the checksum of the header is wrong");
}

void EXPORT(parse_header)(int a, int b)
{
    complain(a, b);
    complain(b, a);
}
