// Prints a machine's topology.
#ifndef GPUI_OUTPUT_MACHINE_H
#define GPUI_OUTPUT_MACHINE_H

#include "common/format/machine.h"
#include "tools/output/json.h"

void gpui_text_machine(const struct gpui_machine *machine, const char *host);
void gpui_json_machine(struct gpui_json *json, const char *key, const struct gpui_machine *machine,
                       const char *host);

#endif
