/* Texts for messages that the benchmark never prints. */
#define JVERSION ""
#define JCOPYRIGHT ""
#define JCOPYRIGHT_SHORT ""
