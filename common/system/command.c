#include "common/system/command.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/command_words.h"
#include "common/system/intern.h"
#include "common/system/proc.h"

#define BLANKS " \t\n"
#define HIDDEN "***"
// The analysis knows the workers of Python's multiprocessing by this.
#define WORKER_MARK "--multiprocessing-fork"

enum {
    OWN_ARGUMENT_BYTES = 64 * 1024,
    NEIGHBOUR_ARGUMENT_BYTES = 1024,
    DIGEST_BITS = 16,
    MAX_VERSION_LETTERS = 2,
};

struct filter {
    enum gpui_command_owner owner;
    const char *word; // the next
    const char *end;
    char *command;
    size_t size;
    size_t used;
    unsigned since_secret; // 1: the word before announced one; 2: an earlier one since an option
    bool after_quantity;   // the word before is an option with a common name
};

// `flags` take no value; at any other option, the search for the script ends.
static const struct interpreter {
    const char *names;
    const char *flags;
    const char *code_flags; // a script follows in the command line itself
} interpreters[] = {
    {" python pypy ipython ", "bBdEiIOPqsSuv", "c"},
    {" sh bash dash zsh ksh ", "eluvx", "cs"},
    {" perl ruby node julia lua luajit Rscript php ", "w", "eEpr"},
};

bool gpui_keeps_whole_commands(void) {
    static atomic_int choice; // kept, since samplers must not race with the job's setenv
    if (!choice) {
        const char *value = getenv("GPUI_COMMANDS");
        choice = value && strcasecmp(value, "full") == 0 ? 1 : -1;
    }
    return choice > 0;
}

static void append(struct filter *filter, const char *text, size_t length) {
    size_t room = filter->size - 1 - filter->used;
    length = length < room ? length : room;
    memcpy(filter->command + filter->used, text, length);
    filter->used += length;
}

static void add_word(struct filter *filter, const char *text, size_t length) {
    append(filter, " ", filter->used != 0);
    append(filter, text, length);
}

static void skip_word(struct filter *filter) {
    filter->word += strlen(filter->word);
    while (filter->word < filter->end && !*filter->word) {
        filter->word++;
    }
}

static void keep_word(struct filter *filter) {
    add_word(filter, filter->word, strlen(filter->word));
    skip_word(filter);
}

// A neighbour's files are never looked up: one may be on a mount that hangs.
static bool is_file(const struct filter *filter, const char *word) {
    return filter->owner == GPUI_OF_THIS_JOB
               ? access(word, F_OK) == 0
               : gpui_is_plain_path(word) && gpui_has_known_extension(word);
}

static const struct interpreter *interpreter_of(const char *program) {
    const char *slash = strrchr(program, '/');
    const char *name = slash ? slash + 1 : program;
    size_t length = strcspn(name, "0123456789");
    // A version may end in a letter or two, as python3.13t does. node2vec is no interpreter.
    const char *suffix = name + length + strspn(name + length, "0123456789.");
    if (strcspn(suffix, "-") > MAX_VERSION_LETTERS) {
        return NULL;
    }
    for (size_t i = 0; i < sizeof interpreters / sizeof *interpreters; i++) {
        if (gpui_word_is_among(name, length, interpreters[i].names)) {
            return &interpreters[i];
        }
    }
    return NULL;
}

// Keeps an interpreter's script or module. Returns whether code follows instead.
static bool keep_script(struct filter *filter, const struct interpreter *interpreter) {
    bool is_python = interpreter == interpreters;
    while (filter->word[0] == '-') {
        const char *flag = filter->word + 1 + strspn(filter->word + 1, interpreter->flags);
        if (is_python && *flag == 'm') {
            const char *module = flag[1] || flag + 1 == filter->end ? flag + 1 : flag + 2;
            if (gpui_is_plain_path(module)) {
                add_word(filter, "-m", strlen("-m"));
                filter->word = module;
                keep_word(filter);
            }
            return false;
        }
        if (is_python && (*flag == 'X' || *flag == 'W')) {
            if (!flag[1]) {
                skip_word(filter);
            }
            skip_word(filter);
        } else if (*flag || !filter->word[1]) {
            return *flag && strchr(interpreter->code_flags, *flag);
        } else if (filter->owner == GPUI_OF_NEIGHBOUR) {
            skip_word(filter);
        } else {
            keep_word(filter);
        }
    }
    if (gpui_is_plain_path(filter->word)) {
        keep_word(filter);
    }
    return false;
}

static bool is_harmless_value(const struct filter *filter, const char *value) {
    return filter->since_secret != 1 &&
           ((!filter->since_secret && (gpui_is_harmless_number(value, filter->after_quantity) ||
                                       gpui_is_common_word(value, strlen(value)))) ||
            is_file(filter, value));
}

// The length of the option's or setting's name that starts the word; 0 if none is sure to.
static size_t name_length(const struct filter *filter, const char *word) {
    size_t length = strcspn(word, "=");
    size_t signs = strspn(word, word[0] == '-' ? "-" : "+");
    const char *name = word + signs;
    size_t size = length - signs;
    if (signs > 2 || !gpui_is_plain_name(name, size)) {
        return 0;
    }
    bool is_common = gpui_is_common_word(name, size);
    bool is_name = false;
    if (word[0] != '-') {
        is_name = word[length] && filter->since_secret != 1 &&
                  (gpui_has_common_word(name, size) || gpui_announces_secret(name, size));
    } else if (signs == 1) {
        is_name = is_common || (size == 1 && (name[0] < '0' || name[0] > '9'));
    } else {
        is_name = is_common || filter->since_secret != 1;
    }
    return is_name ? length : 0;
}

static void add_value(struct filter *filter, const char *value) {
    const char *shown = is_harmless_value(filter, value) ? value : HIDDEN;
    append(filter, shown, strlen(shown));
}

