#include <alloca.h>
#include <stdint.h>
#include <unistd.h>

#include "faults.h"

struct user {
    int id, flags;
    char name[8];
};

OPAQUE void *fresh(size_t size)
{
    KEEP(malloc(size));
    return escaped;
}

// The heap.

CASE(heap_write_after)
{
    char *text = fresh(10);
    text[N(10)] = 0; // fault: heap-overflow
    KEEP(text), free(text);
}

CASE(heap_read_before)
{
    int *numbers = fresh(40);
    sink = numbers[N(-1)]; // fault: heap-overflow
    free(numbers);
}

CASE(heap_strcpy)
{
    const char *volatile source = "eleven long";
    char *copy = fresh(strlen(source));
    strcpy(copy, source); // fault: heap-overflow
    sink = copy[0];
    free(copy);
}

CASE(heap_memcpy)
{
    char *from = fresh(16), *to = fresh(32);
    memset(from, 1, 16);
    memcpy(to, from, N(20)); // fault: heap-overflow
    sink = to[N(0)];
    free(from), free(to);
}

CASE(heap_into_neighbour)
{
    char *first = fresh(4000), *second = fresh(4000);
    size_t gap = (size_t)second - (size_t)first;
    int index = 0;
    char digits[32];
    snprintf(digits, sizeof digits, "%d", (int)gap);
    index = atoi(digits);
    first[index] = 1; // fault: heap-overflow
    sink = second[N(0)] & 0;
    KEEP(first), free(escaped), free(second);
}

CASE(use_after_free)
{
    struct user *user = fresh(sizeof *user);
    user->id = 1;
    free(escaped);
    sink = user->id; // fault: use-after-free
}

CASE(use_long_after_free)
{
    int *stale = fresh(1 << 20);
    free(escaped);
    for (int i = 0; i < 400; i++)
        free(fresh(1 << 20));
    int *again[300];
    for (int i = 0; i < 30; i++)
        *(again[i] = fresh(1 << 20)) = i;
    sink = *stale; // fault: use-after-free
    for (int i = 0; i < 30; i++)
        free(again[i]);
}

CASE(use_after_realloc)
{
    int *numbers = fresh(16), *first = numbers;
    *first = 1;
    numbers = realloc(escaped, 4000);
    KEEP(numbers);
    sink = *first; // fault: use-after-free
    free(numbers);
}

CASE(double_free)
{
    void *other = fresh(24), *block = fresh(24), *last = fresh(24);
    KEEP(block), free(escaped);
    KEEP(block), free(escaped); // fault: double-free
    _exit(other == last);
}

CASE(free_of_local)
{
    char local[64] = {0};
    KEEP(local + 16);
    free(escaped); // fault: invalid-free
    _exit(0);
}

CASE(leak)
{
    for (int i = 0; i < N(4); i++)
        KEEP(malloc(48)); // fault: leak
}

// Arrays on the stack.

CASE(stack_write_after)
{
    int values[8] = {0}, other[8] = {0};
    KEEP(values), KEEP(other);
    values[N(8)] = 1; // fault: stack-buffer-overflow values
    KEEP(values), KEEP(other);
}

CASE(stack_into_neighbour)
{
    int other[8] = {0}, values[8] = {0};
    KEEP(values), KEEP(other);
    sink = values[N(9)]; // fault: stack-buffer-overflow values
}

CASE(stack_read_before)
{
    int values[8] = {0}, other[8] = {0};
    KEEP(values), KEEP(other);
    sink = values[N(-1)]; // fault: stack-buffer-overflow values
}

CASE(stack_off_by_one_loop)
{
    short spare[16] = {0}, squares[10];
    KEEP(spare), KEEP(squares);
    for (int i = 0; i <= N(10); i++)
        squares[i] = (short)(i * i); // fault: stack-buffer-overflow squares
    sink = squares[N(3)];
}

OPAQUE int sum(const int *values, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += *(volatile const int *)&values[i]; // fault in stack_in_callee: stack-buffer-overflow scores
    return total;
}

CASE(stack_in_callee)
{
    int spare[4] = {0}, scores[4] = {1, 2, 3, 4};
    KEEP(spare);
    sink = sum(scores, N(5));
}

