/* The `printf` family. */
typedef struct {
    /* It goes to `emit`, or if that is null to `room` bytes at `text`. */
    size_t (*emit)(const void *, size_t, size_t, FILE *);
    FILE *file;
    char *text;
    size_t room, length;
    bool failed;
} Output;

typedef struct {
    bool left, zeros, alternate;
    char sign, letter;
    int width, precision, bytes;
} Conversion;

/* A double has no nonzero digit further than this from its point. */
enum { MOST_DIGITS = 1100, FLOATING_BYTES = MOST_DIGITS + 330 };

static void put(Output *out, const char *text, size_t length) {
    if (out->emit) out->failed |= length && !out->emit(text, length, 1, out->file);
    else if (out->length < out->room) memcpy(out->text + out->length, text, length < out->room - out->length ? length : out->room - out->length);
    out->length += length;
}

static void pad(Output *out, char fill, long count) {
    while (count-- > 0) put(out, &fill, 1);
}

static void put_field(Output *out, const Conversion *how, const char *prefix, long zeros, const char *body, size_t length) {
    long spare = how->width - (long)strlen(prefix) - zeros - (long)length;
    if (how->zeros && !how->left && spare > 0) zeros += spare, spare = 0;
    pad(out, ' ', how->left ? 0 : spare);
    put(out, prefix, strlen(prefix));
    pad(out, '0', zeros);
    put(out, body, length);
    pad(out, ' ', how->left ? spare : 0);
}

