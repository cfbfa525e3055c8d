// Runs every case, or the one named; with --list, prints each case's file and name.
#include "tests/unit/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct unit_case {
    const char *file;
    struct CMUnitTest test;
};

struct deferred {
    void (*release)(void *);
    void *object;
};

static GPUI_ARRAY(struct unit_case) cases;
static GPUI_ARRAY(struct deferred) deferred;
static char *folder;
static uint64_t random_state;

static int set_up(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    folder = gpui_format("%s/gpui-unit-XXXXXX", parent ? parent : "/tmp");
    random_state = 1;
    return mkdtemp(folder) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    while (deferred.count) {
        struct deferred last = deferred.items[--deferred.count];
        last.release(last.object);
    }
    int result = nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(folder);
    return result;
}

void unit_add_case(const char *file, const char *name, CMUnitTestFunction function) {
    *GPUI_APPEND(cases) = (struct unit_case){file, {name, function, set_up, tear_down, NULL}};
}

void unit_check_range(double value, double low, double high, const char *expression,
                      const char *file, int line) {
    if (!(value >= low && value <= high)) {
        print_error("%s is %.10g, not from %.10g to %.10g\n", expression, value, low, high);
        _fail(file, line);
    }
}

void *unit_defer(void (*release)(void *), void *object) {
    *GPUI_APPEND(deferred) = (struct deferred){release, object};
    return object;
}

char *unit_path(const char *name) {
    return unit_defer(free, gpui_format("%s/%s", folder, name));
}

char *unit_file(const char *name, const char *text) {
    char *path = unit_path(name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU); // it may be there already; if it cannot be made, fopen fails
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    if (file) {
        fputs(text, file);
        assert_int_equal(fclose(file), 0);
    }
    return path;
}

uint64_t unit_random(uint64_t limit) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (random_state >> 33) % limit;
}

int main(int count, char **arguments) {
    const char *wanted = count > 1 ? arguments[1] : NULL;
    if (wanted && strcmp(wanted, "--list") == 0) {
        for (size_t i = 0; i < cases.count; i++) {
            printf("%s %s\n", cases.items[i].file, cases.items[i].test.name);
        }
        return 0;
    }
    GPUI_ARRAY(struct CMUnitTest) chosen = {0};
    for (size_t i = 0; i < cases.count; i++) {
        if (!wanted || strcmp(wanted, cases.items[i].test.name) == 0) {
            *GPUI_APPEND(chosen) = cases.items[i].test;
        }
    }
    if (!chosen.count) {
        fputs("no such case; see --list\n", stderr);
        return 2;
    }
    // The macro around this takes only an array of fixed size.
    int failures = _cmocka_run_group_tests("unit", chosen.items, chosen.count, NULL, NULL);
    free(chosen.items);
    return failures != 0;
}
