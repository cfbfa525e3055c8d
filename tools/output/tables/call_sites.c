#include "tools/output/tables/call_sites.h"

#include <fnmatch.h>
#include <string.h>

#include "common/python/paths.h"
#include "tools/analysis/scan/callers.h"
#include "tools/trace/own_frame.h"
#include "tools/trace/symbols.h"

enum {
    MAX_SITES = 20,
};

// Frames that only carry a call to the driver: CUDA's libraries, and its runtime linked in.
static const char *const cuda_modules[] = {
    "*/libcuda.so*", "*/libcudart*",   "*/libcublas*",   "*/libcudnn*", "*/libcufft*",
    "*/libcurand*",  "*/libcusparse*", "*/libcusolver*", "*/libcupti*",
};
static const char *const cuda_functions[] = {
    "cuda[A-Z]*", "cudaError cuda[A-Z]*", "*cudart*", "__cudaLaunch*", "*__device_stub_*",
};

// Code that the user did not write: the system's, Python's, and inline functions of toolkits.
static const char *const library_names[] = {
    "libc.so*",   "libc-*",  "libstdc++*",  "libpthread*", "libgomp*", "libffi*",
    "libpython*", "python",  "python[23]*", "libnccl*",    "libmpi*",  "libcublas*",
    "libtorch*",  "libc10*", "*xla_*",      "libjax*",
};
static const char *const library_files[] = {"/usr/include/*", "*/include/c++/*",
                                            "*/cuda*/include/*", "*/cuda_runtime*.h",
                                            "*.cudafe1.stub.c"};

static bool matches_any(const char *text, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], text, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_cuda(const struct gpui_frame *frame) {
    const char *function = frame->symbol.function;
    // To match is slow, and most frames have nothing of what all the patterns have.
    return frame->symbol.language == GPUI_NATIVE &&
           ((strstr(frame->module, "/libcu") &&
             matches_any(frame->module, cuda_modules, GPUI_COUNT_OF(cuda_modules))) ||
            (function[0] && matches_any(function, cuda_functions, GPUI_COUNT_OF(cuda_functions))));
}

static void append_frames(struct gpui_process *process, uint64_t stack_id,
                          struct gpui_call_site *site) {
    struct gpui_stack stack = gpui_stack_of(&process->names, stack_id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct gpui_module *module = gpui_module_of(&process->names, stack.frames[i].module);
        const gpui_symbols *symbols = gpui_resolve(process, stack.frames[i]);
        for (size_t j = 0; j < symbols->count; j++) {
            *GPUI_APPEND(site->frames) = (struct gpui_frame){
                symbols->items[j], module ? module->path : "", stack.frames[i].address};
        }
    }
}

static void drop_cuda_frames(struct gpui_call_site *site) {
    // Up to the last of CUDA's frames, across nameless ones; a named one is the program's.
    size_t first = 0;
    for (size_t i = 0; i + 1 < site->frames.count; i++) {
        if (is_cuda(&site->frames.items[i])) {
            first = i + 1;
        } else if (site->frames.items[i].symbol.function[0]) {
            break;
        }
    }
    if (first) {
        site->frames.count -= first;
        memmove(site->frames.items, site->frames.items + first,
                site->frames.count * sizeof *site->frames.items);
    }
}

// Among the frames from `from` on, which are those of the stack.
static void find_first_shown(const struct gpui_process *process, uint64_t stack, size_t from,
                             struct gpui_call_site *site) {
    struct gpui_symbol own;
    bool has_own = gpui_own_python_frame(process, stack, &own);
    for (size_t i = from; has_own && i < site->frames.count; i++) {
        const struct gpui_frame *frame = &site->frames.items[i];
        if (frame->module == own.file && frame->address == own.line) {
            site->first_shown = i;
            return;
        }
    }
}

struct gpui_call_site gpui_resolve_site(struct gpui_process *process, uint64_t api,
                                        uint64_t stack) {
    struct gpui_call_site site = {.api = gpui_api_of(&process->names, api)};
    append_frames(process, stack, &site);
    drop_cuda_frames(&site);
    find_first_shown(process, stack, 0, &site);
    return site;
}

void gpui_add_caller(struct gpui_process *process, uint64_t caller, struct gpui_call_site *site) {
    size_t from = site->frames.count;
    append_frames(process, caller, site);
    find_first_shown(process, caller, from, site);
}

