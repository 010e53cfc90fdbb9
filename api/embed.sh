#!/bin/sh
# Prints the C source of EMBEDDED_FILES (embedded.h). Each argument is PATH or PATH=SOURCE.
set -eu
echo '#include "api/embedded.h"'
index=0
table=
for entry; do
    index=$((index + 1))
    start=embedded_start_$index end=embedded_end_$index
    printf '__asm__(".pushsection .rodata\\n%s: .incbin \\"%s\\"\\n%s: .byte 0\\n.popsection");\n' \
        "$start" "${entry#*=}" "$end"
    echo "extern const char $start[] __attribute__((visibility(\"hidden\")));"
    echo "extern const char $end[] __attribute__((visibility(\"hidden\")));"
    table="$table{\"${entry%%=*}\", $start, $end}, "
done
echo "const EmbeddedFile EMBEDDED_FILES[] = {$table{0}};"
