// A library whose constructor runs the program's code, and so does that under the loader's lock.
void in_constructor(void);

__attribute__((constructor)) static void construct(void) {
    in_constructor();
}
