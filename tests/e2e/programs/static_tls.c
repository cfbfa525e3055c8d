// Takes some of the loader's spare room for thread-local data, as libgomp and jemalloc do.
char *own_data(void);

char *own_data(void) {
    static _Thread_local __attribute__((tls_model("initial-exec"))) char data[64];
    return data;
}
