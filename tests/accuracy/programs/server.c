// A data server on a loopback port, whose clients share one fixed byte rate as they would a link.
// It prints its port. A request is a count of bytes.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/accuracy/programs/work.h"

enum {
    PIECE_BYTES = 64 * KIB,
    NS_PER_BYTE = 5, // far below what loopback carries, so that no core is the limit
};

static void wait_for_link(int64_t size_bytes) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int64_t free_ns;
    pthread_mutex_lock(&lock);
    int64_t time_ns = now_ns();
    free_ns = (free_ns > time_ns ? free_ns : time_ns) + size_bytes * NS_PER_BYTE;
    int64_t sent_ns = free_ns;
    pthread_mutex_unlock(&lock);
    sleep_until(sent_ns);
}

static bool answer(int client, int64_t left_bytes) {
    static const char piece[PIECE_BYTES];
    while (left_bytes > 0) {
        int64_t size_bytes = left_bytes < PIECE_BYTES ? left_bytes : PIECE_BYTES;
        wait_for_link(size_bytes);
        ssize_t sent_bytes = send(client, piece, (size_t)size_bytes, MSG_NOSIGNAL);
        if (sent_bytes <= 0) {
            return false;
        }
        left_bytes -= sent_bytes;
    }
    return true;
}

static void *serve(void *descriptor) {
    int client = (int)(intptr_t)descriptor;
    int64_t size_bytes = 0;
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    while (recv(client, &size_bytes, sizeof size_bytes, MSG_WAITALL) == sizeof size_bytes &&
           answer(client, size_bytes)) {
    }
    close(client);
    return NULL;
}

int main(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size_bytes = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0, "socket");
    require(bind(listener, (struct sockaddr *)&address, size_bytes) == 0 &&
                listen(listener, SOMAXCONN) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size_bytes) == 0,
            "listen");
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        require(client >= 0, "accept");
        start_thread(serve, (void *)(intptr_t)client);
    }
}
