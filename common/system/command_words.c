#include "common/system/command_words.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define SEPARATORS "-_."

enum {
    MAX_NAME_BYTES = 64,
    MAX_PART_BYTES = 16,
    MAX_DIGITS_IN_NAME = 3, // as in resnet152
    MAX_ACRONYM_BYTES = 5,
    MAX_FREE_DIGITS = 4, // trailing zeros aside
    MAX_QUANTITY_DIGITS = 12,
    MAX_LISTED_NUMBERS = 8,
};

// Spelling cannot tell a subcommand from a password, nor -solver from -phunter. So these are
// listed.
static const char common_words[] =
    // Subcommands.
    " agent analyze api bench benchmark build chat check compile convert create decode demo deploy"
    " detect device download embed encode eval evaluate exec export extract finetune fit generate"
    " import index infer inference init install launch list load login main mdrun merge optimize"
    " predict prepare preprocess pretrain process profile quantize query render resume run sample"
    " score search segment serve server simulate solve start sweep test time train training"
    " transcribe translate tune upload val validate verify work worker"
    // Parts of option names.
    " arch backend batch beam benchmarks block blocks bs buffer bytes cache channels checkpoint"
    " chunk config context count cpu ctx data dataset debug decay deffnm depth devices dim dir "
    "dtype"
    " epoch epochs every file format gpu gpus grid heads height help hidden host image input"
    " interval iter iterations iters kernel layers len length level limit local log lr master max "
    "mb"
    " memory min mode model ms nb ngl nodes np nproc nsteps ntmpi ntomp num numbodies optimizer out"
    " output per phase port precision rank rate samples seconds seed seq sigint sighup effect size"
    " snapshot solver stage step steps streams threads timeout tokens trainer us verbose version"
    " vocab warmup weights width workers world"
    // Values.
    " all auto bf16 bfloat16 cuda double false float float16 float32 fp16 fp32 fp8 gloo half int8"
    " nccl no none off on true yes ";

static const char extensions[] =
    " bin caffemodel cfg ckpt conf csv engine gguf h5 hdf5 ini ipynb jar jl jpg js json jsonl lua"
    " mp4 npy npz onnx parquet pb pkl pl png prototxt pt pth py r rb safetensors sh toml tpr tsv "
    "txt"
    " wav xml yaml yml ";

// Not <ctype.h>, whose answers follow the job's locale.
static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool gpui_word_is_among(const char *word, size_t length, const char *list) {
    for (const char *at = list + 1; *at;) {
        size_t size = strcspn(at, " ");
        if (size == length && strncasecmp(at, word, length) == 0) {
            return true;
        }
        at += size + 1;
    }
    return false;
}

// Of the parts between separators, how many pass the test, and how many there are.
static size_t count_parts(const char *word, size_t length, bool (*test)(const char *, size_t),
                          size_t *parts) {
    size_t passed = 0;
    *parts = 0;
    for (size_t at = 0; at < length; ++*parts) {
        size_t size = strcspn(word + at, SEPARATORS);
        size = size < length - at ? size : length - at;
        passed += test(word + at, size);
        at += size + 1;
    }
    return passed;
}

static bool is_common_part(const char *part, size_t length) {
    return gpui_word_is_among(part, length, common_words);
}

bool gpui_is_common_word(const char *word, size_t length) {
    size_t parts = 0;
    return length && length <= MAX_NAME_BYTES &&
           count_parts(word, length, is_common_part, &parts) == parts;
}

bool gpui_has_common_word(const char *word, size_t length) {
    size_t parts = 0;
    return length <= MAX_NAME_BYTES && count_parts(word, length, is_common_part, &parts);
}

// As "layers", "fp16", "p2p", "saveEngine" or "SOLVER".
static bool is_plain_part(const char *part, size_t length) {
    size_t digits = 0;
    size_t digit_runs = 0;
    size_t capitals = 0;
    size_t odd_capitals = 0;
    for (size_t i = 0; i < length; i++) {
        if (is_digit(part[i])) {
            digits++;
            digit_runs += !i || !is_digit(part[i - 1]);
        } else if (is_upper(part[i])) {
            capitals++;
            odd_capitals += i + 2 >= length || !is_lower(part[i + 1]) || !is_lower(part[i + 2]);
        } else if (!is_lower(part[i])) {
            return false;
        }
    }
    bool is_acronym = capitals + digits == length && length <= MAX_ACRONYM_BYTES;
    return is_common_part(part, length) ||
           (length && length <= MAX_PART_BYTES && digits <= MAX_DIGITS_IN_NAME && digit_runs <= 1 &&
            (!odd_capitals || is_acronym));
}

