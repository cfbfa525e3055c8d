// Prints paragraphs for a terminal of 100 columns. Names never reach it unescaped.
#ifndef GPUI_OUTPUT_TEXT_H
#define GPUI_OUTPUT_TEXT_H

#include "tools/analysis/phrases.h"

// A paragraph, escaped and broken between words.
void gpui_print_paragraph(const char *format, ...) GPUI_PRINTF(1, 2);

// The same after a short lead, and indented as far.
void gpui_print_item(const char *lead, const char *format, ...) GPUI_PRINTF(2, 3);

#endif
