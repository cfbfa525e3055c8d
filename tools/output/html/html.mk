# The assembler reads the page's source, and the compiler's own list of dependencies misses that.
$(call objects,tools/output/html/assets.c): $(wildcard tools/output/html/page/* third_party/uplot/*)
