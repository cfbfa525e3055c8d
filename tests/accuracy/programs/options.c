#include "tests/accuracy/programs/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/accuracy/programs/work.h"

void parse_options(int argc, char **argv, const struct option_row *rows) {
    for (int i = 1; i < argc; i += 2) {
        const struct option_row *row = rows;
        while (row->name && strcmp(row->name, argv[i]) != 0) {
            row++;
        }
        errno = EINVAL;
        require(row->name && i + 1 < argc, argv[i]);
        if (row->number) {
            char *end = NULL;
            *row->number = strtol(argv[i + 1], &end, 10);
            require(end != argv[i + 1] && !*end && *row->number >= 0, argv[i]);
        } else {
            *row->text = argv[i + 1];
        }
    }
}
