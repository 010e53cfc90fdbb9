// One pass over an XML part of a workbook, with namespaces left out.
#pragma once

#include "api/formats/unpack.h"

typedef struct {
    const char *name;
    const unsigned char **attributes; // as libxml2 lists them
    int attribute_count;
} XmlTag;

// Either may be NULL, and stops the pass by setting the error. `text` is what lies since the last tag.
typedef struct {
    void (*open)(void *context, const XmlTag *tag, Error *error);
    void (*close)(void *context, const char *name, Bytes text, Error *error);
    void *context;
} XmlHandlers;

// A part that is NULL has no tags.
bool xml_read(const Member *part, XmlHandlers handlers, Error *error);

// Empty if the tag has none of that name.
Bytes xml_attribute(const XmlTag *tag, const char *name);

bool bytes_equal(Bytes bytes, const char *text);
// The whole number that opens the text, at most a billion; 0 for none.
size_t bytes_count(Bytes text);
