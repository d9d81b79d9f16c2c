/* The main function of a C workload: `NAME LAPS` runs lap() between marks and prints its result. */
#ifndef BENCH_LAPS_H
#define BENCH_LAPS_H

#include <stdio.h>
#include <stdlib.h>

static int run_laps(int argc, char **argv, double (*lap)(void))
{
    double result = 0;
    fputs("@lap\n", stderr);
    for (int left = argc > 1 ? atoi(argv[1]) : 1; left > 0; left--) {
        result = lap();
        fputs("@lap\n", stderr);
    }
    printf("%.17g\n", result);
    return 0;
}

#endif
