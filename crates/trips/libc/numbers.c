/* From text to numbers. */
static int digit_value(int letter) { return isdigit(letter) ? letter - '0' : isalpha(letter) ? tolower(letter) - 'a' + 10 : 99; }

static const char *past_sign(const char *text, bool *negative) {
    while (isspace(*text)) text++;
    *negative = *text == '-';
    return text + (*text == '-' || *text == '+');
}

static bool starts_with(const char *text, const char *lower_case) {
    while (*lower_case && tolower(*text) == *lower_case) text++, lower_case++;
    return !*lower_case;
}

static unsigned long parse_integer(const char *text, char **end, int base, bool is_signed) {
    bool negative, overflow = false;
    const char *at = past_sign(text, &negative);
    if ((base == 0 || base == 16) && starts_with(at, "0x") && isxdigit(at[2])) at += 2, base = 16;
    if (base == 0) base = *at == '0' ? 8 : 10;
    const char *first = at;
    unsigned long value = 0, most = is_signed ? (unsigned long)LONG_MAX + negative : ULONG_MAX;
    for (; digit_value(*at) < base; at++)
        overflow |= __builtin_mul_overflow(value, base, &value) | __builtin_add_overflow(value, digit_value(*at), &value);
    if (end) *end = (char *)(at == first ? text : at);
    if (overflow || value > most) return errno = ERANGE, most;
    return negative ? -value : value;
}

long strtol(const char *text, char **end, int base) { return parse_integer(text, end, base, true); }
unsigned long strtoul(const char *text, char **end, int base) { return parse_integer(text, end, base, false); }
long long strtoll(const char *text, char **end, int base) { return strtol(text, end, base); }
unsigned long long strtoull(const char *text, char **end, int base) { return strtoul(text, end, base); }
intmax_t strtoimax(const char *text, char **end, int base) { return strtol(text, end, base); }
uintmax_t strtoumax(const char *text, char **end, int base) { return strtoul(text, end, base); }
int atoi(const char *text) { return strtol(text, NULL, 10); }
long atol(const char *text) { return strtol(text, NULL, 10); }
long long atoll(const char *text) { return strtol(text, NULL, 10); }

/* The end of some digits with at most one point, or `text` if there is no digit. */
static const char *past_mantissa(const char *text, int base) {
    const char *at = text;
    bool has_point = false;
    while (digit_value(*at) < base || (*at == '.' && !has_point)) has_point |= *at++ == '.';
    return at - text > has_point ? at : text;
}

static const char *past_exponent(const char *text, int letter, long *exponent) {
    char *end = (char *)text;
    if (tolower(*text) == letter && isdigit(text[1 + (text[1] == '-' || text[1] == '+')])) *exponent = strtol(text + 1, &end, 10);
    return end;
}

static double parse_hexadecimal(const char *at, const char *end, long exponent) {
    unsigned long bits = 0;
    exponent = exponent > 99999 ? 99999 : exponent < -99999 ? -99999 : exponent;
    for (bool in_fraction = false; at < end; at++) {
        if (*at == '.') in_fraction = true;
        /* Digits that do not fit only decide the rounding. */
        else if (bits >> 60) bits |= *at != '0', exponent += 4 * !in_fraction;
        else bits = bits * 16 + digit_value(*at), exponent -= 4 * in_fraction;
    }
    return ldexp(bits, exponent);
}

static double parse_floating(const char *text, char **end, bool single) {
    bool negative;
    const char *at = past_sign(text, &negative), *stop = text, *digits_end;
    double value = 0;
    long exponent = 0;
    if (starts_with(at, "inf")) value = INFINITY, stop = at + (starts_with(at, "infinity") ? 8 : 3);
    else if (starts_with(at, "nan")) value = NAN, stop = at + 3;
    else if (starts_with(at, "0x") && (digits_end = past_mantissa(at + 2, 16)) != at + 2) {
        stop = past_exponent(digits_end, 'p', &exponent);
        value = parse_hexadecimal(at + 2, digits_end, exponent);
    } else if ((digits_end = past_mantissa(at, 10)) != at) {
        stop = past_exponent(digits_end, 'e', &exponent);
        value = __host_parse_double(at, stop - at, single);
        if (isinf(value)) errno = ERANGE;
    }
    if (end) *end = (char *)stop;
    return negative && stop != text ? -value : value;
}

double strtod(const char *text, char **end) { return parse_floating(text, end, false); }
float strtof(const char *text, char **end) { return parse_floating(text, end, true); }
long double strtold(const char *text, char **end) { return strtod(text, end); }
double atof(const char *text) { return strtod(text, NULL); }

