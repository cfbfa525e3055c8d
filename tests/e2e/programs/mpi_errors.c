// An MPI whose barrier calls the program's error handler.
int MPI_Barrier(void (*handler)(void *));

int MPI_Barrier(void (*handler)(void *)) {
    handler(0);
    return 0;
}
