#if 0
// flags: -std=c89
#endif
int strcmp(const char *, const char *);

#define TEXT(x) #x
#define EXPANDED_TEXT(x) TEXT(x)
#define SLASHES //

/* Two slashes begin no comment. */
int main(void) {
    int half = 4 //* this is the comment */ 2
        ;
    return half != 2 || strcmp(EXPANDED_TEXT(SLASHES), "//") != 0;
}
