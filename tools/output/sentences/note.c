#include "tools/output/sentences/note.h"

void gpui_add_note(gpui_explanations *notes, const char *name, const char *advice,
                   const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    *GPUI_APPEND(*notes) =
        (struct gpui_explanation){.name = name,
                                  .evidence = gpui_format_list(format, arguments),
                                  .advice = advice ? gpui_format("%s", advice) : NULL};
    va_end(arguments);
}
