/* The calendar, in UTC. */
enum { DAY = 86400 };

double difftime(time_t a, time_t b) { return a - b; }

static long floor_divide(long a, long b) { return a / b - (a % b < 0); }

/* The days from 1970 to the first of a month, which is counted from 0 and may be out of range. */
static long days_before(long year, long month) {
    /* With years that start in March, a leap day comes last. */
    long years = floor_divide(month - 2, 12);
    year += years, month -= 2 + 12 * years;
    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400) + (153 * month + 2) / 5 - 719468;
}

struct tm *gmtime_r(const time_t *time, struct tm *parts) {
    long days = floor_divide(*time, DAY), second = *time - days * DAY, year = 1969 + floor_divide(days * 400, 146097);
    int month = 0;
    while (days_before(year + 1, 0) <= days) year++;
    while (days_before(year, month + 1) <= days) month++;
    if (year - 1900 != (int)(year - 1900)) return errno = EOVERFLOW, NULL;
    *parts = (struct tm){second % 60, second / 60 % 60, second / 3600, days - days_before(year, month) + 1, month, year - 1900,
                         days + 4 - 7 * floor_divide(days + 4, 7), days - days_before(year, 0), {0}};
    return parts;
}

struct tm *gmtime(const time_t *time) {
    static struct tm parts;
    return gmtime_r(time, &parts);
}

struct tm *localtime_r(const time_t *time, struct tm *parts) { return gmtime_r(time, parts); }
struct tm *localtime(const time_t *time) { return gmtime(time); }

time_t mktime(struct tm *parts) {
    long days = days_before(parts->tm_year + 1900l, parts->tm_mon) + parts->tm_mday - 1;
    time_t time = days * DAY + parts->tm_hour * 3600l + parts->tm_min * 60l + parts->tm_sec;
    return gmtime_r(&time, parts) ? time : -1;
}

time_t timegm(struct tm *parts) { return mktime(parts); }
void tzset(void) {}

static int iso_week(const struct tm *t, long *year) {
    long thursday = days_before(t->tm_year + 1900l, 0) + t->tm_yday - (t->tm_wday + 6) % 7 + 3;
    for (*year = t->tm_year + 1901l; days_before(*year, 0) > thursday;) --*year;
    return (thursday - days_before(*year, 0)) / 7 + 1;
}

/* The conversions that stand for others, or for fixed text. */
static const char *abbreviated(char letter) {
    switch (letter) {
    case 'c': return "%a %b %e %T %Y";
    case 'D': case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'r': return "%I:%M:%S %p";
    case 'R': return "%H:%M";
    case 'T': case 'X': return "%H:%M:%S";
    case 'n': return "\n";
    case 't': return "\t";
    case 'z': return "+0000";
    case 'Z': return "UTC";
    default: return NULL;
    }
}

static size_t format_time_field(char *to, size_t room, char letter, const struct tm *t) {
    static const char days[][10] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
    static const char months[][10] = {"January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December"};
    long iso_year, year = t->tm_year + 1900l, value;
    int week = iso_week(t, &iso_year), digits = 2;
    if (abbreviated(letter)) return strftime(to, room, abbreviated(letter), t);
    switch (letter) {
    case 'a': case 'A': return snprintf(to, room, "%.*s", letter == 'a' ? 3 : 9, days[t->tm_wday % 7u]);
    case 'b': case 'h': case 'B': return snprintf(to, room, "%.*s", letter == 'B' ? 9 : 3, months[t->tm_mon % 12u]);
    case 'p': return snprintf(to, room, t->tm_hour < 12 ? "AM" : "PM");
    case 'e': return snprintf(to, room, "%2d", t->tm_mday);
    case 'C': value = year / 100; break;
    case 'd': value = t->tm_mday; break;
    case 'g': value = iso_year % 100; break;
    case 'G': value = iso_year; break;
    case 'H': value = t->tm_hour; break;
    case 'I': value = (t->tm_hour + 11) % 12 + 1; break;
    case 'j': value = t->tm_yday + 1, digits = 3; break;
    case 'm': value = t->tm_mon + 1; break;
    case 'M': value = t->tm_min; break;
    case 'S': value = t->tm_sec; break;
    case 'u': value = (t->tm_wday + 6) % 7 + 1, digits = 1; break;
    case 'U': value = (t->tm_yday + 7 - t->tm_wday) / 7; break;
    case 'V': value = week; break;
    case 'w': value = t->tm_wday, digits = 1; break;
    case 'W': value = (t->tm_yday + 7 - (t->tm_wday + 6) % 7) / 7; break;
    case 'y': value = year % 100; break;
    case 'Y': value = year; break;
    default: return snprintf(to, room, "%c", letter);
    }
    return snprintf(to, room, "%0*ld", digits, value);
}

size_t strftime(char *to, size_t room, const char *format, const struct tm *parts) {
    size_t length = 0;
    for (; *format; format++) {
        char field[64] = {*format};
        size_t size = 1;
        if (*format == '%' && format[1]) {
            format += 1 + ((format[1] == 'E' || format[1] == 'O') && format[2]);
            size = format_time_field(field, sizeof field, *format, parts);
        }
        if (length + size >= room) return 0;
        length = (char *)mempcpy(to + length, field, size) - to;
    }
    if (room) to[length] = 0;
    return length;
}

char *asctime(const struct tm *parts) {
    static char text[40];
    return strftime(text, sizeof text, "%c\n", parts), text;
}

char *ctime(const time_t *time) { return asctime(localtime(time)); }