/* Writes digits that stop at `end`, and gives their start. Zero has none. */
static char *digits_before(char *end, unsigned long value, unsigned base, bool upper) {
    for (; value; value /= base) *--end = (upper ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
    return end;
}

static void put_integer(Output *out, Conversion *how, unsigned long value) {
    char buffer[24], *end = buffer + sizeof buffer, prefix[3] = "";
    unsigned unused = 64 - 8 * how->bytes, base = how->letter == 'o' ? 8 : tolower(how->letter) == 'x' ? 16 : 10;
    if (how->letter == 'd' || how->letter == 'i') {
        long number = (long)(value << unused) >> unused;
        prefix[0] = number < 0 ? '-' : how->sign;
        value = number < 0 ? -(unsigned long)number : number;
    } else value = value << unused >> unused;
    if (how->alternate && base == 16 && value) prefix[0] = '0', prefix[1] = how->letter;
    char *start = digits_before(end, value, base, how->letter == 'X');
    long zeros = (how->precision < 0 ? 1 : how->precision) - (end - start);
    how->zeros &= how->precision < 0;
    put_field(out, how, prefix, zeros > 0 ? zeros : how->alternate && base == 8, start, end - start);
}

static char *append_exponent(char *to, char letter, int exponent, int least_digits) {
    char buffer[8], *end = buffer + sizeof buffer, *start = digits_before(end, abs(exponent), 10, false);
    while (end - start < least_digits) *--start = '0';
    *to++ = letter;
    *to++ = exponent < 0 ? '-' : '+';
    return mempcpy(to, start, end - start);
}

/* `%e`, `%f` or `%g` of a finite value that is not negative. Gives the end of the text. */
static char *decimal(char *to, double value, const Conversion *how) {
    int precision = how->precision < 0 ? 6 : how->precision > MOST_DIGITS ? MOST_DIGITS : how->precision, exponent = 0;
    bool general = tolower(how->letter) == 'g', scientific = tolower(how->letter) != 'f';
    char *end = to;
    if (general && precision) precision--;
    if (scientific) {
        to[__host_format_double(to, FLOATING_BYTES - 8, value, precision, true)] = 0;
        exponent = atoi((end = strchr(to, 'e')) + 1);
    }
    if (general && exponent >= -4 && exponent <= precision) scientific = false, precision -= exponent;
    if (!scientific) end = to + __host_format_double(to, FLOATING_BYTES - 8, value, precision, false);
    if (how->alternate && !precision) *end++ = '.';
    if (general && !how->alternate && precision) {
        while (end[-1] == '0') end--;
        end -= end[-1] == '.';
    }
    return scientific ? append_exponent(end, 'e', exponent, 2) : end;
}

static char *hexadecimal(char *to, double value, const Conversion *how) {
    int biased = bits_of(value) >> 52, digits = how->precision > MOST_DIGITS ? MOST_DIGITS : how->precision;
    unsigned long mantissa = (bits_of(value) & ((1ul << 52) - 1)) | (unsigned long)(biased != 0) << 52;
    if (digits < 0)
        for (digits = 0; mantissa << (12 + 4 * digits) && digits < 13;) digits++;
    else if (digits < 13) mantissa += (1ul << (51 - 4 * digits)) - 1 + (mantissa >> (52 - 4 * digits) & 1);
    *to++ = '0' + (mantissa >> 52);
    if (digits || how->alternate) *to++ = '.';
    for (int at = 0; at < digits; at++) *to++ = at < 13 ? "0123456789abcdef"[mantissa >> (48 - 4 * at) & 15] : '0';
    return append_exponent(to, 'p', biased ? biased - 1023 : value ? -1022 : 0, 1);
}

static void put_floating(Output *out, Conversion *how, double value) {
    char body[FLOATING_BYTES], prefix[4] = {signbit(value) ? '-' : how->sign}, *end;
    if (!isfinite(value)) how->zeros = false, end = stpcpy(body, isnan(value) ? "nan" : "inf");
    else if (tolower(how->letter) != 'a') end = decimal(body, fabs(value), how);
    else strcat(prefix, how->letter == 'a' ? "0x" : "0X"), end = hexadecimal(body, fabs(value), how);
    if (isupper(how->letter))
        for (char *at = body; at < end; at++) *at = toupper(*at);
    put_field(out, how, prefix, 0, body, end - body);
}

static int read_count(const char **format, va_list *arguments) {
    if (**format == '*') return ++*format, va_arg(*arguments, int);
    int count = 0;
    while (isdigit(**format)) count = count * 10 + *(*format)++ - '0';
    return count;
}

/* Reads a length modifier, and gives the size of the integer that it names. */
static int read_length(const char **format) {
    int bytes = sizeof(int);
    for (; **format && strchr("hlLjzt", **format); ++*format) bytes = **format == 'h' ? bytes / 2 : 8;
    return bytes;
}

static void store_integer(void *to, int bytes, long value) { memcpy(to, (char *)(&value + 1) - bytes, bytes); }

static Conversion read_conversion(const char **format, va_list *arguments) {
    Conversion how = {.precision = -1};
    for (char flag; (flag = **format) && strchr("-+ #0", flag); ++*format) {
        how.left |= flag == '-';
        how.zeros |= flag == '0';
        how.alternate |= flag == '#';
        if (flag == '+' || (flag == ' ' && !how.sign)) how.sign = flag;
    }
    if ((how.width = read_count(format, arguments)) < 0) how.left = true, how.width = -how.width;
    if (**format == '.') ++*format, how.precision = read_count(format, arguments);
    how.bytes = read_length(format);
    if ((how.letter = **format)) ++*format;
    return how;
}

static void put_text(Output *out, Conversion *how, const char *text, size_t length) {
    how->zeros = false;
    put_field(out, how, "", 0, text, length);
}

static void convert(Output *out, Conversion how, va_list *arguments) {
    const char *text;
    switch (how.letter) {
    case 'd': case 'i': case 'o': case 'u': case 'x': case 'X':
        return put_integer(out, &how, how.bytes == 8 ? va_arg(*arguments, unsigned long) : va_arg(*arguments, unsigned));
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        return put_floating(out, &how, va_arg(*arguments, double));
    case 'p':
        if (!(text = va_arg(*arguments, char *))) return put_text(out, &how, "(nil)", 5);
        how.letter = 'x', how.alternate = true, how.bytes = 8;
        return put_integer(out, &how, (uintptr_t)text);
    case 's':
        if (!(text = va_arg(*arguments, char *))) text = "(null)";
        return put_text(out, &how, text, strnlen(text, how.precision < 0 ? SIZE_MAX : (size_t)how.precision));
    case 'c': return put_text(out, &how, &(char){va_arg(*arguments, int)}, 1);
    case 'n': return store_integer(va_arg(*arguments, void *), how.bytes, out->length);
    case '%': return put(out, "%", 1);
    default: errno = EINVAL, out->failed = true;
    }
}

static int print(Output out, const char *format, va_list arguments) {
    while (*format) {
        const char *plain = format;
        while (*format && *format != '%') format++;
        put(&out, plain, format - plain);
        if (*format) format++, convert(&out, read_conversion(&format, &arguments), &arguments);
    }
    if (out.room) out.text[out.length < out.room ? out.length : out.room - 1] = 0;
    return out.failed ? -1 : (int)out.length;
}

int vfprintf(FILE *file, const char *format, va_list arguments) { return print((Output){fwrite, file}, format, arguments); }
int vsnprintf(char *to, size_t room, const char *format, va_list arguments) { return print((Output){.text = to, room}, format, arguments); }
int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }
int vsprintf(char *to, const char *format, va_list arguments) { return vsnprintf(to, SIZE_MAX, format, arguments); }

#define WITH_ARGUMENTS(call) { va_list arguments; va_start(arguments, format); return call; }
int printf(const char *format, ...) WITH_ARGUMENTS(vprintf(format, arguments))
int fprintf(FILE *file, const char *format, ...) WITH_ARGUMENTS(vfprintf(file, format, arguments))
int sprintf(char *to, const char *format, ...) WITH_ARGUMENTS(vsprintf(to, format, arguments))
int snprintf(char *to, size_t room, const char *format, ...) WITH_ARGUMENTS(vsnprintf(to, room, format, arguments))

