#include "api/formats/guess/title.h"

#include <ctype.h>
#include <string.h>

#include "api/formats/guess/unit.h"
#include "api/formats/unicode.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { TITLE_BYTES = 256 };

// Of a title's words, the one in the earliest list decides: "frame id" is a frame, and "agent type" a class.
static const struct {
    TitleKind kind;
    const char *words;
} VOCABULARY[] = {
    {TITLE_ERROR, " err error errors sigma std stdev stderr sd unc uncertainty fehler "},
    {TITLE_TIME, " t time times timestamp datetime date elapsed sec secs seconds minutes hours day days year years jd "
                 "jdtdb jdut mjd zeit datum jahr temps tiempo tempo tijd czas fecha время 时间 時間 시간 "},
    {TITLE_CLASS, " type typelabel class species element kind category charge "},
    {TITLE_SCENE,
     " scene run trial case recording experiment video movie simulation episode replicate repeat versuch "},
    {TITLE_FRAME, " frame frames step timestep slice tick iteration "},
    {TITLE_OBJECT, " track trackid trajectory traj particle object obj person agent ped pedestrian atom body planet "
                   "vehicle car bead ball cell fish bird animal individual teilchen "},
    {TITLE_ID, " id pid label name nr "},
    {TITLE_VELOCITY, " v vel velocity speed geschwindigkeit vitesse "},
    {TITLE_OTHER_VECTOR, " acc accel acceleration force field gyro gyroscope magnetic momentum ellipse size heading "},
    {TITLE_POSITION, " pos position positions coord coordinate location center centre centroid com displacement angle "
                     "theta phi distance height weg ort auslenkung winkel "},
};
static const size_t UNLISTED = COUNT_OF(VOCABULARY);

// Letters that an axis is run together with, as in "ax" and "xs", for what is no position.
static const char OTHER_PREFIXES[] = " a b d e f i p ", OTHER_SUFFIXES[] = " s su ";

typedef struct {
    Title title;
    size_t list; // the earliest that has one of its words
    bool is_other_vector;
} Reading;

static bool is_letter(char character) {
    return isalpha((unsigned char)character) || (unsigned char)character >= 0x80;
}

// A run of letters or of digits. "TrackID" and "posX" are two words each.
static size_t word_length(const char *text) {
    if (isdigit((unsigned char)*text))
        return strspn(text, "0123456789");
    size_t length = 1;
    while (is_letter(text[length]) &&
           !(islower((unsigned char)text[length - 1]) && isupper((unsigned char)text[length])))
        length++;
    return length;
}

static size_t list_of(const char *word, size_t length) {
    size_t list = 0;
    while (list < UNLISTED && !is_listed(VOCABULARY[list].words, word, length))
        list++;
    return list;
}

static void note_word(Reading *reading, const char *word) {
    size_t list = list_of(word, strlen(word));
    char *stem = reading->title.stem;
    if (list == UNLISTED || VOCABULARY[list].kind == TITLE_OBJECT)
        text_format(stem + strlen(stem), STEM_BYTES - strlen(stem), "%s", word);
    reading->list = MIN(reading->list, list);
}

// An axis with the rest of its word, as in "vx", "xpos" and "xu". False if the word is none such, as "max".
static bool note_axis(Reading *reading, char axis, const char *rest, size_t length, bool is_suffix) {
    size_t list = list_of(rest, length);
    bool is_other = is_listed(is_suffix ? OTHER_SUFFIXES : OTHER_PREFIXES, rest, length);
    bool is_plain = length == 0 || (length == 1 && *rest == (is_suffix ? 'u' : 'r'));
    if (!strchr("xyz", axis) || (list == UNLISTED && !is_other && !is_plain))
        return false;
    reading->title.axis = axis - 'x';
    reading->title.is_unwrapped = is_plain && is_suffix && length == 1;
    reading->is_other_vector |= is_other;
    reading->list = MIN(reading->list, list);
    return true;
}

static void read_word(Reading *reading, const char *word) {
    size_t length = strlen(word);
    if (list_of(word, length) < UNLISTED || (!note_axis(reading, word[0], word + 1, length - 1, true) &&
                                             !note_axis(reading, word[length - 1], word, length - 1, false)))
        note_word(reading, word);
}

static void read_words(Reading *reading, const char *text) {
    Buffer word = {0};
    for (size_t length; *text; text += length) {
        bool starts_word = is_letter(*text) || isdigit((unsigned char)*text);
        length = starts_word ? word_length(text) : 1;
        buffer_truncate(&word, 0);
        if (starts_word)
            unicode_fold(&word, (Bytes){text, length});
        if (word.size > 0 && !word.failed)
            read_word(reading, word.data);
    }
    buffer_free(&word);
}

static TitleKind kind_of(const Reading *reading, const char *text) {
    const Title *title = &reading->title;
    TitleKind kind = reading->list < UNLISTED ? VOCABULARY[reading->list].kind : TITLE_PLAIN;
    if (title->axis != NO_AXIS && (kind == TITLE_PLAIN || kind == TITLE_OBJECT)) // as in "ball_x"
        return reading->is_other_vector ? TITLE_OTHER_VECTOR : TITLE_POSITION;
    if (kind == TITLE_PLAIN && unit_is_time(title->unit))
        return TITLE_TIME;
    if (kind == TITLE_TIME && strstr(text, "(t)")) // a function of time
        return title->axis == NO_AXIS ? TITLE_PLAIN : TITLE_POSITION;
    if (kind == TITLE_TIME && *text == 'T' && !is_letter(text[1]) && !unit_is_time(title->unit))
        return unit_is_temperature(title->unit) ? TITLE_PLAIN : TITLE_CAPITAL_T;
    return kind;
}

Title title_read(const char *name, const json_t *other_names) {
    Reading reading = {.title = {.axis = NO_AXIS}, .list = UNLISTED};
    char text[TITLE_BYTES], *unit = reading.title.unit;
    text_format(text, sizeof text, "%s", name);
    unit_take(text, unit);
    for (size_t i = 0; !*unit && i < json_array_size(other_names); i++)
        unit_from_header(json_string_value(json_array_get(other_names, i)), name, unit);
    read_words(&reading, text);
    reading.title.kind = kind_of(&reading, text);
    return reading.title;
}
