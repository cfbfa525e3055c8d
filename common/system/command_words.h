// What a single word of a command line is, told from its spelling.
#ifndef GPUI_SYSTEM_COMMAND_WORDS_H
#define GPUI_SYSTEM_COMMAND_WORDS_H

#include <stdbool.h>
#include <stddef.h>

// `list` has a space before and after each word. Case is ignored.
bool gpui_word_is_among(const char *word, size_t length, const char *list);

// Made of common words alone, as "train" or "batch_size" is.
bool gpui_is_common_word(const char *word, size_t length);
bool gpui_has_common_word(const char *word, size_t length);

// Spelt as people spell names, and unlike a random string.
bool gpui_is_plain_name(const char *word, size_t length);

// Numbers, or a short list of them. One that could be a PIN passes only if it `is_quantity`.
bool gpui_is_harmless_number(const char *word, bool is_quantity);

// With nothing of a URL, a setting or a script in it.
bool gpui_is_plain_path(const char *word);
bool gpui_has_known_extension(const char *word);

// Whether what follows must be hidden, however harmless it looks.
bool gpui_announces_secret(const char *word, size_t length);

#endif
