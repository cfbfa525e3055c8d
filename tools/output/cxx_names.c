#include "tools/output/cxx_names.h"

#include <ctype.h>
#include <string.h>

static void remove_all(char *text, const char *part) {
    size_t bytes = strlen(part);
    char *out = text;
    for (const char *in = text; *in;) {
        if (strncmp(in, part, bytes) == 0) {
            in += bytes;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

// Drops the return type before a function's name, and its parameters and qualifiers after.
static void keep_only_name(char *function) {
    char *start = function;
    char *parameters = NULL;
    int depth = 0;
    for (char *at = function; *at; at++) {
        if (!depth && *at == ' ' && !parameters &&
            !memmem(start, (size_t)(at - start), "operator", 8)) {
            start = at + 1;
        } else if (!depth && *at == '(' && at > function) {
            parameters = at; // the last list: a lambda's name holds its parent's
        }
        depth += (strchr("<([{", *at) != NULL) - (depth && strchr(">)]}", *at));
    }
    if (parameters) {
        *parameters = '\0';
        memmove(function, start, strlen(start) + 1);
    }
}

char *gpui_function_name(const char *signature) {
    char *name = gpui_format("%s", signature);
    remove_all(name, "(anonymous namespace)::");
    keep_only_name(name);
    return name;
}

// The demangler gives up on the longest names, such as CUTLASS's. Their identifiers follow their
// lengths, and their numbers an "Li".
static char *words_of_mangled(const char *name) {
    char *words = gpui_allocate(strlen(name) + 1, 1);
    char *out = words;
    for (const char *in = name; *in;) {
        bool is_number = strncmp(in, "Li", 2) == 0;
        char *word = (char *)in + (is_number ? 2 : 0);
        if (!isdigit((uint8_t)*word)) {
            size_t reference = *in == 'S' ? strspn(in + 1, "0123456789ABCDEF") : 0; // as in "S12_"
            in += reference && in[1 + reference] == '_' ? 1 + reference : 1;
            continue;
        }
        size_t bytes = is_number ? strspn(word, "0123456789") : strtoul(word, &word, 10);
        bytes = strnlen(word, bytes);
        if (is_number || !islower((uint8_t)*word) || out == words) { // else most likely a namespace
            out = mempcpy(out == words ? out : mempcpy(out, ",", 1), word, bytes);
        }
        in = word + bytes;
    }
    return words;
}

static const char *after_group(const char *opening) {
    int depth = 0;
    do {
        depth += (*opening == '(' || *opening == '{') - (*opening == ')' || *opening == '}');
        opening++;
    } while (*opening && depth);
    return opening;
}

// By custom a class starts with a capital, and tells more than a namespace does.
static char *without_namespace(const char *start, char *end) {
    char *word = end;
    while (word > start && (gpui_is_word_byte(word[-1]) || word[-1] == '_')) {
        word--;
    }
    return word < end && !isupper((uint8_t)*word) ? word : mempcpy(end, "::", 2);
}

char *gpui_bare_name(const char *function_name) {
    if (strncmp(function_name, "_Z", 2) == 0) {
        return words_of_mangled(function_name);
    }
    char *name = gpui_format("%s", function_name);
    remove_all(name, "::operator()");
    remove_all(name, " const");
    char *out = name;
    for (const char *in = name; *in;) {
        if (*in == '(' || strncmp(in, "::{", 3) == 0) {
            in = after_group(in + (*in == '(' ? 0 : 2));
        } else if (strncmp(in, "::", 2) == 0 && strncmp(in, "::kernel<", 9) != 0) {
            out = without_namespace(name, out);
            in += 2;
        } else if (*in == ' ' && out > name && (out[-1] == ',' || in[1] == '>')) {
            in++;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
    return name;
}
