// The places in the program whose calls took longest, or failed.
#ifndef GPUI_OUTPUT_TABLES_CALL_SITES_H
#define GPUI_OUTPUT_TABLES_CALL_SITES_H

#include "tools/analysis/scan/profile.h"
#include "tools/output/tables/ranges.h"

enum {
    // A site is told from another by this many frames: the first is often a thin wrapper.
    GPUI_SITE_FRAMES = 3
};

// Its strings belong to the process.
struct gpui_frame {
    struct gpui_symbol symbol;
    const char *module;
    uint64_t address;
};

struct gpui_call_site {
    const struct gpui_api_name *api;
    uint64_t calls; // exact for slow calls, and scaled up from a sample for fast ones
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t result; // these two: of calls that failed
    uint64_t device;
    GPUI_ARRAY(struct gpui_frame) frames; // from the program's own code outwards
    size_t first_shown;                   // of those: the user's own Python line, or else 0
    GPUI_ARRAY(struct gpui_calls_in_range) ranges; // the innermost around its calls, largest first
};

typedef GPUI_ARRAY(struct gpui_call_site) gpui_call_sites;

// All zeros is none.
struct gpui_sites {
    struct gpui_ranges ranges;
    gpui_call_sites slowest; // the largest totals first
    gpui_call_sites failed;  // every one, in the order of their first failure
};

// Opens the program's files. Without `with_tables`, it finds only the sites of failed calls.
struct gpui_sites gpui_find_sites(const struct gpui_profile *profile, bool with_tables);
void gpui_sites_free(struct gpui_sites *sites);

// One call from one stack, with no counts. Its caller frees `frames.items`.
struct gpui_call_site gpui_resolve_site(struct gpui_process *process, uint64_t api, uint64_t stack);

// Appends the frames of the Python thread that waited for the site's, if `caller` is not 0.
void gpui_add_caller(struct gpui_process *process, uint64_t caller, struct gpui_call_site *site);

// Outside the user's own Python line, only their own lines are.
bool gpui_is_worth_showing(const struct gpui_call_site *site, const struct gpui_frame *frame);

// The user's own innermost frame. False if the stack has only native libraries' frames.
bool gpui_own_frame(struct gpui_process *process, uint64_t stack, struct gpui_frame *own);

static inline const char *gpui_familiar_name(const struct gpui_api_name *api) {
    return api->runtime_name[0] ? api->runtime_name : api->name;
}

#endif