bool gpui_is_plain_name(const char *word, size_t length) {
    size_t parts = 0;
    return length && length <= MAX_NAME_BYTES &&
           count_parts(word, length, is_plain_part, &parts) == parts;
}

// The end of the harmless number that starts the text, or NULL.
static const char *skip_number(const char *text, bool is_quantity) {
    text += *text == '-' || *text == '+';
    size_t whole = strspn(text, DIGITS);
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    const char *end = text + whole + (fraction ? fraction + 1 : 0);
    if (end == text || whole + fraction > MAX_QUANTITY_DIGITS || (whole > 1 && text[0] == '0')) {
        return NULL;
    }
    const char *first = text + strspn(text, "0.");
    const char *last = end;
    while (last > first && (last[-1] == '0' || last[-1] == '.')) {
        last--;
    }
    uint64_t value = strtoull(text, NULL, 10);
    bool is_power_of_two = !fraction && !(value & (value - 1));
    if (!is_quantity && !is_power_of_two && last - first > MAX_FREE_DIGITS + (whole && fraction)) {
        return NULL;
    }
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
        size_t size = strspn(exponent, DIGITS);
        return size && size <= 2 ? exponent + size : NULL;
    }
    size_t unit = strcspn(end, ",x");
    return gpui_word_is_among(end, unit, " k m g kb mb gb kib mib gib s ms us h % ") ? end + unit
                                                                                     : end;
}

bool gpui_is_harmless_number(const char *word, bool is_quantity) {
    for (int i = 0; i < MAX_LISTED_NUMBERS; i++, word++) {
        word = skip_number(word, is_quantity);
        if (!word || (*word != ',' && *word != 'x')) {
            return word && !*word;
        }
    }
    return false;
}

bool gpui_is_plain_path(const char *word) {
    for (const char *at = word; *at; at++) {
        // Titles have colons, as "ray::Worker", "nginx:" and "kworker/0:1" do.
        bool is_title = *at == ':' && (!at[1] || at[1] == ':' || (at > word && at[-1] == ':') ||
                                       strncmp(word, "kworker/", strlen("kworker/")) == 0);
        // As in /home/ana@example.org/, the home of a domain's user. A login has no such folder.
        bool is_folder = *at == '@' && word[0] == '/' && word[1] != '/' && strchr(at, '/');
        if (!is_lower(*at) && !is_upper(*at) && !is_digit(*at) && (unsigned char)*at < 0x80 &&
            !strchr(SEPARATORS "/+~()[]", *at) && !is_title && !is_folder) {
            return false;
        }
    }
    return word[0] != '\0';
}

bool gpui_has_known_extension(const char *word) {
    const char *dot = strrchr(word, '.');
    return dot && gpui_word_is_among(dot + 1, strlen(dot + 1), extensions);
}

// By its ending, so that --max-tokens and --key-file keep their values.
bool gpui_announces_secret(const char *word, size_t length) {
    static const char endings[] = " secrets token key auth authorization creds cookie signature"
                                  " bearer login pass pwd otp pin code account license ";
    static const char last_parts[] = " pw pat sig jwt psk sas cvv mfa 2fa ";
    static const char anywhere[] = " passw passph secret credential apikey ";
    while (length && strchr(":\"',", word[length - 1])) {
        length--;
    }
    bool found = gpui_word_is_among(word, length, " -p -a -k -w ");
    for (size_t at = 0; !found && length <= MAX_NAME_BYTES && at < length; at++) {
        found = gpui_word_is_among(word + at, length - at, endings) ||
                ((!at || !is_lower(word[at - 1]) || is_upper(word[at])) &&
                 gpui_word_is_among(word + at, length - at, last_parts));
        for (size_t size = 1; !found && at + size <= length; size++) {
            found = gpui_word_is_among(word + at, size, anywhere);
        }
    }
    return found;
}
