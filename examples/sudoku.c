/* Solves sudokus by backtracking, always trying the cell with the fewest candidates first.
 *
 *   sudoku [PUZZLE]...      81 characters each, row by row, with a dot for an empty cell
 *
 * Count it, and see how much of the work is finding candidates that were known a moment ago. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 9, CELLS = SIDE * SIDE, ALL_DIGITS = 0x3fe };

typedef struct board {
    unsigned char cell[CELLS]; /* 0 is empty */
    unsigned long guesses;
} board;

/* The digits that may go in a cell, as bits 1 to 9. */
__attribute__((noinline)) static unsigned candidates(const board *b, int at)
{
    int row = at / SIDE, column = at % SIDE;
    int box = row / 3 * 3 * SIDE + column / 3 * 3;
    unsigned taken = 0;
    for (int i = 0; i < SIDE; i++) {
        taken |= 1u << b->cell[row * SIDE + i];
        taken |= 1u << b->cell[i * SIDE + column];
        taken |= 1u << b->cell[box + i / 3 * SIDE + i % 3];
    }
    return ~taken & ALL_DIGITS;
}

/* The empty cell with the fewest candidates, or -1 if the board is full. */
__attribute__((noinline)) static int tightest_cell(const board *b)
{
    int best = -1, fewest = SIDE + 1;
    for (int at = 0; at < CELLS && fewest > 1; at++) {
        if (b->cell[at])
            continue;
        int count = __builtin_popcount(candidates(b, at));
        if (count < fewest) {
            best = at;
            fewest = count;
        }
    }
    return best;
}

static bool solve(board *b)
{
    int at = tightest_cell(b);
    if (at < 0)
        return true;
    for (unsigned left = candidates(b, at); left; left &= left - 1) {
        b->cell[at] = (unsigned char)__builtin_ctz(left);
        b->guesses++;
        if (solve(b))
            return true;
    }
    b->cell[at] = 0;
    return false;
}

static bool parse(board *b, const char *puzzle)
{
    if (strlen(puzzle) != CELLS || strspn(puzzle, ".123456789") != CELLS)
        return false;
    for (int at = 0; at < CELLS; at++) {
        if (puzzle[at] == '.')
            continue;
        int digit = puzzle[at] - '0';
        if (!(candidates(b, at) >> digit & 1))
            return false;
        b->cell[at] = (unsigned char)digit;
    }
    return true;
}

static bool play(const char *puzzle)
{
    board b = {0};
    if (!parse(&b, puzzle) || !solve(&b)) {
        fprintf(stderr, "sudoku: cannot solve %s\n", puzzle);
        return false;
    }
    for (int at = 0; at < CELLS; at++)
        printf("%d%c", b.cell[at], at % SIDE == SIDE - 1 ? '\n' : ' ');
    printf("solved in %lu guesses\n", b.guesses);
    return true;
}

int main(int argc, char **argv)
{
    static const char hard[] = "8........"
                               "..36....."
                               ".7..9.2.."
                               ".5...7..."
                               "....457.."
                               "...1...3."
                               "..1....68"
                               "..85...1."
                               ".9....4..";
    bool solved = argc > 1 || play(hard);
    for (int i = 1; i < argc; i++)
        solved &= play(argv[i]);
    return solved ? 0 : 1;
}
