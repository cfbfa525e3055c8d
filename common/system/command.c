#include "common/system/command.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/system/proc.h"

#define BLANKS " \t\n"

enum {
    STARS = 3
};

// By its ending, so that --max-tokens and --key-file stay readable.
static bool names_a_secret(const char *name, size_t length) {
    static const char *const endings[] = {"password", "passwd", "passphrase", "secret",     "token",
                                          "key",      "auth",   "credential", "credentials"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t size = strlen(endings[i]);
        if (length >= size && strncasecmp(name + length - size, endings[i], size) == 0) {
            return true;
        }
    }
    return false;
}

static void mask(char *value, size_t length) {
    size_t stars = length < STARS ? length : STARS;
    memset(value, '*', stars);
    memmove(value + stars, value + length, strlen(value + length) + 1);
}

// NAME=VALUE, "NAME": "VALUE", and the password of scheme://user:password@host.
static void mask_inside(char *argument) {
    for (char *sign = strpbrk(argument, "=:"); sign; sign = strpbrk(sign + 1, "=:")) {
        size_t length = (size_t)(sign - argument);
        length -= length && (sign[-1] == '"' || sign[-1] == '\'');
        if (names_a_secret(argument, length)) {
            mask(sign + 1, strlen(sign + 1));
        }
    }
    for (char *url = strstr(argument, "://"); url; url = strstr(url + 1, "://")) {
        char *user = url + strlen("://");
        size_t name = strcspn(user, ":@/ ");
        // A password may hold an at sign or a slash too.
        const char *at = memrchr(user, '@', strcspn(user, user[name] == ':' ? " " : "/ "));
        if (at) {
            char *secret = user[name] == ':' && user + name < at ? user + name + 1 : user;
            mask(secret, (size_t)(at - secret));
        }
    }
}

static bool announces_a_secret(const char *word, size_t length) {
    size_t bearer = strlen("Bearer");
    bool is_setting = word[0] == '-' || memchr(word, '_', length);
    return (is_setting && !memchr(word, '=', length) && !memchr(word, '/', length) &&
            names_a_secret(word, length)) ||
           (length >= bearer && strncasecmp(word + length - bearer, "Bearer", bearer) == 0);
}

static bool is_long_option(const char *word) {
    return word[0] == '-' && word[1] == '-';
}

// For a shell's script, and for a process that has rewritten its arguments as one. Where a quoted
// or continued value ends is the shell's business, so all the rest goes.
static void mask_words(char *argument) {
    for (char *word = argument; *word;) {
        size_t length = strcspn(word, BLANKS);
        char *next = word + length + strspn(word + length, BLANKS);
        if (announces_a_secret(word, length) && !is_long_option(next)) {
            size_t value = strcspn(next, BLANKS);
            mask(next, strcspn(next, "'\"\\") < value ? strlen(next) : value);
        }
        word = next;
    }
}

void gpui_join_arguments(char *arguments, size_t length) {
    while (length && !arguments[length - 1]) {
        length--;
    }
    arguments[length] = '\0';
    size_t joined = 0;
    bool secret = false;
    for (size_t at = 0; at < length;) {
        char *argument = arguments + at;
        size_t size = strlen(argument);
        at += size + 1;
        if (secret && !is_long_option(argument)) {
            mask(argument, size);
        }
        mask_words(argument);
        mask_inside(argument);
        size = strlen(argument);
        secret = announces_a_secret(argument, size);
        memmove(arguments + joined, argument, size);
        joined += size;
        arguments[joined++] = at < length ? ' ' : '\0';
    }
    memset(arguments + joined, 0, length + 1 - joined); // what was moved must not linger
}

void gpui_read_command(const char *process_folder, char *command, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "%s/cmdline", process_folder);
    size_t length = gpui_read_small_file(path, command, size);
    // A word that was cut may be a URL with its password and without its at sign.
    for (bool cut = length == size - 1;
         cut && length && command[length - 1] && command[length - 1] != ' ';) {
        command[--length] = '\0';
    }
    gpui_join_arguments(command, length);
}
