#include "common/system/command.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/system/proc.h"

#define BLANKS " \t\n"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERICS LETTERS "0123456789"

enum {
    STARS = 3,
    MIN_TOKEN_BYTES = 16,
};

static bool ends_with(const char *name, size_t length, const char *ending) {
    size_t size = strlen(ending);
    return length >= size && strncasecmp(name + length - size, ending, size) == 0;
}

// By its ending, so that --max-tokens and --key-file stay readable.
static bool names_a_secret(const char *name, size_t length) {
    static const char *const endings[] = {
        "password", "passwd",        "passphrase", "secret",      "secrets", "token",  "key",
        "auth",     "authorization", "credential", "credentials", "creds",   "cookie", "signature"};
    // These also end harmless words, such as bypass.
    static const char *const words[] = {"pass", "pwd", "pw", "pat", "sig", "jwt"};
    bool found = false;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        found |= ends_with(name, length, endings[i]);
    }
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        size_t size = strlen(words[i]);
        found |= ends_with(name, length, words[i]) &&
                 (length == size || !strchr(LETTERS, name[length - size - 1]));
    }
    return found;
}

static void mask(char *value, size_t length) {
    size_t stars = length < STARS ? length : STARS;
    memset(value, '*', stars);
    memmove(value + stars, value + length, strlen(value + length) + 1);
}

static bool announces_a_user(const char *word, size_t length) {
    return (length == strlen("-u") && strncmp(word, "-u", length) == 0) ||
           (word[0] == '-' && ends_with(word, length, "-user"));
}

// name:password, as curl takes it.
static void mask_after_user(char *value, size_t length) {
    size_t name = strcspn(value, ":/" BLANKS);
    if (value[name] == ':') {
        mask(value + name + 1, length - name - 1);
    }
}

// NAME=VALUE, "NAME": "VALUE", and the password of scheme://user:password@host.
static void mask_inside(char *argument) {
    for (char *sign = strpbrk(argument, "=:"); sign; sign = strpbrk(sign + 1, "=:")) {
        size_t length = (size_t)(sign - argument);
        if (announces_a_user(argument, length)) {
            mask_after_user(sign + 1, strlen(sign + 1));
        }
        while (length && argument[length - 1] == ' ') {
            length--;
        }
        length -= length && (argument[length - 1] == '"' || argument[length - 1] == '\'');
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

// Unlike a name such as hf_hub_download_cache, a random string has capitals or no breaks.
static bool looks_random(const char *text, size_t length) {
    return length >= MIN_TOKEN_BYTES &&
           (strcspn(text, CAPITALS) < length || strspn(text, ALPHANUMERICS) >= MIN_TOKEN_BYTES);
}

// What its issuer has marked as a credential needs no name before it.
static void mask_tokens(char *argument) {
    static const char *const prefixes[] = {
        "hf_",   "sk-",   "ghp_",   "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
        "xoxb-", "xoxp-", "nvapi-", "AKIA", "ASIA", "AIza", "ya29.",       "eyJ"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        for (char *at = strstr(argument, prefixes[i]); at; at = strstr(at + 1, prefixes[i])) {
            char *rest = at + strlen(prefixes[i]);
            size_t length = strspn(rest, ALPHANUMERICS "_-.");
            if ((at == argument || !strchr(ALPHANUMERICS, at[-1])) && looks_random(rest, length)) {
                mask(rest, length);
            }
        }
    }
    char *key = strstr(argument, "PRIVATE KEY-----");
    if (key) {
        key += strlen("PRIVATE KEY-----");
        mask(key, strlen(key));
    }
}

static bool announces_a_secret(const char *word, size_t length) {
    bool is_setting = word[0] == '-' || memchr(word, '_', length);
    return (is_setting && !memchr(word, '=', length) && !memchr(word, '/', length) &&
            names_a_secret(word, length)) ||
           ends_with(word, length, "Bearer");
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
        size_t value = strcspn(next, BLANKS);
        value = strcspn(next, "'\"\\") < value ? strlen(next) : value;
        if (announces_a_secret(word, length) && !is_long_option(next)) {
            mask(next, value);
        } else if (announces_a_user(word, length)) {
            mask_after_user(next, value);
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
    bool user = false;
    for (size_t at = 0; at < length;) {
        char *argument = arguments + at;
        size_t size = strlen(argument);
        at += size + 1;
        if (secret && !is_long_option(argument)) {
            mask(argument, size);
        } else if (user) {
            mask_after_user(argument, size);
        }
        mask_tokens(argument);
        mask_words(argument);
        mask_inside(argument);
        size = strlen(argument);
        secret = announces_a_secret(argument, size);
        user = announces_a_user(argument, size);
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