static void filter_argument(struct filter *filter) {
    const char *word = filter->word;
    size_t length = name_length(filter, word);
    add_word(filter, word, length);
    if (length) {
        filter->since_secret = gpui_announces_secret(word, length);
        filter->after_quantity = gpui_has_common_word(word, length);
    }
    if (length && !word[length]) {
        return;
    }
    if (length) {
        append(filter, "=", 1);
        add_value(filter, word + length + 1);
    } else if (strcmp(word, "--") == 0) {
        append(filter, word, strlen(word));
    } else {
        add_value(filter, word);
    }
    filter->after_quantity = false;
    filter->since_secret = filter->since_secret && !length ? 2 : 0;
    if (gpui_announces_secret(word, strlen(word))) {
        filter->since_secret = 1;
    }
}

static size_t trim(const char *arguments, size_t length) {
    while (length && !arguments[length - 1]) {
        length--;
    }
    return length;
}

void gpui_filter_command(char *arguments, size_t length, enum gpui_command_owner owner,
                         char *command, size_t size) {
    length = trim(arguments, length);
    struct filter filter = {owner, arguments, arguments + length, command, size, 0, 0, false};
    memset(command, 0, size);
    bool exists = owner == GPUI_OF_THIS_JOB && is_file(&filter, arguments);
    if (!exists && strlen(arguments) == length) {
        for (size_t i = 0; i < length; i++) {
            if (strchr(BLANKS, arguments[i])) {
                arguments[i] = '\0';
            }
        }
    }
    const struct interpreter *interpreter = interpreter_of(arguments);
    if (exists || gpui_is_plain_path(arguments)) {
        keep_word(&filter);
    } else if (owner == GPUI_OF_NEIGHBOUR || !length) {
        return;
    } else {
        add_word(&filter, HIDDEN, strlen(HIDDEN));
        skip_word(&filter);
    }
    bool is_code = interpreter && keep_script(&filter, interpreter);
    if (is_code && owner != GPUI_OF_NEIGHBOUR) {
        // Where the code ends is lost in a title or a stored command, so all the rest goes.
        add_word(&filter, filter.word, 2);
        add_word(&filter, HIDDEN, strlen(HIDDEN));
    }
    for (; filter.word < filter.end; skip_word(&filter)) {
        if (strcmp(filter.word, WORKER_MARK) == 0) {
            add_word(&filter, WORKER_MARK, strlen(WORKER_MARK));
        } else if (owner != GPUI_OF_NEIGHBOUR && !is_code) {
            filter_argument(&filter);
        }
    }
}

// Without a word that was cut, which may look harmless though it is not.
static size_t read_arguments(const char *process_folder, char *arguments, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "%s/cmdline", process_folder);
    size_t length = gpui_read_small_file(path, arguments, size);
    bool cut = length == size - 1 && !gpui_keeps_whole_commands();
    char separator = memchr(arguments, '\0', length) ? '\0' : ' ';
    while (cut && length && arguments[length - 1] != separator) {
        arguments[--length] = '\0';
    }
    return trim(arguments, length);
}

static void store(char *arguments, size_t length, enum gpui_command_owner owner, char *command,
                  size_t size) {
    if (!gpui_keeps_whole_commands()) {
        gpui_filter_command(arguments, length, owner, command, size);
        return;
    }
    for (size_t i = 0; i < length; i++) {
        if (!arguments[i]) {
            arguments[i] = ' ';
        }
    }
    snprintf(command, size, "%s", arguments);
}

void gpui_read_command(const char *process_folder, char *command, size_t size) {
    char arguments[NEIGHBOUR_ARGUMENT_BYTES];
    size_t length = read_arguments(process_folder, arguments, sizeof arguments);
    store(arguments, length, GPUI_OF_NEIGHBOUR, command, size);
}

void gpui_read_own_command(struct gpui_header *header) {
    char *arguments = malloc(OWN_ARGUMENT_BYTES);
    size_t length =
        arguments ? read_arguments("/proc/thread-self", arguments, OWN_ARGUMENT_BYTES) : 0;
    header->command_digest = gpui_command_digest(arguments, length);
    if (arguments) {
        store(arguments, length, GPUI_OF_THIS_JOB, header->command, sizeof header->command);
    }
    free(arguments);
}

// No trace holds any of this. An image may bring its machine id along, or none, but when its shell
// was unpacked differs from host to host.
static uint64_t host_key(void) {
    char id[64];
    size_t length = gpui_read_small_file("/etc/machine-id", id, sizeof id);
    struct stat shell = {0};
    (void)stat("/bin/sh", &shell);
    uint64_t parts[] = {gpui_hash(id, length), shell.st_ino, (uint64_t)shell.st_ctim.tv_sec,
                        (uint64_t)shell.st_ctim.tv_nsec};
    return gpui_hash(parts, sizeof parts);
}

// Without the key, every guess at a secret fits the digest equally well.
uint32_t gpui_command_digest(const char *arguments, size_t length) {
    uint64_t key = host_key();
    uint64_t hash = key;
    for (size_t i = 0; i < length; i++) {
        hash = gpui_hash_word(hash ^ (uint8_t)(arguments[i] ? arguments[i] : ' '));
    }
    uint32_t key_name = (uint16_t)gpui_hash_word(~key) | 1U;
    return key_name << DIGEST_BITS | (uint16_t)gpui_hash_word(hash + key);
}

bool gpui_same_command(const struct gpui_header *a, const struct gpui_header *b) {
    bool one_key = a->command_digest >> DIGEST_BITS == b->command_digest >> DIGEST_BITS;
    return strcmp(a->command, b->command) == 0 &&
           (!one_key || a->command_digest == b->command_digest);
}
