#include "api/formats/workbook/book.h"

#include <ctype.h>
#include <string.h>

#include "api/formats/workbook/xml.h"
#include "core/base/text.h"

// libxml2 leaves an ampersand in an attribute as a reference.
static json_t *attribute_text(const XmlTag *tag, const char *name) {
    Bytes value = xml_attribute(tag, name);
    char text[MEMBER_NAME_BYTES];
    text_format(text, sizeof text, "%.*s", (int)value.size, value.data);
    for (char *at = text; (at = strstr(at, "&#38;")); at++)
        memmove(at + 1, at + strlen("&#38;"), strlen(at + strlen("&#38;")) + 1);
    return json_string(text);
}

static void note_memory(bool failed, Error *error) {
    if (failed)
        error_set(error, ERROR_NO_MEMORY, "out of memory");
}

static void open_in_workbook(void *context, const XmlTag *tag, Error *error) {
    Book *book = context;
    if (strcmp(tag->name, "workbookPr") == 0) {
        Bytes flag = xml_attribute(tag, "date1904");
        book->counts_from_1904 |= bytes_equal(flag, "1") || bytes_equal(flag, "true");
    } else if (strcmp(tag->name, "sheet") == 0 && json_array_size(book->sheets) < MAX_MEMBERS) {
        Bytes state = xml_attribute(tag, "state");
        json_t *sheet = json_pack("{so so sb}", "name", attribute_text(tag, "name"), "id", attribute_text(tag, "id"),
                                  "hidden", state.size > 0 && !bytes_equal(state, "visible"));
        note_memory(json_array_append_new(book->sheets, sheet) != 0, error);
    }
}

// A target is relative to xl/ unless it starts with a slash. The shared parts are also listed by their type.
static void open_in_relationships(void *context, const XmlTag *tag, Error *error) {
    Book *book = context;
    if (strcmp(tag->name, "Relationship") != 0 || json_object_size(book->paths) >= 2 * (size_t)MAX_MEMBERS)
        return;
    Bytes id = xml_attribute(tag, "Id"), target = xml_attribute(tag, "Target"), type = xml_attribute(tag, "Type");
    bool absolute = target.size > 0 && *target.data == '/';
    char path[MEMBER_NAME_BYTES];
    text_format(path, sizeof path, "%s%.*s", absolute ? "" : "xl/", (int)target.size - absolute,
                target.data + absolute);
    note_memory(json_object_setn_new_nocheck(book->paths, id.data, id.size, json_string(path)) != 0, error);
    const char *kind = memrchr(type.data, '/', type.size);
    if (kind)
        note_memory(json_object_setn_new_nocheck(book->paths, kind, (size_t)(type.data + type.size - kind),
                                                 json_string(path)) != 0,
                    error);
}

const Member *book_part(const Book *book, const char *id) {
    const char *path = json_string_value(json_object_get(book->paths, id));
    return path ? member_named(book->parts, path) : NULL;
}

typedef struct {
    Book *book;
    bool in_phonetic; // a guide to pronunciation, which is no part of the text
} StringReader;

static void open_in_strings(void *context, const XmlTag *tag, Error *error) {
    (void)error;
    StringReader *reader = context;
    Book *book = reader->book;
    reader->in_phonetic |= strcmp(tag->name, "rPh") == 0;
    if (strcmp(tag->name, "si") == 0)
        buffer_append(&book->string_starts, &book->strings.size, sizeof(size_t));
}

static void close_in_strings(void *context, const char *name, Bytes text, Error *error) {
    StringReader *reader = context;
    Book *book = reader->book;
    reader->in_phonetic &= strcmp(name, "rPh") != 0;
    if (strcmp(name, "t") == 0 && !reader->in_phonetic)
        buffer_append(&book->strings, text.data, text.size);
    else if (strcmp(name, "si") == 0)
        buffer_append(&book->strings, "", 1);
    note_memory(book->strings.failed || book->string_starts.failed, error);
}

