#include "common/system/command.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/system/proc.h"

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

// NAME=VALUE, and the password of scheme://user:password@host.
static void mask_inside(char *argument) {
    for (char *equals = strchr(argument, '='); equals; equals = strchr(equals + 1, '=')) {
        if (names_a_secret(argument, (size_t)(equals - argument))) {
            mask(equals + 1, strlen(equals + 1));
        }
    }
    for (char *url = strstr(argument, "://"); url; url = strstr(url + 1, "://")) {
        char *user = url + strlen("://");
        const char *at = memrchr(user, '@', strcspn(user, "/ ")); // a password may hold one too
        if (at) {
            size_t length = (size_t)(at - user);
            char *colon = memchr(user, ':', length);
            char *secret = colon ? colon + 1 : user;
            mask(secret, length - (size_t)(secret - user));
        }
    }
}

static bool announces_a_secret(const char *word, size_t length) {
    return (word[0] == '-' && !memchr(word, '=', length) && names_a_secret(word, length)) ||
           (length == strlen("Bearer") && strncasecmp(word, "Bearer", length) == 0);
}

// For a shell's script, and for a process that has rewritten its arguments as one.
static void mask_words(char *argument) {
    for (char *word = argument; *word;) {
        size_t length = strcspn(word, " ");
        char *next = word + length + strspn(word + length, " ");
        if (announces_a_secret(word, length) && *next != '-') {
            mask(next, strcspn(next, " "));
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
        if (secret && argument[0] != '-') {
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
    gpui_join_arguments(command, gpui_read_small_file(path, command, size));
}
