// A library that the plug-in depends on, where its RTLD_NEXT look-up must end.
int plugin_layer(void);

int plugin_layer(void) {
    return 2;
}
