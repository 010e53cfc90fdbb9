#include "api/formats/workbook/xml.h"

#include <libxml/parser.h>
#include <string.h>

#include "core/base/numbers.h"

enum { CHUNK_BYTES = 1 << 16, LARGEST_COUNT = 1000000000 };
enum { ATTRIBUTE_NAME, ATTRIBUTE_START = 3, ATTRIBUTE_END, ATTRIBUTE_FIELDS };

typedef struct {
    XmlHandlers handlers;
    Buffer text;
    Error error;
} Pass;

static void on_open(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int namespace_count,
                    const xmlChar **namespaces, int attribute_count, int defaulted_count, const xmlChar **attributes) {
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted_count;
    Pass *pass = context;
    buffer_truncate(&pass->text, 0);
    XmlTag tag = {.name = (const char *)name, .attributes = attributes, .attribute_count = attribute_count};
    if (pass->handlers.open && !pass->error.code)
        pass->handlers.open(pass->handlers.context, &tag, &pass->error);
}

static void on_close(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri) {
    (void)prefix, (void)uri;
    Pass *pass = context;
    if (pass->handlers.close && !pass->error.code)
        pass->handlers.close(pass->handlers.context, (const char *)name, buffer_bytes(&pass->text), &pass->error);
}

static void on_text(void *context, const xmlChar *text, int size) {
    buffer_append(&((Pass *)context)->text, text, (size_t)size);
}

// A DOCTYPE could declare entities, and no spreadsheet writes one.
static bool has_doctype(Bytes xml) {
    return memmem(xml.data, xml.size, "<!DOCTYPE", strlen("<!DOCTYPE")) != NULL;
}

bool xml_read(const Member *part, XmlHandlers handlers, Error *error) {
    if (!part)
        return true;
    Bytes xml = buffer_bytes(&part->contents);
    Pass pass = {.handlers = handlers};
    xmlSAXHandler events = {.initialized = XML_SAX2_MAGIC,
                            .startElementNs = on_open,
                            .endElementNs = on_close,
                            .characters = on_text,
                            .ignorableWhitespace = on_text,
                            .cdataBlock = on_text};
    xmlParserCtxt *parser = xmlCreatePushParserCtxt(&events, &pass, NULL, 0, NULL);
    if (!parser)
        return FAIL_NO_MEMORY(error);
    // Read as UTF-8 whatever it declares, so that a DOCTYPE cannot hide in another encoding.
    xmlCtxtUseOptions(parser, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_IGNORE_ENC);
    buffer_extend(&pass.text, 0);
    bool sound = xml.size > 0 && !has_doctype(xml) && !memchr(xml.data, '\0', xml.size);
    for (size_t at = 0; sound && !pass.error.code && at < xml.size; at += CHUNK_BYTES)
        sound = xmlParseChunk(parser, xml.data + at, (int)MIN(xml.size - at, CHUNK_BYTES),
                              at + CHUNK_BYTES >= xml.size) == 0;
    if (pass.text.failed)
        error_set(&pass.error, ERROR_NO_MEMORY, "out of memory");
    else if (!sound && !pass.error.code)
        error_set(&pass.error, ERROR_INVALID, "the workbook is damaged, in %.80s; save it again, or as CSV",
                  part->name);
    xmlFreeDoc(parser->myDoc);
    xmlFreeParserCtxt(parser);
    buffer_free(&pass.text);
    if (pass.error.code)
        *error = pass.error;
    return !pass.error.code;
}

Bytes xml_attribute(const XmlTag *tag, const char *name) {
    for (int i = 0; i < tag->attribute_count; i++) {
        const char **fields = (const char **)tag->attributes + (size_t)i * ATTRIBUTE_FIELDS;
        if (strcmp(fields[ATTRIBUTE_NAME], name) == 0)
            return (Bytes){fields[ATTRIBUTE_START], (size_t)(fields[ATTRIBUTE_END] - fields[ATTRIBUTE_START])};
    }
    return (Bytes){"", 0};
}

bool bytes_equal(Bytes bytes, const char *text) {
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

size_t bytes_count(Bytes text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size && text.data[i] >= '0' && text.data[i] <= '9'; i++)
        count = MIN(10 * count + (size_t)(text.data[i] - '0'), LARGEST_COUNT);
    return count;
}