bool gpui_is_worth_showing(const struct gpui_call_site *site, const struct gpui_frame *frame) {
    const struct gpui_symbol *first = &site->frames.items[site->first_shown].symbol;
    return first->language != GPUI_PYTHON ||
           (frame->symbol.language == GPUI_PYTHON &&
            (gpui_python_origin_of(frame->symbol.file) == GPUI_PYTHON_OWN ||
             strcmp(frame->symbol.file, first->file) == 0));
}

static bool is_library(const struct gpui_frame *frame) {
    return !frame->module[0] || is_cuda(frame) || strstr(frame->module, "-packages/") ||
           matches_any(gpui_base_name(frame->module), library_names,
                       GPUI_COUNT_OF(library_names)) ||
           matches_any(frame->symbol.file, library_files, GPUI_COUNT_OF(library_files));
}

// A Python line needs no file to be opened.
bool gpui_own_frame(struct gpui_process *process, uint64_t stack, struct gpui_frame *own) {
    if (gpui_own_python_frame(process, stack, &own->symbol)) {
        own->module = own->symbol.file;
        own->address = own->symbol.line;
        return true;
    }
    struct gpui_call_site site = gpui_resolve_site(process, 0, stack);
    size_t at = 0;
    while (at < site.frames.count && is_library(&site.frames.items[at])) {
        at++;
    }
    bool is_found = at < site.frames.count;
    if (is_found) {
        *own = site.frames.items[at];
    }
    free(site.frames.items);
    return is_found;
}

static int by_total_falling(const void *left, const void *right) {
    const struct gpui_call_site *a = left;
    const struct gpui_call_site *b = right;
    return GPUI_ORDER(b->total_ns, a->total_ns);
}

// The site that is like `found`, whose frames it takes over.
static struct gpui_call_site *merge_site(gpui_call_sites *sites, struct gpui_intern *index,
                                         struct gpui_call_site found) {
    uint64_t identity[5 + 2 * GPUI_SITE_FRAMES] = {(uintptr_t)found.api, found.result,
                                                   found.device};
    for (size_t i = 0; i < found.frames.count && i < GPUI_SITE_FRAMES; i++) {
        identity[5 + 2 * i] = (uintptr_t)found.frames.items[i].module;
        identity[6 + 2 * i] = found.frames.items[i].address;
    }
    if (found.first_shown) { // one place in a framework serves many lines of its user
        const struct gpui_frame *own = &found.frames.items[found.first_shown];
        identity[3] = gpui_hash(own->module, strlen(own->module));
        identity[4] = own->address;
    }
    struct gpui_call_site *site = GPUI_KEYED(*sites, *index, identity, sizeof identity);
    if (site->api) {
        free(found.frames.items);
    } else {
        *site = found;
    }
    return site;
}

static gpui_call_sites find_failed(const struct gpui_profile *profile,
                                   const gpui_called_for *called) {
    gpui_call_sites sites = {0};
    struct gpui_intern index = {0};
    for (size_t i = 0; i < profile->failures.count; i++) {
        const struct gpui_failure *failure = &profile->failures.items[i];
        struct gpui_call_site found =
            gpui_resolve_site(profile->process, failure->api, failure->stack);
        gpui_add_caller(profile->process, gpui_caller_of_failure(called, failure), &found);
        found.result = failure->result;
        found.device = failure->device;
        merge_site(&sites, &index, found)->calls += failure->count;
    }
    gpui_intern_free(&index);
    return sites;
}

static void add_range(struct gpui_call_site *site, const struct gpui_calls_in_range *found) {
    size_t at = 0;
    while (at < site->ranges.count && site->ranges.items[at].kind != found->kind) {
        at++;
    }
    struct gpui_calls_in_range *sum =
        at < site->ranges.count ? &site->ranges.items[at] : GPUI_APPEND(site->ranges);
    sum->kind = found->kind;
    sum->calls += found->calls;
    sum->total_ns += found->total_ns;
}

static int by_time_in_range_falling(const void *left, const void *right) {
    const struct gpui_calls_in_range *a = left;
    const struct gpui_calls_in_range *b = right;
    int order = GPUI_ORDER(b->total_ns, a->total_ns);
    return order ? order : GPUI_ORDER(a->kind, b->kind);
}

