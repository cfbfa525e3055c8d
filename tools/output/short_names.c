// Fits a C++ name to a column by leaving out words, the least telling first.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tools/output/cxx_names.h"
#include "tools/output/phrases.h"

#define GAP ".."

enum worth {
    TELLS_APART, // the first word, and the first that differs from a name that looked the same
    TELLS_MOST,  // a tile's size, or the last of the template's arguments: often the operation
    TELLS,
    FILLER,
    WORTHS,
};

struct word {
    const char *separator; // it runs up to the text
    const char *text;
    size_t bytes;
    enum worth worth;
    bool kept;
};

// The last word is empty, and follows the closing brackets.
typedef GPUI_ARRAY(struct word) words;

// What so many names in CUDA's libraries and PyTorch hold that it says little of any.
static const char fillers[] =
    " kernel Kernel Kernel2 gpu cuda impl launch nocast func wrapper functor op ReduceOp array"
    " AUnaryFunctor BUnaryFunctor BinaryFunctor TensorListMetadata TensorListScalarListMetadata"
    " TrivialOffsetCalculator LoadWithCast LoadWithoutCast StoreWithCast StoreWithoutCast"
    " CUDAGeneratorImpl grid stride xmma implicit indexed execute segment nhwckrsc optimized"
    " tensorop cudnn true false bool char int long unsigned float double half Half BFloat16 ";

static bool is_filler(const struct word *word) {
    char *spaced = gpui_format(" %.*s ", (int)word->bytes, word->text);
    bool listed = strstr(fillers, spaced) != NULL;
    free(spaced);
    return listed || strncmp(word->text, "cublas", 6) == 0 || word->bytes < 2 ||
           (isdigit((uint8_t)word->text[0]) && word->bytes <= 3);
}

static bool is_tile_size(const struct word *word) {
    const char *by = memchr(word->text, 'x', word->bytes);
    return by && by > word->text && isdigit((uint8_t)by[-1]) && isdigit((uint8_t)by[1]);
}

static words split(const char *name) {
    words found = {0};
    for (bool ended = false; !ended;) {
        struct word *word = GPUI_APPEND(found);
        word->separator = name;
        while (*name && !gpui_is_word_byte(*name)) {
            name++;
        }
        for (word->text = name; gpui_is_word_byte(*name); name++) {
            word->bytes++;
        }
        ended = !word->bytes;
    }
    return found;
}

static void weigh(words *name) {
    struct word *tile = NULL;
    struct word *last_argument = NULL;
    bool in_template = false;
    for (size_t i = 0; i < name->count; i++) {
        struct word *word = &name->items[i];
        in_template |= word->separator[0] == '<';
        word->worth = is_filler(word) ? FILLER : TELLS;
        tile = !tile && is_tile_size(word) ? word : tile;
        last_argument = in_template && word->worth == TELLS ? word : last_argument;
    }
    if (tile || last_argument) {
        (tile ? tile : last_argument)->worth = TELLS_MOST;
    }
    name->items[0].worth = TELLS_APART;
}

// `other` is another name's bare text.
static void mark_difference(words *name, const char *other) {
    const char *start = name->items[0].separator;
    size_t same = 0;
    while (start[same] && start[same] == other[same]) {
        same++;
    }
    for (size_t i = 0; start[same] != other[same] && i + 1 < name->count; i++) {
        const struct word *word = &name->items[i];
        size_t end = (size_t)(word->text - start) + word->bytes;
        if (end > same || (end == same && gpui_is_word_byte(other[same]))) {
            name->items[i].worth = TELLS_APART;
            break;
        }
    }
}

// With what stands before it: its separator, or a gap.
static size_t columns_of_word(const words *name, size_t at) {
    const struct word *word = &name->items[at];
    if (!word->kept) {
        return 0;
    }
    bool joined = !at || word[-1].kept;
    const char *from = joined ? word->separator : word->text;
    return (joined ? 0 : strlen(GAP)) +
           gpui_columns_of(from, (size_t)(word->text - from) + word->bytes);
}

static void choose(words *name, size_t columns) {
    for (size_t i = 0; i < name->count; i++) {
        name->items[i].kept = i + 1 == name->count;
    }
    size_t used = columns_of_word(name, name->count - 1);
    for (enum worth worth = 0; worth < WORTHS; worth++) {
        for (size_t i = 0; i + 1 < name->count; i++) {
            struct word *word = &name->items[i];
            // A filler is not worth a gap of its own.
            if (word->worth != worth || (worth == FILLER && !word[-1].kept)) {
                continue;
            }
            size_t others = used - columns_of_word(name, i + 1);
            word->kept = true;
            size_t wanted = others + columns_of_word(name, i) + columns_of_word(name, i + 1);
            word->kept = wanted <= columns;
            used = word->kept ? wanted : used;
        }
    }
}

static struct gpui_phrase join(const words *name) {
    struct gpui_phrase phrase = {""};
    for (size_t i = 0; i < name->count; i++) {
        const struct word *word = &name->items[i];
        bool joined = !i || word[-1].kept;
        const char *from = joined ? word->separator : word->text;
        size_t used = strlen(phrase.text);
        if (word->kept) {
            snprintf(phrase.text + used, sizeof phrase.text - used, "%s%.*s", joined ? "" : GAP,
                     (int)(word->text + word->bytes - from), from);
        }
    }
    return phrase;
}

static bool fits(const char *text, size_t columns) {
    return gpui_columns_of(text, strlen(text)) <= columns;
}

// A name in its three lengths, all safe to print.
struct forms {
    char *function;
    char *bare;
    words words;
};

static struct forms forms_of(const char *signature) {
    char *safe = gpui_printable(signature);
    struct forms forms = {.function = gpui_function_name(safe)};
    forms.bare = gpui_bare_name(forms.function);
    forms.words = split(forms.bare);
    weigh(&forms.words);
    free(safe);
    return forms;
}

static struct gpui_phrase longest_that_fits(struct forms *name, size_t columns) {
    if (fits(name->function, columns) || name->words.count == 1) {
        return gpui_fit(name->function, columns);
    }
    choose(&name->words, columns);
    return fits(name->bare, columns) || !name->words.items[0].kept ? gpui_fit(name->bare, columns)
                                                                   : join(&name->words);
}

void gpui_fit_functions(const char *const *names, size_t count, size_t columns,
                        struct gpui_phrase *fitted) {
    struct forms *forms = gpui_allocate(count, sizeof *forms);
    for (size_t i = 0; i < count; i++) {
        forms[i] = forms_of(names[i]);
    }
    // A word that is kept for one pair may push out what told another apart.
    bool alike = true;
    for (size_t round = 0; alike && round < count; round++) {
        alike = false;
        for (size_t i = 0; i < count; i++) {
            fitted[i] = longest_that_fits(&forms[i], columns);
            for (size_t j = 0; j < i; j++) {
                if (strcmp(fitted[i].text, fitted[j].text) == 0) {
                    mark_difference(&forms[i].words, forms[j].bare);
                    mark_difference(&forms[j].words, forms[i].bare);
                    alike = true;
                }
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        free(forms[i].function);
        free(forms[i].bare);
        free(forms[i].words.items);
    }
    free(forms);
}

struct gpui_phrase gpui_fit_function(const char *name, size_t columns) {
    struct gpui_phrase fitted = {""};
    gpui_fit_functions(&name, 1, columns, &fitted);
    return fitted;
}