CASE(stack_strcpy)
{
    char spare[32] = "", name[8];
    const char *volatile source = "too long a name";
    KEEP(spare);
    strcpy(name, source); // fault: stack-buffer-overflow name
    sink = name[N(0)];
}

CASE(stack_sprintf)
{
    char spare[32] = "", digits[4];
    KEEP(spare);
    sprintf(digits, "%d", N(123456)); // fault: stack-buffer-overflow digits
    sink = digits[N(0)];
}

CASE(stack_memset)
{
    char spare[64] = "", key[20];
    KEEP(spare);
    memset(key, 0, N(24)); // fault: stack-buffer-overflow key
    sink = key[N(0)];
}

CASE(stack_unterminated)
{
    char spare[16] = "spare", code[4];
    KEEP(spare);
    strncpy(code, "abcdef", N(4));
    sink = (int)strlen(code); // fault: stack-buffer-overflow code
}

CASE(stack_wide_store)
{
    int64_t spare = 0;
    int32_t narrow = 0;
    KEEP(&spare), KEEP(&narrow);
    *(int64_t *)escaped = 1; // fault: stack-buffer-overflow narrow
    KEEP(&narrow);
}

CASE(stack_struct_array)
{
    char spare[64] = "";
    struct user users[3] = {{0}};
    KEEP(spare), KEEP(users);
    users[N(3)].flags = 1; // fault: stack-buffer-overflow users
    KEEP(users);
}

CASE(stack_after_clearing)
{
    int spare = 0, counts[64];
    memset(counts, 0, sizeof counts);
    KEEP(&spare), KEEP(counts);
    counts[N(64)]++; // fault: stack-buffer-overflow counts
    KEEP(counts);
}

CASE(stack_constant_index)
{
    char spare[8], name[8];
    KEEP(spare), KEEP(name);
    name[sizeof name] = 0; // fault: stack-buffer-overflow name
    KEEP(name);
}

CASE(stack_negative_constant_index)
{
    int numbers[4] = {0}, spare[4] = {0};
    KEEP(spare), KEEP(numbers);
    sink = numbers[-1]; // fault: stack-buffer-overflow numbers
}

CASE(array_of_const_length)
{
    if (!one)
        return;
    const int length = 20;
    char row[length];
    KEEP(row);
    row[N(length)] = 0; // fault: stack-buffer-overflow row
    KEEP(row);
}

CASE(aligned_variable_length_array)
{
    char row[N(10)] __attribute__((aligned(64)));
    KEEP(row);
    row[N(10)] = 0; // fault: stack-buffer-overflow row
    KEEP(row);
}

CASE(alloca_after)
{
    char *bytes = alloca(N(10));
    KEEP(bytes);
    bytes[N(10)] = 1; // fault: stack-buffer-overflow
    KEEP(bytes);
}

CASE(variable_length_array)
{
    int count = N(5), row[count];
    KEEP(row);
    row[N(5)] = 1; // fault: stack-buffer-overflow
    KEEP(row);
}

// Static data.

static int limits[8], after_limits[8];
static const unsigned char table[16] = {1, 2, 3}, after_table[16] = {4, 5, 6};
static char line[16], after_line[64];

CASE(global_write_after)
{
    KEEP(limits), KEEP(after_limits);
    limits[N(8)] = 1; // fault: global-buffer-overflow limits
}

CASE(global_constant_index)
{
    static struct user users[2], more[2];
    KEEP(users), KEEP(more);
    users[2].flags |= 1; // fault: global-buffer-overflow users
}

CASE(global_read_before)
{
    KEEP(limits), KEEP(after_limits);
    sink = after_limits[N(-1)]; // fault: global-buffer-overflow after_limits
}

CASE(global_constant_table)
{
    KEEP(table), KEEP(after_table);
    sink = table[N(17)]; // fault: global-buffer-overflow table
}

CASE(global_strcat)
{
    KEEP(after_line);
    for (int i = 0; i < N(3); i++)
        strcat(line, one ? "seven.." : ""); // fault: global-buffer-overflow line
}