// `places` has each stack's site, + 1.
static void add_ranges(gpui_call_sites *sites, struct gpui_intern *places,
                       const struct gpui_ranges *ranges) {
    for (size_t i = 0; i < ranges->calls.count; i++) {
        const struct gpui_calls_in_range *found = &ranges->calls.items[i];
        uint64_t place = *gpui_lookup(places, &found->stack_key, sizeof found->stack_key);
        if (place && place <= sites->count) {
            add_range(&sites->items[place - 1], found);
        }
    }
    for (size_t i = 0; i < sites->count; i++) {
        GPUI_SORT(sites->items[i].ranges, by_time_in_range_falling);
    }
}

static void free_site(struct gpui_call_site *site) {
    free(site->frames.items);
    free(site->ranges.items);
}

// First those that were made for a caller, and then what is left of each stack.
static struct gpui_calls_for_caller take_part(struct gpui_table *left,
                                              const gpui_called_for *called, size_t number) {
    if (number >= called->count) {
        const struct gpui_row *row = &left->rows.items[number - called->count];
        return (struct gpui_calls_for_caller){
            .kind = {.stack = row->key >> 16, .api = (uint16_t)row->key},
            .calls = row->calls,
            .total_ns = row->times.total_ns,
            .max_ns = row->times.max_ns};
    }
    struct gpui_calls_for_caller part = called->items[number];
    struct gpui_row *row = gpui_table_row(left, part.kind.stack << 16 | (uint16_t)part.kind.api);
    row->calls = gpui_between(part.calls, row->calls);
    row->times.total_ns = gpui_between(part.total_ns, row->times.total_ns);
    return part;
}

static gpui_call_sites find_slowest(const struct gpui_profile *profile,
                                    const gpui_called_for *called,
                                    const struct gpui_ranges *ranges) {
    gpui_call_sites sites = {0};
    struct gpui_intern index = {0};
    struct gpui_intern places = {0};
    struct gpui_table left = {0}; // what has not been given to a site
    for (size_t i = 0; i < profile->stacks.rows.count; i++) {
        const struct gpui_row *row = &profile->stacks.rows.items[i];
        *gpui_table_row(&left, row->key) = (struct gpui_row){
            .key = row->key,
            .calls = row->calls,
            .times = {.total_ns = row->times.total_ns, .max_ns = row->times.max_ns}};
    }
    for (size_t i = 0; i < called->count + profile->stacks.rows.count; i++) {
        struct gpui_calls_for_caller part = take_part(&left, called, i);
        if (!part.calls) {
            continue;
        }
        struct gpui_call_site found =
            gpui_resolve_site(profile->process, part.kind.api, part.kind.stack);
        gpui_add_caller(profile->process, part.caller, &found);
        struct gpui_call_site *site = merge_site(&sites, &index, found);
        site->calls += part.calls;
        site->total_ns += part.total_ns;
        site->max_ns = gpui_max(site->max_ns, part.max_ns);
        uint64_t key = part.kind.stack << 16 | (uint16_t)part.kind.api;
        *gpui_lookup(&places, &key, sizeof key) = (uint64_t)(site - sites.items) + 1;
    }
    gpui_table_free(&left);
    add_ranges(&sites, &places, ranges);
    gpui_intern_free(&places);
    gpui_intern_free(&index);
    GPUI_SORT(sites, by_total_falling);
    for (; sites.count > MAX_SITES; sites.count--) {
        free_site(&sites.items[sites.count - 1]);
    }
    return sites;
}

static void free_list(gpui_call_sites *sites) {
    for (size_t i = 0; i < sites->count; i++) {
        free_site(&sites->items[i]);
    }
    free(sites->items);
}

struct gpui_sites gpui_find_sites(const struct gpui_profile *profile, bool with_tables) {
    struct gpui_sites sites = {0};
    if (!with_tables && !profile->failures.count) {
        return sites;
    }
    gpui_called_for called = gpui_tally_by_caller(profile);
    if (with_tables) {
        sites.ranges = gpui_time_ranges(profile->process);
        sites.slowest = find_slowest(profile, &called, &sites.ranges);
    }
    sites.failed = find_failed(profile, &called);
    GPUI_MAP_FREE(called);
    return sites;
}

void gpui_sites_free(struct gpui_sites *sites) {
    free_list(&sites->slowest);
    free_list(&sites->failed);
    gpui_ranges_free(&sites->ranges);
}
