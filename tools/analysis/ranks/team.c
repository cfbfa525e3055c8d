#include "tools/analysis/ranks/team.h"

#include "common/system/clock.h"
#include "tools/analysis/ranks/matching.h"
#include "tools/analysis/report.h"
#include "tools/trace/cursor.h"

// The wall clocks of a cluster's hosts agree far better than this.
#define MAX_CLOCK_SKEW_NS (60 * GPUI_SECOND)

static bool is_rank(const struct gpui_process *process) {
    return process->header.rank >= 0 && process->header.world_size > 1 && gpui_gave_work(process);
}

static bool may_be_of_one_job(const struct gpui_process *a, const struct gpui_process *b) {
    uint64_t slack_ns = gpui_same_host(a, b) ? 0 : MAX_CLOCK_SKEW_NS;
    return a->header.launch_id == b->header.launch_id &&
           a->header.world_size == b->header.world_size &&
           a->header.launchers == b->header.launchers &&
           gpui_process_wall_start_ns(a) < b->end_ns + (uint64_t)b->wall_offset_ns + slack_ns &&
           gpui_process_wall_start_ns(b) < a->end_ns + (uint64_t)a->wall_offset_ns + slack_ns;
}

static bool are_siblings(const struct gpui_process *a, const struct gpui_process *b) {
    return a->header.parent_pid == b->header.parent_pid &&
           a->header.pid_namespace == b->header.pid_namespace && gpui_same_host(a, b);
}

static bool fit_together(const struct gpui_team *a, const struct gpui_team *b, bool as_siblings) {
    const struct gpui_process *first = a->members.items[0]->process;
    const struct gpui_process *second = b->members.items[0]->process;
    if (!may_be_of_one_job(first, second) || (as_siblings && !are_siblings(first, second))) {
        return false;
    }
    for (size_t i = 0; i < b->members.count; i++) {
        if (gpui_find_rank(a, (uint64_t)b->members.items[i]->process->header.rank)) {
            return false;
        }
    }
    return true;
}

static int by_rank(const void *left, const void *right) {
    return GPUI_ORDER((*(struct gpui_player *const *)left)->process->header.rank,
                      (*(struct gpui_player *const *)right)->process->header.rank);
}

static void free_team(struct gpui_team *team) {
    free((void *)team->members.items);
    free(team);
}

static uint64_t distance_ns(const struct gpui_team *a, const struct gpui_team *b) {
    uint64_t a_ns = gpui_process_wall_start_ns(a->members.items[0]->process);
    uint64_t b_ns = gpui_process_wall_start_ns(b->members.items[0]->process);
    return gpui_max(a_ns, b_ns) - gpui_min(a_ns, b_ns);
}

// Joins those that started within `reach_ns` of each other.
static void join_teams(struct gpui_roll *roll, bool as_siblings, uint64_t reach_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < roll->teams.count; i++) {
        struct gpui_team *team = roll->teams.items[i];
        size_t home = 0;
        while (home < kept && (distance_ns(roll->teams.items[home], team) > reach_ns ||
                               !fit_together(roll->teams.items[home], team, as_siblings))) {
            home++;
        }
        if (home == kept) {
            roll->teams.items[kept++] = team;
            continue;
        }
        for (size_t j = 0; j < team->members.count; j++) {
            *GPUI_APPEND(roll->teams.items[home]->members) = team->members.items[j];
        }
        GPUI_SORT(roll->teams.items[home]->members, by_rank);
        free_team(team);
    }
    roll->teams.count = kept;
}

// From the second half of the run, since a rank may touch GPU 0 before it chooses its own.
static const struct gpui_device *working_gpu(struct gpui_process *process) {
    uint64_t starts_ns[] = {process->header.anchor_ns / 2 + process->end_ns / 2, 0};
    uint64_t device = 0;
    for (size_t i = 0; !device && i < GPUI_COUNT_OF(starts_ns); i++) {
        struct gpui_cursor *cursor =
            gpui_cursor_open(process, 1 << GPUI_CALL_LAUNCH | 1 << GPUI_CALL_COPY, starts_ns[i]);
        const struct gpui_event *event = gpui_cursor_next(cursor);
        device = event ? event->fields.call.device : 0;
        gpui_cursor_close(cursor);
    }
    return gpui_device_of(&process->names, device);
}

static void enlist(struct gpui_team *team) {
    for (size_t i = 0; i < team->members.count; i++) {
        struct gpui_player *player = team->members.items[i];
        player->team = team;
        player->place = i;
        player->gpu = working_gpu(player->process);
        size_t first = 0;
        while (!gpui_same_host(team->members.items[first]->process, player->process)) {
            first++;
        }
        player->host = first == i ? team->hosts++ : team->members.items[first]->host;
    }
}

struct gpui_roll *gpui_call_roll(const gpui_processes *run, const char *step_name) {
    struct gpui_roll *roll = gpui_allocate(1, sizeof *roll);
    roll->run = run;
    roll->step_name = step_name;
    for (size_t i = 0; i < run->count; i++) {
        if (!gpui_is_host_recording(run->items[i])) {
            *GPUI_APPEND(roll->players) =
                (struct gpui_player){.process = run->items[i], .roll = roll};
        }
    }
    for (size_t i = 0; i < roll->players.count; i++) {
        if (is_rank(roll->players.items[i].process)) {
            struct gpui_team *team = gpui_allocate(1, sizeof *team);
            *GPUI_APPEND(team->members) = &roll->players.items[i];
            *GPUI_APPEND(roll->teams) = team;
        }
    }
    // Not every launcher names its jobs, so two at once are told apart by their parents first.
    join_teams(roll, true, UINT64_MAX);
    // The nearest in time first, or a run with a host missing would take one from its rerun.
    for (uint64_t reach_ns = GPUI_SECOND; reach_ns < MAX_CLOCK_SKEW_NS; reach_ns *= 4) {
        join_teams(roll, false, reach_ns);
    }
    join_teams(roll, false, UINT64_MAX);
    size_t kept = 0;
    for (size_t i = 0; i < roll->teams.count; i++) {
        struct gpui_team *team = roll->teams.items[i];
        if (team->members.count > 1) {
            enlist(team);
            gpui_match_exchanges(team);
            roll->teams.items[kept++] = team;
        } else {
            free_team(team);
        }
    }
    roll->teams.count = kept;
    return roll;
}

void gpui_roll_free(struct gpui_roll *roll) {
    for (size_t i = 0; i < roll->players.count; i++) {
        struct gpui_player *player = &roll->players.items[i];
        gpui_span_log_free(&player->waits[0]);
        gpui_span_log_free(&player->waits[1]);
        free(player->standing.culprit);
        gpui_drop_prepared_report(player);
    }
    for (size_t i = 0; i < roll->teams.count; i++) {
        free_team(roll->teams.items[i]);
    }
    free(roll->players.items);
    free((void *)roll->teams.items);
    free(roll);
}

const struct gpui_player *gpui_find_rank(const struct gpui_team *team, uint64_t rank) {
    for (size_t i = 0; i < team->members.count; i++) {
        if ((uint64_t)team->members.items[i]->process->header.rank == rank) {
            return team->members.items[i];
        }
    }
    return NULL;
}

bool gpui_are_teammates(const struct gpui_player *player, const struct gpui_process *other) {
    const struct gpui_player *found =
        player && player->team && other ? gpui_find_rank(player->team, (uint64_t)other->header.rank)
                                        : NULL;
    return found && found->process == other;
}