CASE(global_literal)
{
    const char *volatile digits = "0123456789";
    sink = digits[N(11)]; // fault: global-buffer-overflow
}

CASE(global_static_in_function)
{
    static int counts[5];
    for (int i = 0; i <= N(5); i++)
        counts[i]++; // fault: global-buffer-overflow counts
    KEEP(counts);
}

// Variables that are gone.

OPAQUE int *address_of_local(void)
{
    int local = 7;
    KEEP(&local);
    return escaped;
}

CASE(return_read)
{
    int *stale = address_of_local();
    sink = *stale; // fault: use-after-return local
}

OPAQUE char *format(int number)
{
    char text[32];
    snprintf(text, sizeof text, "%d", number);
    KEEP(text);
    return escaped;
}

CASE(return_string)
{
    char *text = format(N(42));
    sink = (int)strlen(text); // fault: use-after-return text
}

OPAQUE void remember(void)
{
    struct user temporary = {1};
    KEEP(&temporary);
}

CASE(return_write)
{
    remember();
    ((volatile struct user *)escaped)->flags = 2; // fault: use-after-return temporary
}

CASE(scope_block)
{
    {
        int inner = N(3);
        KEEP(&inner);
    }
    sink = *(volatile int *)escaped; // fault: use-after-scope inner
}

CASE(scope_loop)
{
    for (int i = 0; i < N(3); i++) {
        int row[4] = {i};
        KEEP(row);
    }
    sink = *(volatile int *)escaped; // fault: use-after-scope row
}

CASE(scope_call)
{
    if (one) {
        char label[16] = "label";
        KEEP(label);
    }
    sink = (int)strlen(escaped); // fault: use-after-scope label
}

// Uninitialised values.

CASE(unset_field)
{
    struct user *user = fresh(sizeof *user);
    user->id = 1;
    if (user->flags & 4) // fault: uninitialised
        puts("admin");
    free(user);
}

OPAQUE void parse(int *result, int ok)
{
    if (ok)
        *result = 1;
}

CASE(unset_result)
{
    int result;
    KEEP(&result);
    parse(&result, N(0));
    if (result > 0) // fault: uninitialised result
        puts("positive");
}

CASE(unset_local)
{
    int total;
    for (int i = 0; i < N(3); i++)
        total += i;
    if (total == 3) // fault: uninitialised total
        puts("three");
}

CASE(unset_index)
{
    unsigned char *order = fresh(4);
    sink = table[order[N(2)] & 7]; // fault: uninitialised
    free(order);
}

CASE(unset_bit)
{
    struct flags {
        unsigned ready : 1, dirty : 1;
    } *flags = fresh(sizeof *flags);
    flags->ready = 1;
    KEEP(flags);
    if (((struct flags *)escaped)->dirty) // fault: uninitialised
        puts("dirty");
    free(flags);
}

CASE(unset_after_copy)
{
    struct user original, copy;
    KEEP(&original);
    original.id = 1;
    memcpy(&copy, escaped, N(sizeof copy));
    if (copy.flags) // fault: uninitialised original
        puts("flags");
}

CASE(unset_after_realloc)
{
    int *numbers = realloc(calloc(2, sizeof(int)), N(64));
    KEEP(numbers);
    if (numbers[N(10)] == 5) // fault: uninitialised
        puts("five");
    free(numbers);
}

CASE(unset_written_out)
{
    struct user *user = fresh(sizeof *user);
    user->id = user->flags = 0x20202020;
    sink = (int)write(1, user, sizeof *user); // fault: uninitialised
    free(user);
}

CASE(unset_float)
{
    double *samples = fresh(4 * sizeof(double)), total = 0;
    samples[0] = samples[1] = samples[2] = 1;
    for (int i = 0; i < N(4); i++)
        total += samples[i];
    if (total > 3.5) // fault: uninitialised
        puts("large");
    free(samples);
}

CASE(unset_switch)
{
    int *mode = fresh(sizeof *mode);
    switch (*mode) { // fault: uninitialised
    case 0: puts("off"); break;
    case 1: sink = 4; break;
    case 2: putchar('x'); break;
    case 3: fflush(stdout); break;
    }
    free(mode);
}