static int built_in_format(size_t id) {
    if ((id >= 14 && id <= 17) || (id >= 27 && id <= 31) || id == 36 || (id >= 50 && id <= 58))
        return SHOWS_DATE;
    if ((id >= 18 && id <= 21) || (id >= 32 && id <= 35) || (id >= 45 && id <= 47))
        return SHOWS_CLOCK;
    return id == 22 ? SHOWS_DATE | SHOWS_CLOCK : 0;
}

// Quoted and escaped letters are shown as they are, and brackets hold a colour or a locale unless they count hours,
// minutes or seconds.
static int custom_format(Bytes code) {
    int shows = 0;
    for (const char *at = code.data, *end = at + code.size; at < end; at++) {
        char letter = (char)tolower((unsigned char)*at);
        if (letter == '"' || letter == '[') {
            const char *close = memchr(at + 1, letter == '"' ? '"' : ']', (size_t)(end - at - 1));
            if (letter == '[' && close && close - at <= 3 && strchr("hHmMsS", at[1]))
                shows |= SHOWS_CLOCK;
            at = close ? close : end - 1;
        } else if (strchr("\\_*", letter)) {
            at += at + 1 < end;
        } else {
            shows |= strchr("yd", letter) ? SHOWS_DATE : strchr("hs", letter) ? SHOWS_CLOCK : 0;
        }
    }
    return shows;
}

typedef struct {
    Book *book;
    json_t *formats; // the flags of each custom format, by its id
    bool in_cell_styles;
} StyleReader;

static void open_in_styles(void *context, const XmlTag *tag, Error *error) {
    StyleReader *reader = context;
    Bytes id = xml_attribute(tag, "numFmtId");
    const json_t *custom = json_object_getn(reader->formats, id.data, id.size);
    if (strcmp(tag->name, "numFmt") == 0 && !custom) {
        json_t *shows = json_integer(custom_format(xml_attribute(tag, "formatCode")));
        note_memory(json_object_setn_new_nocheck(reader->formats, id.data, id.size, shows) != 0, error);
    } else if (strcmp(tag->name, "xf") == 0 && reader->in_cell_styles) {
        char shows = (char)(custom ? json_integer_value(custom) : built_in_format(bytes_count(id)));
        buffer_append(&reader->book->styles, &shows, 1);
        note_memory(reader->book->styles.failed, error);
    }
    reader->in_cell_styles |= strcmp(tag->name, "cellXfs") == 0;
}

static void close_in_styles(void *context, const char *name, Bytes text, Error *error) {
    (void)text, (void)error;
    ((StyleReader *)context)->in_cell_styles &= strcmp(name, "cellXfs") != 0;
}

bool book_open(Book *book, const Members *parts, Error *error) {
    *book = (Book){.parts = parts, .sheets = json_array(), .paths = json_object()};
    StringReader strings = {.book = book};
    StyleReader styles = {.book = book, .formats = json_object()};
    bool read =
        xml_read(member_named(parts, "xl/workbook.xml"), (XmlHandlers){.open = open_in_workbook, .context = book},
                 error) &&
        xml_read(member_named(parts, "xl/_rels/workbook.xml.rels"),
                 (XmlHandlers){.open = open_in_relationships, .context = book}, error) &&
        xml_read(book_part(book, "/sharedStrings"),
                 (XmlHandlers){.open = open_in_strings, .close = close_in_strings, .context = &strings}, error) &&
        xml_read(book_part(book, "/styles"),
                 (XmlHandlers){.open = open_in_styles, .close = close_in_styles, .context = &styles}, error);
    json_decref(styles.formats);
    return read;
}

void book_free(Book *book) {
    json_decref(book->sheets);
    json_decref(book->paths);
    buffer_free(&book->strings);
    buffer_free(&book->string_starts);
    buffer_free(&book->styles);
}
