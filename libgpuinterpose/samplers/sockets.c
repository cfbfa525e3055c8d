#include "libgpuinterpose/samplers/sockets.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/system/intern.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/samplers/pace.h"

enum {
    STATE_LISTEN = 0x0A,
    PORTS = 1 << 16,
    MAX_KNOWN = 4096,
    WORD_DIGITS = 8,
};

// The kernel walks a table of all connections for this, which takes milliseconds on a large host.
#define TABLE_CORE_SHARE 0.001

static struct {
    struct gpui_intern known; // by inode; value: the wait, and above it the address's text
    struct gpui_pace pace;
} sockets;

// The table writes an address as 32-bit words in the host's byte order.
static uint32_t name_peer(const char *hex) {
    uint32_t words[4] = {0};
    size_t count = strcspn(hex, ":") / WORD_DIGITS;
    for (size_t i = 0; i < count && i < 4; i++) {
        char word[WORD_DIGITS + 1] = "";
        memcpy(word, hex + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof address);
    char text[sizeof address + 32];
    snprintf(text, sizeof text, "%s port %lu", address,
             strtoul(hex + strcspn(hex, ":") + 1, NULL, 16));
    return gpui_name_sampled(text, true);
}

// Listeners come first in the table, and an accepted socket has its listener's port.
static struct gpui_blocker look_up(const char *folder, bool version_6, uint64_t inode) {
    char line[256];
    snprintf(line, sizeof line, "%s/net/tcp%s", folder, version_6 ? "6" : "");
    struct gpui_blocker blocker = {0};
    FILE *table = fopen(line, "rce");
    if (!table) {
        return blocker;
    }
    uint8_t listening[PORTS / 8] = {0};
    while (!blocker.wait && fgets(line, sizeof line, table)) {
        char local[48];
        char remote[48];
        char state[8];
        char number[24];
        if (sscanf(line, "%*s %47s %47s %7s %*s %*s %*s %*s %*s %23s", local, remote, state,
                   number) != 4 ||
            !strchr(local, ':') || !strchr(remote, ':')) {
            continue;
        }
        unsigned long port = strtoul(strchr(local, ':') + 1, NULL, 16) % PORTS;
        listening[port / 8] |= (uint8_t)((strtoul(state, NULL, 16) == STATE_LISTEN) << port % 8);
        if (strtoull(number, NULL, 10) == inode) {
            bool serves = listening[port / 8] >> port % 8 & 1;
            blocker.wait = serves ? GPUI_WAIT_REQUEST : GPUI_WAIT_NETWORK;
            blocker.on = serves ? 0 : name_peer(remote);
        }
    }
    fclose(table);
    return blocker;
}

static void remember(uint64_t inode, struct gpui_blocker blocker) {
    if (sockets.known.count >= MAX_KNOWN) {
        gpui_intern_free(&sockets.known);
        sockets.known = (struct gpui_intern){0};
    }
    uint32_t id = gpui_intern_add(&sockets.known, &inode, sizeof inode);
    if (id) {
        sockets.known.entries[id - 1].value = (uint64_t)blocker.on << 32 | blocker.wait;
    }
}

static uint32_t find(const char *folder, bool version_6, uint64_t inode) {
    sockets.pace.core_share = TABLE_CORE_SHARE;
    if (gpui_pace_begin(&sockets.pace, false)) {
        struct gpui_blocker found = look_up(folder, version_6, inode);
        gpui_pace_end(&sockets.pace);
        if (found.wait) {
            remember(inode, found);
        }
    }
    return gpui_intern_find(&sockets.known, &inode, sizeof inode);
}

struct gpui_blocker gpui_on_socket(const char *folder, const char *link, uint64_t inode) {
    uint32_t id = gpui_intern_find(&sockets.known, &inode, sizeof inode);
    char protocol[32] = "";
    if (!id && (getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1) <= 0 ||
                strncmp(protocol, "TCP", strlen("TCP")) != 0)) {
        return (struct gpui_blocker){.wait = GPUI_WAIT_PARTNER};
    }
    id = id ? id : find(folder, strcmp(protocol, "TCPv6") == 0, inode);
    if (!id) {
        return (struct gpui_blocker){.wait = GPUI_WAITS};
    }
    uint64_t value = sockets.known.entries[id - 1].value;
    enum gpui_wait wait = (enum gpui_wait)(uint32_t)value;
    return (struct gpui_blocker){.wait = wait, .on = (uint32_t)(value >> 32), .on_sockets = wait};
}
