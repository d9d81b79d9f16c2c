/* The clock of ws_now at less than half its cost: it asks the kernel about once a millisecond, and
 * counts the processor's ticks in between. The two agree to within a microsecond or so, and this
 * one may step back by as much. */
#ifndef WS_OS_FINE_CLOCK_H
#define WS_OS_FINE_CLOCK_H

/* Without this, or where the kernel does not trust the ticks, every reading asks the kernel. */
void ws_fine_clock_start(void);
/* In nanoseconds. */
double ws_fine_clock_read(void);

#endif
