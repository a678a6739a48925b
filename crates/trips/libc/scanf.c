/* The `scanf` family. */
typedef struct {
    /* It comes from the file, or if that is null from `text`. */
    FILE *file;
    const char *text;
    long taken;
} Input;

static int peek(Input *in) {
    if (in->file) return ungetc(fgetc(in->file), in->file);
    return in->text[in->taken] ? (unsigned char)in->text[in->taken] : EOF;
}

static int take(Input *in) {
    int byte = in->file ? fgetc(in->file) : peek(in);
    in->taken += byte != EOF;
    return byte;
}

static void skip_space(Input *in) {
    while (isspace(peek(in))) take(in);
}

/* Whether `byte` is in the set that runs from after a `[` up to `end`. */
static bool is_in_set(int byte, const unsigned char *set, const unsigned char *end) {
    bool negated = *set == '^', found = false;
    for (set += negated; set < end; set++) {
        int low = *set;
        if (set[1] == '-' && set + 2 < end) set += 2;
        found |= byte >= low && byte <= *set;
    }
    return found != negated;
}

static bool scan_text(Input *in, char letter, long width, const char *set, const char *set_end, char *to) {
    long length = 0;
    for (int byte; length < width && (byte = peek(in)) != EOF; length++) {
        if (letter == 's' ? isspace(byte) : letter == '[' && !is_in_set(byte, (const void *)set, (const void *)set_end)) break;
        take(in);
        if (to) to[length] = byte;
    }
    if (to && length && letter != 'c') to[length] = 0;
    return letter == 'c' ? length == width : length > 0;
}

/* It takes bytes for as long as they, perhaps with one more digit, make a number. */
static bool scan_number(Input *in, char letter, long width, int bytes, void *to) {
    char text[400] = "", *end;
    bool is_floating = strchr("aefg", tolower(letter));
    int base = letter == 'i' ? 0 : letter == 'o' ? 8 : strchr("xXp", letter) ? 16 : 10;
    for (long length = 0; length < width && length < (long)sizeof text - 2 && peek(in) != EOF && !isspace(peek(in)); length++) {
        text[length] = peek(in), text[length + 1] = '0';
        is_floating ? (void)strtod(text, &end) : (void)strtoul(text, &end, base);
        text[length + 1] = 0;
        if (end <= text + length) {
            text[length] = 0;
            break;
        }
        take(in);
    }
    long integer = 0;
    double floating = is_floating ? parse_floating(text, &end, bytes != 8) : (integer = parse_integer(text, &end, base, strchr("di", letter)));
    if (!to || end == text) return end != text;
    if (!is_floating) store_integer(to, letter == 'p' ? 8 : bytes, integer);
    else if (bytes == 8) *(double *)to = floating;
    else *(float *)to = floating;
    return true;
}

static bool scan_conversion(Input *in, const char **format, va_list *arguments, int *assigned) {
    bool discards = **format == '*';
    *format += discards;
    long width = read_count(format, arguments);
    int bytes = read_length(format);
    char letter = *(*format)++;
    const char *set = *format;
    if (!letter || (letter == '[' && !(*format = strchr(set + (*set == '^') + 1, ']')))) return false;
    *format += letter == '[';
    void *to = discards || letter == '%' ? NULL : va_arg(*arguments, void *);
    if (letter == 'n') return to ? store_integer(to, bytes, in->taken) : (void)0, true;
    if (letter != 'c' && letter != '[') skip_space(in);
    if (letter == '%') return peek(in) == '%' && take(in);
    if (!width) width = letter == 'c' ? 1 : LONG_MAX;
    bool matched = strchr("cs[", letter) ? scan_text(in, letter, width, set, *format - 1, to) : scan_number(in, letter, width, bytes, to);
    *assigned += matched && to;
    return matched;
}

static int scan(Input in, const char *format, va_list arguments) {
    int assigned = 0;
    for (unsigned char wanted; (wanted = *format++);) {
        if (isspace(wanted)) skip_space(&in);
        else if (wanted == '%' ? !scan_conversion(&in, &format, &arguments, &assigned) : peek(&in) != wanted || !take(&in))
            return assigned || peek(&in) != EOF ? assigned : EOF;
    }
    return assigned;
}

int vfscanf(FILE *file, const char *format, va_list arguments) { return scan((Input){file}, format, arguments); }
int vsscanf(const char *text, const char *format, va_list arguments) { return scan((Input){NULL, text}, format, arguments); }
int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }
int scanf(const char *format, ...) WITH_ARGUMENTS(vscanf(format, arguments))
int fscanf(FILE *file, const char *format, ...) WITH_ARGUMENTS(vfscanf(file, format, arguments))
int sscanf(const char *text, const char *format, ...) WITH_ARGUMENTS(vsscanf(text, format, arguments))

