/* Has a bug on purpose: it takes far too long to count the words of a text. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

static char text[100000];

static int count_words(char *line)
{
    int words = 0;
    for (size_t i = 0; i < strlen(line); i++) {
        line[i] = (char)tolower(line[i]);
        words += line[i] == ' ';
    }
    return words;
}

int main(void)
{
    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = "Some words "[i % 11];
    printf("%d words\n", count_words(text));
}
