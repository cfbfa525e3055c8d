// Command lines of the form --name VALUE, read by a table.
#ifndef ACCURACY_OPTIONS_H
#define ACCURACY_OPTIONS_H

struct option_row {
    const char *name;
    long *number;
    const char **text; // where there is no number
};

// The table ends with a row that has no name. Exits on anything that it does not list.
void parse_options(int argc, char **argv, const struct option_row *rows);

#endif
