/* Generates a loop twice at one address under two names, and tells of it in a jitdump file. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static void announce(int dump, void *code, const char name[8])
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct {
        uint32_t kind, size;
        uint64_t time;
        uint32_t process, thread;
        uint64_t vma, address, code_size, index;
        char name[8];
        uint8_t code[16];
    } record = {0, sizeof record, now.tv_sec * 1000000000ULL + now.tv_nsec, getpid(), getpid(),
                (uintptr_t)code, (uintptr_t)code, sizeof record.code};
    strcpy(record.name, name);
    write(dump, &record, sizeof record);
}

int main(void)
{
    char path[32];
    sprintf(path, "jit-%d.dump", getpid());
    int dump = open(path, O_RDWR | O_CREAT, 0600);
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, getpid()};
    write(dump, header, sizeof header);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    for (int i = 0; i < 2; i++) {
        announce(dump, code, i ? "second" : "first");
        for (double end = cpu_ms() + 100; cpu_ms() < end;)
            ((void (*)(long))code)(1000000);
    }
    return 0;
}
